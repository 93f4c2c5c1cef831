"""Works out which replicas of a workload write checkpoints, and tells each sidecar."""

import re
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice

from jobtape.injection.kinds.replicas import role_in
from jobtape.injection.kinds.table import WorkloadKind
from jobtape.injection.templates import Template
from jobtape.settings import SidecarConfig, has_checkpoints
from jobtape.settings.checkpoints import is_sharded
from jobtape.settings.values import MAX_REPLICAS, compact_replicas
from jobtape_archive.common.names import nearest
from jobtape_archive.errors import UsageError
from jobtape_archive.model.fields import Json, dig
from jobtape_archive.model.identity import replica_name
from jobtape_archive.model.replicas import EVERY_REPLICA, Role, first_of_type, has_index

_MAX_ARGUMENT = 100_000  # Linux starts no program with an argument over 128 KiB


@dataclass
class CheckpointWriters:
    """Lists the replicas that have outputs, and chooses the checkpoint writers among them."""

    workload: Json
    kind: WorkloadKind
    with_outputs: list[Template]

    def configure(self, template: Template, config: SidecarConfig) -> SidecarConfig:
        """Return the settings with the list of replicas.

        It is added only where it matters, so that scaling a workload does not change its template.
        """
        if not (has_checkpoints(config) or config.outputs_shared):
            return config
        if is_sharded(config) and (config.replicas or self._are_listed):
            config = replace(config, checkpoint_writers="all")
        elif is_sharded(config) and self._names:
            config = replace(config, checkpoint_writers=self._names[0])
        try:
            config = self._with_each_host(config)
        except UsageError as error:
            raise template.error(str(error)) from None
        if config.replicas:
            return config
        names, chosen = self._names, config.checkpoint_writers
        if chosen in EVERY_REPLICA:
            if not self._are_listed:
                raise template.error(
                    f"--checkpoint-writers {chosen} needs the list of replicas, but this "
                    "workload's replicas are not fixed or are too many. Name the writers, as in "
                    "--replicas worker-0..7."
                )
            names = [n for n in names if role_in(self.workload, n) < Role.LAUNCHER] or names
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

    def notices(self, config: SidecarConfig) -> list[str]:
        """Return what the user should know of the writers that `configure` chooses."""
        if not is_sharded(config) or config.replicas or self._are_listed:
            return []
        return [
            f"{config.trainer} saves on every node, but this workload's replicas are not fixed, so "
            "checkpoints will hold only the first replica's files. Name all replicas, as in "
            "--replicas worker-0..7, or use --outputs-shared."
        ]

    @property
    def _are_listed(self) -> bool:
        is_elastic = dig(self.workload, "spec", "elasticPolicy") or not self.kind.fixed_size
        return not (is_elastic or self._are_too_many)

    def _with_each_host(self, config: SidecarConfig) -> SidecarConfig:
        """Expand a name that stands for several pods, as gpu-0 does for gpu-0-0 and gpu-0-1.

        Otherwise a checkpoint would count as whole once one of those pods had stored its shard.
        """
        chosen = config.checkpoint_writers
        if self.kind.fixed_size or not (config.replicas or chosen):
            return config
        below: dict[str, list[str]] = {}
        for name in self._names:
            for index in re.finditer(r"-\d+(?=(-\d+)?$)", name):
                below.setdefault(name[: index.start()], []).append(name[index.start() :])

        def pods_of(name: str) -> list[str]:
            suffixes = below.get(first_of_type(name), [])
            # A single writer may be named by its group, as older operators give pods no index.
            stays = len(suffixes) < 2 or (chosen not in EVERY_REPLICA and not has_index(name))
            return [name] if stays else [name + suffix for suffix in suffixes]

        replicas = islice((pod for name in config.replicas for pod in pods_of(name)), MAX_REPLICAS)
        chosen_pod = chosen if chosen in (None, *EVERY_REPLICA) else pods_of(str(chosen))[0]
        return replace(config, replicas=list(replicas), checkpoint_writers=chosen_pod)

    @cached_property
    def _names(self) -> list[str]:
        """The replicas, with the one that runs rank 0 first."""
        every = (
            replica_name(template.body, labels)
            for template in self.with_outputs
            for labels in self.kind.replicas(template)
        )
        return sorted(islice(every, MAX_REPLICAS + 1), key=partial(role_in, self.workload))

    @cached_property
    def _are_too_many(self) -> bool:
        return len(self._names) > MAX_REPLICAS or len(compact_replicas(self._names)) > _MAX_ARGUMENT
