"""Reads back what a recorder stored, through the commands that a user has."""

import json
from pathlib import Path

from tests.support.processes import jobtape_in_process


class Recorded:
    def __init__(self, namespace, store, env=None):
        self.namespace, self.store, self.env = namespace, store, env

    def ask(self, command, run, *args, check=True):
        words = (command, f"{self.namespace}/{run}", *args, "--store", self.store)
        return jobtape_in_process(*words, env=self.env, check=check)

    def json(self, command, run):
        return json.loads(self.ask(command, run, "-o", "json").stdout)

    def raw(self, run, *args):
        return self.ask("logs", run, "-o", "raw", *args).stdout

    def verdict(self, run):
        return json.loads(self.ask("verify", run, "-o", "json", check=False).stdout)

    def log(self, run, *args):
        return self.ask("logs", run, "-o", "raw", *args, check=False).stdout.decode()

    def statuses(self):
        args = ("ls", "-n", self.namespace, "-o", "json", "--store", self.store)
        listed = jobtape_in_process(*args, env=self.env, check=False).stdout or "[]"
        return {run["name"]: run["status"] for run in json.loads(listed)}

    def is_whole(self, run):
        result = self.ask("verify", run, check=False)
        print(result.stdout.decode(), result.stderr.decode())
        return {0: True, 1: False}[result.returncode]

    def files(self, run, folder):
        self.ask("pull", run, folder)
        return {path.name: path.read_text() for path in folder.rglob("*") if path.is_file()}

    def paths(self, pattern):
        """In a store that is a folder."""
        return sorted(Path(self.store, self.namespace).glob(pattern))

    def writers(self, run="*"):
        """In a store that is a folder."""
        return [json.loads(p.read_bytes()) for p in self.paths(f"{run}/pods/*/writers/*.json")]

    def closed_writers(self):
        """In a store that is a folder."""
        return [writer for writer in self.writers() if writer["closed"]]
