"""Every setting, declared once: for its flag, its annotation, the config file and the library.

The sidecar imports this at its start, so it loads no third-party library.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import MISSING, dataclass, field, fields, replace
from typing import Any, Literal, NamedTuple, Self

from jobtape.settings import values
from jobtape_archive.common.names import nearest
from jobtape_archive.errors import UsageError
from jobtape_archive.model.trainers import TRAINERS

DEFAULT_STORE = "./.jobtape"
VARIABLES = {"store": "JOBTAPE_STORE", "image": "JOBTAPE_IMAGE"}
RESOURCES_VARIABLE = "JOBTAPE_MONITOR_RESOURCES"
"""Turns that monitor on in an injected sidecar, whose pinned image may not know the flag."""

Scope = Literal["inject", "sidecar", "restore", "run"]
"""The commands that take settings."""


class Setting(NamedTuple):
    """The declaration of one setting."""

    name: str
    default: Any
    parse: values.Parser
    metavar: str
    scopes: tuple[Scope, ...]
    help: str

    @property
    def key(self) -> str:
        """Its name in `--KEY`, `jobtape/KEY` and the config file."""
        return self.name.replace("_", "-")

    def flag(self, scope: Scope) -> str:
        return (
            "--container-id" if (self.name, scope) == ("container", "sidecar") else f"--{self.key}"
        )

    def check(self, value: Any, called: str) -> Any:
        """Return a value's checked form. An empty one unsets a setting that can be unset."""
        if self.default in (None, ()) and value in (None, ""):
            return self.default
        try:
            return self.parse(value)
        except UsageError as error:
            raise UsageError(f"{called}: {error}") from None
        except ValueError as error:
            shown = "empty" if value is None else repr(value)
            raise UsageError(f"{called} is {shown:.80}, but must be {error}.") from None


def _setting(default: Any, *declaration: Any) -> Any:
    if callable(default):
        return field(default_factory=default, metadata={"declaration": declaration})
    return field(default=default, metadata={"declaration": declaration})


def _default_image() -> str:
    from importlib.metadata import version

    return f"jobtape:{version('jobtape')}"


_ALL = ("inject", "sidecar", "restore", "run")
_POD = ("inject", "sidecar", "restore")
_SIDECAR = ("inject", "sidecar")
_RECORDERS = ("inject", "sidecar", "run")
_INJECT = ("inject",)
_TEXTS = values.several(values.text)
_WORD = values.matching(r"\S+", "one word")
_FILE_NAME = values.matching(r"[^/\0\r\n]+", "a file's name, with no folder")
_NAME = values.matching(r"[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?", "a lower-case Kubernetes name")
_VARIABLE = values.matching(r"[A-Za-z_]\w*=[^\0\r\n]*", "NAME=VALUE")
_LABEL = values.matching(
    r"[A-Za-z0-9]([-\w.]{0,61}[A-Za-z0-9])?",
    "at most 63 letters, digits, '-', '_' and '.', with a letter or digit at each end",
)


