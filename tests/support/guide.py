"""Runs the commands of a page of the manual as they are written, and checks the output it shows."""

import os
import re
import subprocess
from pathlib import Path

from tests.support.environment import ROOT
from tests.support.processes import JOBTAPE

# The test run has done these already: jobtape is installed, and its image is built and loaded.
PREPARED = re.compile(r"(?m)^(pip install|docker build) .*")
PLACEHOLDER = re.compile(r"(?m)^export (\w+)=.*")
# What differs from one run to the next: a pod's suffix, a timestamp and a duration.
VARYING = re.compile(
    r"(?<=-)[b-df-hj-np-tv-xz24-9]{5}\b|\d{4}-\d\d-\d\d[ T][\d:.]+|\b(\d[\d.]*[dhms])+\b"
)


def steps_of(page):
    """Each `sh` block of the page, with the `text` block that follows it, or else with ""."""
    steps = []
    for language, block in re.findall(r"(?ms)^```(\w+)\n(.*?)^```", (ROOT / page).read_text()):
        if language == "sh":
            steps.append((block, ""))
        elif language == "text":
            steps[-1] = (steps[-1][0], block)
    return steps


def comparable(text):
    return " ".join(VARYING.sub("*", text).split())


class Guide:
    """A reader who follows a page in `folder`, which stands in for a clone of the repository.

    `env` must have a value for each variable that the page exports. On leaving the `with` block,
    every step must have been taken, and every line of output on the page must have been seen.
    """

    def __init__(self, page, folder, env):
        self._steps, self._folder, self._stale = steps_of(page), folder, []
        path = f"{Path(JOBTAPE).parent}:{os.environ['PATH']}"
        self._env = os.environ | {"PATH": path} | env
        for name in ("deploy", "docs"):
            (folder / name).symlink_to(ROOT / name)

    def __enter__(self):
        return self

    def __exit__(self, error, *_):
        if not error:
            assert not self._steps, f"The test leaves out this step:\n{self._steps[0][0]}"
            assert not self._stale, "\n".join(self._stale)

    def run(self, words, exit_code=0):
        """Take the next step, which must contain these words. Return its stdout and stderr."""
        self.advance(words)
        return self.check_shown(self.execute(exit_code))

    def advance(self, words):
        """Go to the next step without running it, and return its commands."""
        self._script, self._shown = self._steps.pop(0)
        assert words in self._script, f"The next step is another:\n{self._script}"
        assert set(PLACEHOLDER.findall(self._script)) <= self._env.keys()
        return self._script

    def execute(self, exit_code=0):
        """Run the current step, for the first time or again."""
        script = PLACEHOLDER.sub("", PREPARED.sub("", self._script))
        result = subprocess.run(
            ["bash", "-euo", "pipefail", "-c", script],
            cwd=self._folder,
            env=self._env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=200,
        )
        print(self._script, result.stdout, sep="")
        assert result.returncode == exit_code, result.stdout
        return result.stdout

    def check_shown(self, output):
        """Each line that the page shows for this step must be in the output. `...` omits some."""
        lines = (line for line in self._shown.splitlines() if line != "...")
        if missing := [line for line in lines if comparable(line) not in comparable(output)]:
            self._stale.append(f"The page shows {missing}, but the output is:\n{output}")
        return output
