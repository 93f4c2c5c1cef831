"""Diagnoses attempts for a list of runs. The engine is loaded only once one of them needs it."""

import os
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import msgspec

from jobtape_archive.format.index.rosters import Answer
from jobtape_archive.format.index.rows import ShortDiagnosis
from jobtape_archive.store.client import Store
from jobtape_reader.query.catalog import RunRecord
from jobtape_reader.query.text import truncated

if TYPE_CHECKING:
    from jobtape_reader.diagnosis.signatures.signature import SignatureSet

_LONGEST_TEXT = 400


class Diagnoses:
    """Diagnoses attempts. Its methods block, so on an event loop call them in a thread."""

    def __init__(self, store: Store, rules: str | os.PathLike[str] | None = None) -> None:
        """`store` belongs to the readers' event loop. Raises UsageError for bad `rules`."""
        self._store, self._rules = store, rules
        self.has_rules = bool(rules or os.environ.get("JOBTAPE_RULES"))
        if rules:
            _ = self.signatures

    @cached_property
    def engine(self) -> str:
        from jobtape_reader.diagnosis.engine import engine_version

        return engine_version(self.signatures)

    def of(self, run: RunRecord) -> tuple[ShortDiagnosis, Answer]:
        """Return the short diagnosis for an attempt's row, and the full answer for its roster."""
        from jobtape_reader.diagnosis.answer import why

        answer = why(replace(run, store=self._store), self.signatures)
        blamed = (pod.state for pod in reversed(run.pods) if pod.info.name == answer.pod)
        is_node_known = answer.replica is not None or len(run.pods) == 1
        short = ShortDiagnosis(
            cause=answer.cause,
            category=answer.category,
            confidence=answer.confidence,
            summary=truncated(answer.summary, _LONGEST_TEXT),
            key_line=answer.key_line and truncated(answer.key_line, _LONGEST_TEXT),
            fingerprint=answer.fingerprint,
            domain=answer.domain,
            retry=answer.retry,
            replica=answer.replica,
            node=next((state.node for state in blamed if state and is_node_known), None),
            engine=self.engine,
        )
        whole = msgspec.Raw(msgspec.json.encode(answer))
        return short, Answer(digest=run.digest, engine=self.engine, why=whole)

    @cached_property
    def signatures(self) -> "SignatureSet":
        from jobtape_reader.diagnosis.signatures.loading import load_signatures

        return load_signatures(self._rules)