# fmt: off
@dataclass(frozen=True, kw_only=True)
class SidecarConfig:
    """What to record and where. Each field is the flag of the same name; lists become tuples."""

    store: str = _setting(DEFAULT_STORE, values.store, "URL", _ALL,
        "The archive: a folder or an fsspec URL, which may hold {namespace}.")
    image: str = _setting(_default_image, _WORD, "IMAGE", _INJECT,
        "The jobtape image that the pods run.")
    container: str | None = _setting(None, _NAME, "NAME", _SIDECAR,
        "The job's main container. Default: the one that its operator takes, else the first.")
    run: str | None = _setting(None, _LABEL, "NAME", _INJECT,
        "The run's name in the archive. Default: the job's.")

    outputs: Sequence[str] = _setting((), _TEXTS, "PATH", _ALL,
        "A folder whose files are stored. Repeatable.")
    outputs_shared: bool = _setting(False, values.switch, "", _ALL,
        "The outputs are one volume under all replicas, so only the first one uploads.")
    exclude: Sequence[str] = _setting((), _TEXTS, "GLOB", _ALL,
        "Outputs to leave out. Repeatable.")
    trainer: str | None = _setting(None, values.one_of(*sorted(TRAINERS)), "NAME", _ALL,
        f"Sets the checkpoint flags for {', '.join(sorted(TRAINERS))}. Those that you give win.")
    checkpoints: Sequence[str] = _setting((), _TEXTS, "GLOB", _ALL,
        "Folders or files among the outputs that are stored as whole sets. Repeatable.")
    checkpoint_contains: Sequence[str] = _setting((), _TEXTS, "GLOB", _ALL,
        "A folder that holds such a file is a checkpoint, whatever its name. Repeatable.")
    checkpoint_marker: str | None = _setting(None, values.text, "NAME", _ALL,
        "The file that a checkpoint holds once it is finished. Default: guess by its settling.")
    checkpoint_pointer: str | None = _setting(None, _FILE_NAME, "NAME", _ALL,
        "The file beside the checkpoints that names the last finished one.")
    checkpoint_incomplete: str | None = _setting(None, _FILE_NAME, "NAME", _ALL,
        "The file that a checkpoint holds only while it is being saved.")
    checkpoint_writers: str | None = _setting(None, _LABEL, "all|each|REPLICA", _ALL,
        "Who writes a checkpoint; each is all, with a marker from each. Default: the first alone.")
    keep_checkpoints: int | None = _setting(None, values.whole_number(1), "N", _ALL,
        "Delete stored checkpoints but for the newest N. Default: keep all.")
    restore: bool = _setting(False, values.switch, "", _ALL,
        "Put the newest whole checkpoint in place before the job starts.")
    restore_from: str | None = _setting(None, _WORD, "RUN", _ALL,
        "Restore from this run or attempt.")
    replicas: Sequence[str] = _setting((), values.replica_names, "NAMES", _POD,
        "Every replica, the first one first: master-0,worker-0..63. inject works them out.")

    monitor_logs: bool = _setting(True, values.switch, "", _SIDECAR,
        "Record the containers' logs.")
    monitor_spec: bool = _setting(True, values.switch, "", _SIDECAR,
        "Record the pod, its services and owners, and their events.")
    monitor_resources: bool = _setting(True, values.switch, "", _RECORDERS,
        "Record the use of CPU, memory, disks and GPUs.")
    stall_after: float | str = _setting("auto", values.auto_off_or_seconds, "TIME", _RECORDERS,
        "How long the run may make no progress: a time, auto to go by its own rhythm, or off.")
    inspect: bool = _setting(False, values.switch, "", _RECORDERS,
        "Look into the job's processes, for exact usage and for Python stacks at a stall.")
    log_source: str = _setting("api", values.one_of("api", "poll", "files"), "SOURCE", _SIDECAR,
        "api follows the log API, and poll asks it now and then. sidecar also takes files.")
    log_dir: str = _setting("/var/log/pods", values.text, "DIR", ("sidecar",),
        "The node's log folder, for --log-source files.")
    sleep_interval: float = _setting(2.0, values.seconds, "TIME", _SIDECAR,
        "The time between status checks, and between polls.")
    sync_interval: float = _setting(10.0, values.seconds_or_never, "TIME", _RECORDERS,
        "The time between writes to the store: 30, 5m. -1 stores the outputs only at the end.")
    max_retries: int = _setting(3, values.whole_number(0), "N", _POD,
        "The bound on the tries of one request. A failed pass is tried again at the next.")

    sidecar: str = _setting("auto", values.one_of("auto", "native", "classic"), "FORM", _INJECT,
        "native needs Kubernetes 1.29; classic works anywhere; auto goes by the kind.")
    store_secret: str | None = _setting(None, _NAME, "NAME", _INJECT,
        "A Secret whose keys become the sidecar's environment: the store's credentials.")
    service_account: str | None = _setting(None, _NAME, "NAME", _INJECT,
        "Run the pods under this existing service account. Default: keep theirs.")
    rbac: bool = _setting(True, values.switch, "", _INJECT,
        "Add a Role and a RoleBinding with the rights that the sidecar needs.")
    grant_metrics: bool = _setting(False, values.switch, "", _INJECT,
        "Add to that Role the right to read metrics.k8s.io. Whoever applies it must have it.")
    ptrace: bool = _setting(False, values.switch, "", _INJECT,
        "For --inspect on nodes that restrict ptrace: run the sidecar as root with SYS_PTRACE.")
    resources: Mapping[str, Any] | str | None = _setting(None, values.resources, "LIST", _INJECT,
        "The sidecar's CPU and memory: memory=512Mi, or requests.cpu=100m,limits.memory=1Gi.")
    image_pull_secret: Sequence[str] = _setting((), values.several(_NAME), "NAME", _INJECT,
        "A Secret for pulling the jobtape image. Repeatable.")
    run_as_user: int | None = _setting(None, values.whole_number(0), "UID", _INJECT,
        "The sidecar's user, for a job whose user only its image names. Default: the job's.")
    skip: bool = _setting(False, values.switch, "", _INJECT,
        'Add no sidecar, except where the annotation jobtape/skip is "false".')
    files_only: bool = _setting(False, values.switch, "", _POD,
        "Store only the outputs, with no rights in the cluster. For use beside a collector.")
    grace_period: int | None = _setting(None, values.whole_seconds, "TIME", _INJECT,
        "The pods' time to save and upload once deleted. Default: theirs, or 300 s with --outputs.")
    store_env: Sequence[str] = _setting((), values.several(_VARIABLE), "NAME=VALUE", _INJECT,
        "A variable for the sidecar that is no secret, such as the store's address. Repeatable.")
    store_ca: str | None = _setting(None, _NAME, "NAME", _INJECT,
        "A ConfigMap whose key ca.crt has the authority that signed the store's certificate.")
    openshift: bool = _setting(False, values.switch, "", _INJECT,
        "Leave the sidecar's user and seccomp profile to OpenShift, and add no capability.")
    # fmt: on

    def __new__(cls, **given: Any) -> Self:
        for name in given.keys() - SETTINGS.keys():
            raise TypeError(f"There is no setting {name}. Did you mean {nearest(name, SETTINGS)}?")
        return super().__new__(cls)

    def __post_init__(self) -> None:
        for name, setting in SETTINGS.items():
            object.__setattr__(self, name, setting.check(getattr(self, name), name))


