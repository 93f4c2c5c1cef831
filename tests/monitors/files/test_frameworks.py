"""The layouts in docs/checkpoints.md, written in the order that each library writes them."""

import re
import shlex

import pytest

from tests.support.environment import ROOT
from tests.support.outputs import tree


def documented(library):
    """The settings in the library's row of the docs' table."""
    row = re.search(rf"^\| {library} .*", (ROOT / "docs/checkpoints.md").read_text(), re.M)[0]
    words = shlex.split(re.search(r"`(--checkpoints .*?)`", row)[1])
    return {
        f[2:].replace("-", "_"): value for f, value in zip(words[::2], words[1::2], strict=True)
    }


def hugging_face(pod, step):
    weights = ("config.json", "model.safetensors", "training_args.bin")
    for name in (*weights, "optimizer.pt", "scheduler.pt", "rng_state.pth", "trainer_state.json"):
        yield
        pod.save(f"checkpoint-{step}", {name: f"{name} {step}"})


def pytorch(pod, step):
    for name in ("__0_0.distcp", "__1_0.distcp", ".metadata.tmp"):
        pod.save(f"step-{step}", {name: f"{name} {step}"})
        yield
    (pod.out / f"step-{step}/.metadata.tmp").rename(pod.out / f"step-{step}/.metadata")


def orbax(pod, step):
    draft = f"{step}.orbax-checkpoint-tmp"
    item = ("default/_METADATA", "default/ocdbt.process_0/d/0a1b", "default/manifest.ocdbt")
    for name in ("_CHECKPOINT_METADATA", *item, "_CHECKPOINT_METADATA", "commit_success.txt"):
        pod.save(draft, {name: f"{name} {step}"})
        yield
    (pod.out / draft).rename(pod.out / str(step))


def lightning(pod, step):
    """Each file is written in the temporary folder, then copied across volumes over the old one."""
    for name in (f"epoch=0-step={step}.ckpt", "last.ckpt"):
        pod.write(f"checkpoints/{name}", "sta", age=0)
        yield
        pod.write(f"checkpoints/{name}", f"state {step}", age=100 - step)


@pytest.mark.parametrize(
    ("library", "save", "name"),
    [
        ("Hugging Face", hugging_face, "checkpoint-{}"),
        ("PyTorch", pytorch, "step-{}"),
        ("Orbax", orbax, "{}"),
        ("Lightning", lightning, "checkpoints/last.ckpt"),
    ],
)
def test_a_new_pod_resumes_from_the_last_save_that_the_library_finished(job, library, save, name):
    settings = documented(library) | {"restore": True}
    pod = job.pod(**settings)
    list(save(pod, 9))
    pod.sync()

    def finished(step):
        return {p: data for p, data in tree(pod.out).items() if p.startswith(name.format(step))}

    def restored():
        replacement = job.pod(**settings)
        replacement.restore()
        return tree(replacement.out)

    pod.heartbeat(closed=True)  # so that the replacements do not wait for this pod
    before = finished(9)
    for _ in save(pod, 10):
        pod.finish(failed=None)
        assert restored() == before != {}
        pod.start()
    pod.finish(failed=None)
    assert restored() == finished(10) != before
    assert not any("orbax-checkpoint-tmp" in path for path in job.pull())
