"""Declares each setting once, for its flag, its annotation, the config file and the library.

The sidecar imports this module at start-up, so it must load no third-party library.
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
"""Used instead of --monitor-resources in a sidecar, as an older image would reject the flag."""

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
        """Parse and validate a value. `called` is how the error names the setting.

        An empty value resets an optional setting to its default.
        """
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
_FILE_NAME = values.matching(r"[^/\0\r\n]+", "a file name, with no folder")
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
        "Where runs are stored: a folder, or a URL such as s3://runs. {namespace} in it stands for "
        "each run's namespace.")
    image: str = _setting(_default_image, _WORD, "IMAGE", _INJECT,
        "The jobtape container image that the sidecar runs.")
    container: str | None = _setting(None, _NAME, "NAME", _SIDECAR,
        "The job's main container. Default: the container that the job's operator treats as the "
        "main one, or else the first.")
    run: str | None = _setting(None, _LABEL, "NAME", _INJECT,
        "The name to record the run under. Default: the job's name.")

    outputs: Sequence[str] = _setting((), _TEXTS, "PATH", _ALL,
        "A folder in which the job writes files that should be uploaded to the store. Repeatable.")
    outputs_shared: bool = _setting(False, values.switch, "", _ALL,
        "All replicas mount the same volume for their outputs, so let only the first replica "
        "upload them.")
    exclude: Sequence[str] = _setting((), _TEXTS, "GLOB", _ALL,
        "Do not upload output files that match this pattern. Repeatable.")
    trainer: str | None = _setting(None, values.one_of(*sorted(TRAINERS)), "NAME", _ALL,
        f"The library that saves the job's checkpoints: {', '.join(sorted(TRAINERS))}. This sets "
        "the other checkpoint flags, except those that you give yourself.")
    checkpoints: Sequence[str] = _setting((), _TEXTS, "GLOB", _ALL,
        "Output folders or files that match this pattern are checkpoints. A checkpoint is stored "
        "completely or not at all. Repeatable.")
    checkpoint_contains: Sequence[str] = _setting((), _TEXTS, "GLOB", _ALL,
        "Any folder that contains a file matching this pattern is a checkpoint, whatever the "
        "folder's name. Repeatable.")
    checkpoint_marker: str | None = _setting(None, values.text, "NAME", _ALL,
        "The file that the job writes last in each checkpoint, which shows that it is finished. "
        "Default: guess that a checkpoint is finished when it stops changing.")
    checkpoint_pointer: str | None = _setting(None, _FILE_NAME, "NAME", _ALL,
        "The file, next to the checkpoints, in which the job writes the name of the last finished "
        "checkpoint.")
    checkpoint_incomplete: str | None = _setting(None, _FILE_NAME, "NAME", _ALL,
        "A file that exists in a checkpoint only while the job is still saving it.")
    checkpoint_writers: str | None = _setting(None, _LABEL, "all|each|REPLICA", _ALL,
        "Which replicas write a checkpoint: `all` if every replica saves a shard, `each` if every "
        "replica also writes its own marker, or one replica's name. Default: only the first "
        "replica, unless --trainer implies `all`.")
    keep_checkpoints: int | None = _setting(None, values.whole_number(1), "N", _ALL,
        "Keep only the newest N checkpoints in the store. Default: keep all.")
    restore: bool = _setting(False, values.switch, "", _ALL,
        "Before the job starts, download its newest whole checkpoint into the outputs folder, so "
        "that a retry can resume.")
    restore_from: str | None = _setting(None, _WORD, "RUN", _ALL,
        "Like --restore, but use this run's checkpoint while the job has none of its own. RUN@1 "
        "names one attempt.")
    replicas: Sequence[str] = _setting((), values.replica_names, "NAMES", _POD,
        "The names of all replicas, starting with the one that runs rank 0, as in "
        "master-0,worker-0..63. Default: `inject` reads them from the manifest.")

    monitor_logs: bool = _setting(True, values.switch, "", _SIDECAR,
        "Record the containers' logs.")
    monitor_spec: bool = _setting(True, values.switch, "", _SIDECAR,
        "Record the pod, its services and owners, and their events.")
    monitor_resources: bool = _setting(True, values.switch, "", _RECORDERS,
        "Record the use of CPU, memory, disks and GPUs.")
    stall_after: float | str = _setting("auto", values.auto_off_or_seconds, "TIME", _RECORDERS,
        "Report a stall when the run makes no progress for this long: a time such as 10m, `auto` "
        "to learn the limit from the run's usual pauses, or `off`.")
    inspect: bool = _setting(False, values.switch, "", _RECORDERS,
        "Let the recorder inspect the job's processes, to measure resource use exactly and to take "
        "Python stack traces when the run stalls.")
    log_source: str = _setting("api", values.one_of("api", "poll", "files"), "SOURCE", _SIDECAR,
        "How to read logs: `api` streams them from the API server, and `poll` requests them at "
        "intervals. `jobtape sidecar` also accepts `files`, which reads the node's log files.")
    log_dir: str = _setting("/var/log/pods", values.text, "DIR", ("sidecar",),
        "The node's folder of pod logs, for --log-source files.")
    sleep_interval: float = _setting(2.0, values.seconds, "TIME", _SIDECAR,
        "The time between checks of the pod's status, and between log requests with --log-source "
        "poll.")
    sync_interval: float = _setting(10.0, values.seconds_or_never, "TIME", _RECORDERS,
        "The time between writes to the store, such as 30 (seconds) or 5m. With -1, the outputs "
        "are uploaded only when the job ends.")
    max_retries: int = _setting(3, values.whole_number(0), "N", _POD,
        "How many times to try one request. If every try fails, the work is tried again at the "
        "next sync.")

    sidecar: str = _setting("auto", values.one_of("auto", "native", "classic"), "FORM", _INJECT,
        "How the sidecar is added: `native` is an init container and needs Kubernetes 1.29, "
        "`classic` is an ordinary container and works on any version, and `auto` uses native "
        "unless the workload's kind does not support it.")
    store_secret: str | None = _setting(None, _NAME, "NAME", _INJECT,
        "A Secret with the store's credentials. Its keys become environment variables of the "
        "sidecar.")
    service_account: str | None = _setting(None, _NAME, "NAME", _INJECT,
        "Run the pods under this existing service account. Default: the account that the manifest "
        "names.")
    rbac: bool = _setting(True, values.switch, "", _INJECT,
        "Add a Role and a RoleBinding with the permissions that the sidecar needs.")
    grant_metrics: bool = _setting(False, values.switch, "", _INJECT,
        "Also let the sidecar read metrics.k8s.io, for CPU and memory use. Whoever applies the "
        "manifest must have that permission too.")
    ptrace: bool = _setting(False, values.switch, "", _INJECT,
        "Run the sidecar as root with SYS_PTRACE. --inspect needs this to take stack traces on "
        "nodes that restrict ptrace.")
    resources: Mapping[str, Any] | str | None = _setting(None, values.resources, "LIST", _INJECT,
        "The sidecar's CPU and memory. memory=512Mi sets both request and limit; "
        "requests.cpu=100m,limits.memory=1Gi sets them separately.")
    image_pull_secret: Sequence[str] = _setting((), values.several(_NAME), "NAME", _INJECT,
        "A Secret for pulling the jobtape image. Repeatable.")
    run_as_user: int | None = _setting(None, values.whole_number(0), "UID", _INJECT,
        "The user ID that the sidecar runs as. Give this if the job's user is set only in its "
        "image. Default: the job's runAsUser.")
    skip: bool = _setting(False, values.switch, "", _INJECT,
        'Add a sidecar only to workloads that have the annotation jobtape/skip: "false".')
    files_only: bool = _setting(False, values.switch, "", _POD,
        "Upload only the output files, which needs no Kubernetes permissions. Use this when a "
        "collector records everything else.")
    grace_period: int | None = _setting(None, values.whole_seconds, "TIME", _INJECT,
        "The pods' termination grace period: how long a deleted pod has to save and upload. "
        "Default: the manifest's, or 300 s with --outputs if it sets none.")
    store_env: Sequence[str] = _setting((), values.several(_VARIABLE), "NAME=VALUE", _INJECT,
        "An environment variable for the sidecar, such as the store's endpoint. Put secrets in "
        "--store-secret instead. Repeatable.")
    store_ca: str | None = _setting(None, _NAME, "NAME", _INJECT,
        "A ConfigMap whose key ca.crt holds the CA certificate that signed the store's TLS "
        "certificate.")
    openshift: bool = _setting(False, values.switch, "", _INJECT,
        "Let OpenShift choose the sidecar's user and seccomp profile, and add no Linux "
        "capabilities.")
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
"""Giving any one of these settings turns checkpoints on."""

NEEDS = {
    "outputs": ("outputs_shared", "exclude", *FINDS_CHECKPOINTS, "restore", "restore_from"),
    "inspect": ("ptrace",),
    "checkpoints": (
        *("checkpoint_marker", "checkpoint_pointer", "checkpoint_incomplete"),
        *("checkpoint_writers", "keep_checkpoints"),
    ),
}
"""Maps a setting to the settings that do nothing without it."""


def settings_of(scope: Scope) -> list[Setting]:
    return [setting for setting in SETTINGS.values() if scope in setting.scopes]


def default_in(scope: Scope, setting: Setting) -> Any:
    """Return a setting's default in one command. In `sidecar`, monitors are off by default."""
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
    """Return the settings with --files-only applied, which turns off monitors and RBAC."""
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
        remedy = "Add it, or add --trainer." if needed == "checkpoints" else "Add it."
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
