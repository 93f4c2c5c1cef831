"""kubectl and stern as a careful user runs them: started again from the last timestamp."""

import math
import re
import subprocess
import threading
import time
from datetime import datetime

SILENT_SECONDS = 5  # stern may stop following without exiting, and the pods never pause
PAUSE_SECONDS = 1
_TIMESTAMP = re.compile(rb"(?m)^(\d{4}-\S+Z) ")


def kubectl(since):
    return ["kubectl", "logs", "-f", "--timestamps", *([f"--since-time={since}"] if since else [])]


def stern(since):
    """It takes only a duration, in whole seconds."""
    command = ["stern", "-o", "raw", "--timestamps", "--timezone=UTC"]
    if since:
        seconds = math.ceil(time.time() - datetime.fromisoformat(since).timestamp())
        command.append(f"--since={seconds + 1}s")  # one more for its own start-up
    return command


class Follower:
    """Appends a pod's log to a file. It restarts a tool that exits or goes silent."""

    def __init__(self, tool, namespace, pod, path, last_line):
        self.path, self.restarts = path, -1
        self._tool, self._arguments, self._last_line = tool, ["-n", namespace, pod], last_line
        self._is_done, self._should_kill = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._follow)

    def __enter__(self):
        self.path.touch()
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._is_done.set()
        self._thread.join()

    def kill(self):
        self._should_kill.set()

    def _follow(self):
        while not self._is_done.is_set() and self._last_line not in (end := self._end_of_file()):
            since = [b"", *_TIMESTAMP.findall(end)][-1].decode()
            self.restarts += 1
            self._run([*self._tool(since), *self._arguments])
            self._is_done.wait(PAUSE_SECONDS)

    def _run(self, command):
        self._should_kill.clear()
        with (
            self.path.open("ab") as file,
            subprocess.Popen(command, stdout=file, stderr=subprocess.DEVNULL) as process,
        ):
            started = time.time()
            while process.poll() is None and not self._should_kill.wait(0.1):
                silent = time.time() - max(started, self.path.stat().st_mtime)
                if silent > SILENT_SECONDS or self._is_done.is_set():
                    break
            process.kill()

    def _end_of_file(self):
        with self.path.open("rb") as file:
            file.seek(max(self.path.stat().st_size - 4096, 0))
            return file.read()
