"""Tells each sidecar of a workload which replicas there are, and so who writes a checkpoint."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice

from jobtape.injection.kinds.replicas import is_helper, rank_order
from jobtape.injection.kinds.table import WorkloadKind
from jobtape.injection.templates import Template
from jobtape.settings import SidecarConfig, nearest
from jobtape.settings_values import MAX_REPLICAS, compact_replicas
from jobtape_archive.errors import UsageError
from jobtape_archive.model.fields import Json, dig

_MAX_ARGUMENT = 100_000  # Linux starts no program with an argument over 128 KiB


@dataclass
class CheckpointWriters:
    workload: Json
    kind: WorkloadKind
    with_outputs: list[Template]

    def tell(self, template: Template, config: SidecarConfig) -> SidecarConfig:
        """Only where it matters, so that scaling a workload does not change its template."""
        if config.replicas or not (config.checkpoints or config.outputs_shared):
            return config
        names, chosen = self._names, config.checkpoint_writers
        is_elastic = dig(self.workload, "spec", "elasticPolicy") or not self.kind.fixed_size
        if chosen == "all":
            if is_elastic or self._are_too_many:
                raise template.error(
                    "--checkpoint-writers all needs the list of replicas, which here is not fixed "
                    "or is too long. Name the writers, as in --replicas worker-0..7."
                )
            names = [name for name in names if not is_helper(self.workload, name)] or names
        elif self._are_too_many:
            names = names[:1]
        elif chosen and names and self.kind.fixed_size and chosen not in names:
            raise template.error(
                f"no replica with outputs is called {chosen}. "
                f"Did you mean --checkpoint-writers {nearest(chosen, ['all', *names[:100]])}?"
            )
        try:
            return replace(config, replicas=names)
        except UsageError as error:
            raise template.error(str(error)) from None

    @cached_property
    def _names(self) -> list[str]:
        every = (name for template in self.with_outputs for name in self.kind.replicas(template))
        return sorted(islice(every, MAX_REPLICAS + 1), key=partial(rank_order, self.workload))

    @cached_property
    def _are_too_many(self) -> bool:
        return len(self._names) > MAX_REPLICAS or len(compact_replicas(self._names)) > _MAX_ARGUMENT
