"""The awkward outputs that the tests try small, at their full size on the cluster."""

import hashlib
import shutil
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from bench import process
from bench.table import Row
from tests.support import output_cases
from tests.support.cluster import Namespace, job
from tests.support.minio import Minio
from tests.support.processes import eventually

NEEDS = "image"

# Ten bursts of 20 MB, two seconds apart. $1 fills them, and $2 is the burst at which it is killed.
BURSTS = """
save() {
  : > /out/model
  for n in 0 1 2 3 4 5 6 7 8 9; do
    [ $n != "$2" ] || exit 137
    yes $1$n | head -c 20000000 >> /out/model; sleep 2
  done
}
"""


def measure():
    with tempfile.TemporaryDirectory() as name, Minio(Path(name, "minio")) as minio:

        def run(case):
            scratch = Path(name, case.__name__)
            with Namespace() as namespace:
                work = output_cases.Workloads(namespace, minio)
                try:
                    return case(work, scratch)
                except AssertionError:
                    namespace.show_pods()
                    raise
                finally:
                    shutil.rmtree(scratch, ignore_errors=True)

        return [run(case) for case in (slow_link, bursts, killed_in_a_rewrite, large_and_many)]


def slow_link(work, scratch):
    stored = output_cases.deleted_during_a_slow_upload(work, scratch, 500, rate=5 * 2**20)
    result = f"log and checkpoint stored; the file {'whole' if stored else 'listed as not stored'}"
    return Row(
        "Pod deleted while 500 MB goes up at 5 MiB/s", result, target="whole or listed", met=True
    )


def large_and_many(work, scratch):
    peak = 0
    with ThreadPoolExecutor(1) as thread:
        case = thread.submit(output_cases.large_and_many, work, scratch, 2048, 7000)
        pid = eventually(lambda: process.find(b"sidecar", work.namespace.name.encode()))
        while now := process.peak_mib(pid):
            peak = now
            time.sleep(0.2)
        case.result()
    result = f"all checksums match; the sidecar peaks at {peak:.0f} MiB"
    return Row("A 2 GiB file and 7,000 small ones", result, target="under 200 MiB", met=peak < 200)


def bursts(work, scratch):
    work.start(job("bursts", f"{BURSTS}\nsave a"))
    work.wait_for_job("bursts")
    work.record.ask("pull", "bursts", scratch)
    exact = _is_first_save(scratch / "model") and work.record.is_whole("bursts")
    result = "exact" if exact else "differs"
    return Row("200 MB written in place over 20 s", result, target="exact", met=exact)


def killed_in_a_rewrite(work, scratch):
    work.start(job("killed", f"{BURSTS}\nsave a; sleep 15; save b 5"))
    eventually(lambda: [p for p in work.pods() if p["status"]["phase"] == "Failed"], 150, pause=2)
    eventually(lambda: work.record.is_whole("killed"), 60, pause=2)
    said = work.record.ask("pull", "killed", scratch).stderr
    kept = _is_first_save(scratch / "model") and b"model.unsettled: it was still changing" in said
    result = "the earlier copy, and the cut one marked" if kept else "the earlier copy is lost"
    return Row("The same, killed halfway through a rewrite", result, target="kept", met=kept)


def _is_first_save(path):
    expected = hashlib.sha256()
    for number in range(10):
        expected.update((f"a{number}\n".encode() * 7_000_000)[:20_000_000])
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").digest() == expected.digest()