SETTINGS = {
    each.name: Setting(each.name, each.default, *each.metadata["declaration"])
    for each in fields(SidecarConfig)
}

FINDS_CHECKPOINTS = ("checkpoints", "trainer", "checkpoint_contains")
"""Any one of these turns checkpoints on."""

NEEDS = {
    "outputs": ("outputs_shared", "exclude", *FINDS_CHECKPOINTS, "restore", "restore_from"),
    "inspect": ("ptrace",),
    "checkpoints": (
        *("checkpoint_marker", "checkpoint_pointer", "checkpoint_incomplete"),
        *("checkpoint_writers", "keep_checkpoints"),
    ),
}
"""Settings that do nothing without another."""


def settings_of(scope: Scope) -> list[Setting]:
    return [setting for setting in SETTINGS.values() if scope in setting.scopes]


def default_in(scope: Scope, setting: Setting) -> Any:
    """Return a command's default. `jobtape sidecar` runs a monitor only if its flag is given."""
    if scope == "sidecar" and setting.name.startswith("monitor_"):
        return False
    return None if setting.default is MISSING else setting.default


def flush_interval(config: SidecarConfig) -> float:
    """Return the seconds between flushes. --sync-interval=-1 holds back only the outputs."""
    return config.sync_interval if config.sync_interval > 0 else SidecarConfig.sync_interval


def stall_limit(value: Any, called: str = "--stall-after") -> float | None:
    """Return the seconds of a value of --stall-after: None for auto, and infinity for off."""
    checked = SETTINGS["stall_after"].check(value, called)
    return {"auto": None, "off": math.inf}.get(checked, checked)


def in_effect(config: SidecarConfig) -> SidecarConfig:
    """Return the settings without those that --files-only overrules."""
    if not config.files_only:
        return config
    return replace(
        config, monitor_logs=False, monitor_spec=False, monitor_resources=False, rbac=False
    )


def has_checkpoints(config: SidecarConfig) -> bool:
    return any(getattr(config, name) for name in FINDS_CHECKPOINTS)


def check_together(config: SidecarConfig) -> None:
    """Raise UsageError for a setting that does nothing without another."""
    for needed, dependents in NEEDS.items():
        is_on = has_checkpoints(config) if needed == "checkpoints" else getattr(config, needed)
        remedy = "Add it, or --trainer." if needed == "checkpoints" else "Add it."
        for name in dependents:
            if getattr(config, name) and not is_on:
                flag = SETTINGS[name].key
                raise UsageError(f"--{flag} does nothing without --{needed}. {remedy}")


def find_setting(key: str, prefix: str = "") -> Setting:
    """Return the setting that a config file or an annotation means by this key."""
    known = {setting.key: setting for setting in settings_of("inject")}
    if setting := known.get(key.replace("_", "-")):
        return setting
    raise UsageError(
        f"there is no setting {prefix + key!r:.80}. Did you mean {prefix}{nearest(key, known)}?"
    )
