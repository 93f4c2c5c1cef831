"""Which pods a collector records."""

import hashlib
import re
from typing import NamedTuple

from jobtape_archive.errors import UsageError
from jobtape_monitors.kube.paths import checked_name


class Shard(NamedTuple):
    """One of several collectors that share the pods out among them."""

    number: int = 0
    total: int = 1

    @classmethod
    def parse(cls, text: str) -> "Shard":
        match = re.fullmatch(r"([0-9]{1,6})/([0-9]{1,6})", text.strip())
        if not match or int(match[1]) >= int(match[2]):
            raise UsageError(
                f"--shard is {text!r:.40}, but must be I/N with I from 0 to N-1, such as 0/2."
            )
        return cls(int(match[1]), int(match[2]))

    def owns(self, key: str) -> bool:
        """Tell whether a pod or a run falls to this shard."""
        # Shards of different releases may run side by side, so this hash must never change.
        digest = hashlib.sha256(key.encode()).digest()
        return int.from_bytes(digest[:8]) % self.total == self.number


class PodSelection(NamedTuple):
    """The pods that a collector watches, and its share of them."""

    namespaces: list[str | None]  # None is all of them
    selector: str | None = None
    node: str | None = None
    shard: Shard = Shard()

    @classmethod
    def parse(
        cls, namespaces: list[str] | None, selector: str | None, node: str | None, shard: str
    ) -> "PodSelection":
        """Check the flags. None for `namespaces` is all of them."""
        names = {checked_name(name, "namespace") for name in namespaces or ()}
        node = node if node is None else checked_name(node, "node")
        return cls([None] if namespaces is None else [*names], selector, node, Shard.parse(shard))

    @property
    def query(self) -> dict[str, str | None]:
        """The parameters of a list or a watch."""
        on_node = self.node and f"spec.nodeName={self.node}"
        return {"labelSelector": self.selector, "fieldSelector": on_node}

    def owns_run(self, namespace: str, run: str) -> bool:
        """Tell whether this shard notifies and indexes for a run. Others may record its pods."""
        return self.shard.owns(f"{namespace}/{run}")
