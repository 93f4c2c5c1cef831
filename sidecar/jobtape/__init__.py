"""A flight recorder for Kubernetes jobs. These names are the public API; all else is private.

Each name is imported on first use, so that a program loads only the parts that it needs.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from jobtape.api.archive import Archive
    from jobtape.api.run import Run
    from jobtape.api.viewer import Viewer
    from jobtape.api.workloads import rerun, rerun_manifest, stop, submit
    from jobtape.injection.library import inject, sidecar_args, sidecar_container
    from jobtape.results import (
        Change,
        Compaction,
        Event,
        Gap,
        LogLine,
        Pod,
        Sample,
        StackGroup,
        Stats,
        Stopped,
        Submission,
        Usage,
        Verdict,
    )
    from jobtape.settings import SidecarConfig
    from jobtape_archive.errors import JobtapeError, UsageError
    from jobtape_reader.query.names import RunNotFoundError

    __version__: str

__all__ = [
    "Archive",
    "Change",
    "Compaction",
    "Event",
    "Gap",
    "JobtapeError",
    "LogLine",
    "Pod",
    "Run",
    "RunNotFoundError",
    "Sample",
    "SidecarConfig",
    "StackGroup",
    "Stats",
    "Stopped",
    "Submission",
    "Usage",
    "UsageError",
    "Verdict",
    "Viewer",
    "__version__",
    "inject",
    "rerun",
    "rerun_manifest",
    "sidecar_args",
    "sidecar_container",
    "stop",
    "submit",
]

_NAMES_BY_MODULE = {
    "jobtape.injection.library": ("inject", "sidecar_args", "sidecar_container"),
    "jobtape.api.archive": ("Archive",),
    "jobtape.api.run": ("Run",),
    "jobtape.api.viewer": ("Viewer",),
    "jobtape.api.workloads": ("rerun", "rerun_manifest", "stop", "submit"),
    "jobtape_reader.query.names": ("RunNotFoundError",),
    "jobtape.results": (
        "Change",
        "Compaction",
        "Event",
        "Gap",
        "LogLine",
        "Pod",
        "Sample",
        "StackGroup",
        "Stats",
        "Stopped",
        "Submission",
        "Usage",
        "Verdict",
    ),
    "jobtape.settings": ("SidecarConfig",),
    "jobtape_archive.errors": ("JobtapeError", "UsageError"),
}

if not TYPE_CHECKING:  # or a type checker would accept any name

    def __getattr__(name: str) -> object:
        if name == "__version__":
            return import_module("importlib.metadata").version("jobtape")
        for module, names in _NAMES_BY_MODULE.items():
            if name in names:
                return getattr(import_module(module), name)
        raise AttributeError(f"module 'jobtape' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
