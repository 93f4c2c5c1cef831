"""Records a pod of the test cluster from outside it, into a folder."""

import re
from contextlib import contextmanager

from tests.support.cluster import NODE_LOGS
from tests.support.processes import background
from tests.support.recorded import Recorded


class Outside(Recorded):
    def __init__(self, namespace, store, source="api", kubeconfig=None, env=None):
        super().__init__(namespace.name, store, env)
        self.options = ["--store", store, "--log-source", source, "--log-dir", NODE_LOGS]
        self.options += ["--kubeconfig", kubeconfig] if kubeconfig else []

    @contextmanager
    def recording(self, pod, *more, **streams):
        options = ["--pod", pod, "-n", self.namespace, "--monitor-logs", "--sync-interval", "2"]
        options += [*self.options, *more]
        with background("sidecar", *options, env=self.env, **streams) as process:
            yield process

    def has_lines(self, run):
        return bool(self.paths(f"{run}/pods/*/logs/*/*/*/*/*.zst"))

    def losses(self, run, count):
        """For a job that prints the numbers 1 to `count`: lines lost, doubled and undeclared."""
        numbers, declared, previous, after_a_hole = [], set(), 0, False
        for line in [*self.ask("logs", run).stdout.decode().splitlines(), f"#{count + 1}#"]:
            if found := re.search(r"#(\d+)#", line):
                number = int(found[1])
                declared |= set(range(previous + 1, number)) if after_a_hole else set()
                numbers.append(number)
                previous, after_a_hole = number, False
            else:
                after_a_hole |= bool(re.search(r"\b(gap|seam)\b", line))
        assert sorted(set(numbers)) == list(dict.fromkeys(numbers)), "lines are out of order"
        lost = set(range(1, count + 1)) - set(numbers)
        return len(lost), len(numbers) - len(set(numbers)), len(lost - declared)


def numbered(count, per_second, width=0):
    """A script that prints `#1# xxx...` to `#COUNT# xxx...`, ten bursts a second."""
    return (
        f'awk \'BEGIN {{ pad = sprintf("%{width}s", ""); gsub(/ /, "x", pad); '
        f'for (n = 1; n <= {count}; n++) {{ printf "#%d# %s\\n", n, pad; fflush(); '
        f'if (n % {per_second // 10} == 0) system("sleep 0.1") }} }}\''
    )
