"""The recorded runs of a real torchrun job, and what truly happened in each."""

import json
from pathlib import Path
from typing import NamedTuple

NAMESPACE = "ml"
STORE = Path(__file__).with_name("archives")
MEASURED = STORE.with_suffix(".json")


class Scenario(NamedTuple):
    kind: str  # exception, memory, timeout, deleted or stalled
    rank: int  # the culprit
    all_print: bool  # or only rank 0 prints its steps
    recorder: str  # sidecar, collector, or both: a sidecar that inspects, and one that notifies

    @property
    def replica(self):
        """The culprit's replica. Each pod holds the rank of its index."""
        return f"main-{self.rank}"


SCENARIOS = {
    "exception-all": Scenario("exception", 1, True, "collector"),
    "exception-rank0": Scenario("exception", 2, False, "sidecar"),
    "memory-all": Scenario("memory", 2, True, "sidecar"),
    "memory-rank0": Scenario("memory", 1, False, "collector"),
    "timeout-all": Scenario("timeout", 1, True, "sidecar"),
    "timeout-rank0": Scenario("timeout", 2, False, "collector"),
    "deleted": Scenario("deleted", 2, True, "collector"),
    "stalled": Scenario("stalled", 1, False, "both"),
}


def silent_seconds(name):
    """The time from the last step to the Job's deletion, measured without jobtape."""
    return json.loads(MEASURED.read_text())[name]["silent_seconds"]


def notification(name):
    """What the webhook received while the job hung. The Job was deleted as soon as it had."""
    return json.loads(MEASURED.read_text())[name]["notification"]
