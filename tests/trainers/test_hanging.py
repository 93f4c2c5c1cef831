"""A hang under each real way of starting ranks, and the stacks that --inspect takes of it."""

import pytest

from tests.support.processes import background, eventually, free_port
from tests.support.recorded import Recorded
from tests.trainers.libraries import SCRIPTS, environment, python

pytestmark = pytest.mark.timeout(400)

SCRIPT = str(SCRIPTS / "hang.py")
STARTS = {
    "torchrun": "-m torch.distributed.run --nproc-per-node=2 --master-port={port} {script}",
    "deepspeed": "-m deepspeed.launcher.runner --num_gpus=2 --master_port={port} {script}",
    "spawn": "{script} spawn",
    "lightning": "{script} lightning",
}


@pytest.mark.parametrize("start", STARTS)
def test_the_rank_that_hangs_is_told_from_its_peer_launchers_and_helpers(start, tmp_path):
    record, port = Recorded("_local", tmp_path / "store"), free_port()
    words = [word.format(port=port, script=SCRIPT) for word in STARTS[start].split()]
    flags = ("--run=train", "--store", record.store, "--inspect", "--stall-after=30s")
    env = environment(MASTER_ADDR="127.0.0.1", MASTER_PORT=str(port))

    with background("run", *flags, "--", python(), *words, cwd=tmp_path, env=env) as process:
        try:
            eventually(lambda: "step 6" in record.log("train"), timeout=180)
            groups = eventually(lambda: record.json("stacks", "train"))
            why = record.json("why", "train")
        finally:
            (tmp_path / "go").touch()
        assert process.wait(120) == 0

    workers = [group for group in groups if group["role"] == "worker"]
    assert [(each["odd"], len(each["processes"])) for each in workers] == [(True, 1), (False, 1)]
    assert (why["category"], why["confidence"]) == ("hang", "high")
    assert "in read_batch" in why["frames"][-1]
    assert why["rank"] == (None if start == "spawn" else 1)
