"""Time grows in line with the input, and input past a limit is refused at once."""

import subprocess
import time
import timeit
from functools import partial

from bench.table import Row
from jobtape import SidecarConfig
from jobtape.injection.fields import Notices
from jobtape.injection.stream import File, inject_files
from tests.support.environment import program
from tests.support.manifests import JOB
from tests.support.processes import JOBTAPE

INJECT = [JOBTAPE, "inject", "--image=jobtape", "--store=s3://runs", "--outputs=/outputs"]


def seconds(command, text, exit_code=0):
    """The best of three."""

    def once():
        start = time.perf_counter()
        result = subprocess.run(command, input=text.encode(), capture_output=True, timeout=60)
        assert result.returncode == exit_code, result.stderr
        return time.perf_counter() - start

    return min(once() for _ in range(3))


def seconds_in_process(text):
    config = SidecarConfig(image="jobtape", store="s3://runs", outputs=["/outputs"])
    work = partial(inject_files, [File("stdin", text.encode())], config, Notices())
    return min(timeit.repeat(work, setup="import gc; gc.enable()", number=1, repeat=5))


def documents(count):
    return "---\n".join(JOB.replace("name: train", f"name: train-{n}") for n in range(count))


def one_list(count):
    items = (part.replace("\n", "\n  ").rstrip(" ") for part in documents(count).split("---\n"))
    return "apiVersion: v1\nkind: List\nitems:\n" + "".join(f"- {item}" for item in items)


def injected(count):
    result = subprocess.run(INJECT, input=documents(count), capture_output=True, text=True)
    return result.stdout


def measure():
    kubectl = [program("kubectl"), "label", "--local", "-f-", "-o=yaml", "a=b"]
    start_up = seconds(INJECT, documents(1))
    rows = [Row("Inject 1 Job", f"{start_up:.2f} s")]
    for work, make in [("Jobs", documents), ("Jobs in a List", one_list), ("Jobs again", injected)]:
        small, large = (seconds_in_process(make(count)) for count in (100, 1000))
        figures = f"{large:.2f} s", f"100 of them: {small:.2f} s", f"{large / small:.1f}"
        work = f"Inject 1,000 {work}, start-up aside"
        rows.append(Row(work, *figures, "at most 13", large / small <= 13))
    ours, theirs = seconds(INJECT, documents(1000)), seconds(kubectl, documents(1000))
    beside = f"kubectl label --local: {theirs:.2f} s"
    rows.append(Row("Inject 1,000 Jobs", f"{ours:.2f} s", beside, f"{ours / theirs:.1f}"))
    bomb = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(30))
    for work, text in [
        ("64 MiB", "#" * 2**26),
        ("deep nesting", "[" * 10**6),
        ("alias bomb", bomb),
    ]:
        ratio = (taken := seconds(INJECT, text, exit_code=2)) / start_up
        rows.append(
            Row(
                f"Refuse: {work}",
                f"{taken:.2f} s",
                "1 Job",
                f"{ratio:.1f}",
                "at most 2",
                ratio <= 2,
            )
        )
    return rows
