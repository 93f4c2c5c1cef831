"""Which pods a collector records."""

import hashlib
import re
from typing import NamedTuple

from jobtape_archive.errors import UsageError


class Shard(NamedTuple):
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
        """Shards of different releases may run side by side, so this hash must never change."""
        digest = hashlib.sha256(key.encode()).digest()
        return int.from_bytes(digest[:8]) % self.total == self.number


class Scope(NamedTuple):
    namespaces: list[str | None]  # None is all of them
    selector: str | None = None
    node: str | None = None
    shard: Shard = Shard()

    @property
    def query(self) -> dict[str, str | None]:
        on_node = self.node and f"spec.nodeName={self.node}"
        return {"labelSelector": self.selector, "fieldSelector": on_node}

    def answers_for(self, namespace: str, run: str) -> bool:
        """Pods are shared out by UID. What concerns a whole run falls to one shard, by its name."""
        return self.shard.owns(f"{namespace}/{run}")
