"""One collector over 1,000 pods that the real scheduler cannot place, and one over a tenth."""

import time

from bench import process
from bench.asking import relayed_minio
from bench.table import Row
from tests.support.cluster import Namespace, pod
from tests.support.processes import background, eventually
from tests.support.recorded import Recorded

NEEDS = "cluster"
PODS = 1000
SETTLING, MINUTES = 150, 6  # the scheduler tries each pod again after five


def measure():
    with relayed_minio() as relay, Namespace() as namespace:
        pods = [pod(f"p-{n}", "true", nodeSelector={"gpu": "none"}) for n in range(PODS)]
        for each in pods[: PODS // 10]:
            each["metadata"]["labels"] = {"share": "tenth"}
        namespace.apply({"apiVersion": "v1", "kind": "List", "items": pods})
        collect = ("collect", "-n", namespace.name, "--store")
        with (
            background(*collect, "s3://runs/all", env=relay.env) as full,
            background(*collect, "s3://runs/tenth", "-l=share=tenth", env=relay.env) as tenth,
        ):
            time.sleep(SETTLING)
            began, cpu = time.monotonic(), [process.cpu_seconds(x.pid) for x in (tenth, full)]
            time.sleep(60 * MINUTES)
            for count, name, pid, before in zip(
                (PODS // 10, PODS), ("tenth", "all"), (tenth.pid, full.pid), cpu, strict=True
            ):
                below = f"{name}/{namespace.name}/"
                minutes = [began + 60 * number for number in range(MINUTES)]
                most = max(relay.billed_as_writes(at, at + 60, below) for at in minutes)
                at_first = relay.billed_as_writes(0, began, below) / count
                figures = str(most), f"at first sight: {at_first:.1f} a pod", "", "50"
                yield Row(f"Writes in the busiest minute, {count:,} pods", *figures, most <= 50)
                share = (process.cpu_seconds(pid) - before) / (60 * MINUTES)
                use = f"{process.peak_mib(pid):.0f} MiB, {share:.1%} of a core"
                yield Row(f"Peak memory and CPU, {count:,} pods", use)
            record = Recorded(namespace.name, "s3://runs/all")
            assert list(record.statuses().values()) == ["unschedulable"] * PODS
            tenth.kill()
            killed, record = time.monotonic(), Recorded(namespace.name, "s3://runs/tenth")
            eventually(lambda: set(record.statuses().values()) == {"unknown"}, 300, pause=1)
            seconds = time.monotonic() - killed
            work = "Until the pods of a dead collector read `unknown`"
            yield Row(work, f"{seconds:.0f} s", target="210 s", met=seconds <= 210)
