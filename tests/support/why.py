"""Records a namespace with a real collector or sidecar, and asks the record what happened."""

from contextlib import contextmanager

from jobtape_archive.store.client import open_store
from tests.support.cluster import IMAGE
from tests.support.processes import background, eventually
from tests.support.recorded import Recorded
from tests.support.runs import list_runs


class Record(Recorded):
    def pods(self):
        return [pod for run in list_runs(open_store(str(self.store))) for pod in run.pods]

    def wait_until_closed(self, count):
        eventually(lambda: sum(not pod.recording for pod in self.pods()) >= count)


@contextmanager
def collecting(namespace, folder, *flags):
    """The collector's own output goes to `folder`/collector.log, and is shown on a failure."""
    record, log = Record(namespace.name, folder / "store"), folder / "collector.log"
    arguments = ("collect", "-n", namespace.name, "--store", record.store, "--sync-interval", 2)
    arguments += flags
    with log.open("wb") as output, background(*arguments, stdout=output, stderr=output) as process:
        try:
            # A pod's status holds only its last two instances, so a late collector misses exits.
            eventually(lambda: "Recording to" in log.read_text(), pause=0.1)
            yield record
            process.terminate()
            assert process.wait(60) == 0
        finally:
            print(log.read_text())


def inject(namespace, minio, manifest, *flags):
    """Apply the manifest with a sidecar, and give the record that it will make."""
    flags = (*flags, "--store", minio.url, "--store-secret", namespace.store_secret(minio))
    flags += ("--image", IMAGE, "--sync-interval", "2")
    namespace.submit([manifest], *flags)
    return Record(namespace.name, minio.url, minio.env)
