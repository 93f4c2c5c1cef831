"""The Python API for submitting, stopping and rerunning. It uses the caller's own credentials."""

import os
from collections.abc import Mapping
from typing import IO, Any

from jobtape.api.run import Run
from jobtape.config_file import default_store, team_config
from jobtape.injection.library import as_plain
from jobtape.results import Stopped, Submission
from jobtape.settings import SETTINGS, SidecarConfig
from jobtape.workloads import commands
from jobtape.workloads import stop as stopping
from jobtape.workloads.follow.report import follow as follow_them
from jobtape.workloads.rerun.plan import Rerun
from jobtape.workloads.session import Session
from jobtape_archive.store.client import Store, open_store
from jobtape_reader.query.catalog import find_run

File = str | os.PathLike[str]


def submit(
    manifests: Any,
    config: SidecarConfig | None = None,
    *,
    namespace: str | None = None,
    apply: bool = False,
    check: bool = True,
    follow: IO[bytes] | None = None,
    kubeconfig: File | None = None,
    context: str | None = None,
) -> list[Submission]:
    """Inject and create a manifest, or a list of them, and return one result for each workload.

    With no `config`, the settings are those of the config file and the variables. With a stream to
    `follow` them in, it returns when they have ended, and each result has its `status`.
    """
    listed = manifests if isinstance(manifests, list | tuple) else [manifests]
    config, session = config or team_config(), Session(kubeconfig, context)
    created = commands.submit(
        [((), as_plain(each)) for each in listed],
        config,
        session,
        namespace=namespace,
        apply=apply,
        check=check,
        to_follow=follow is not None,
    )
    if follow is None:
        return [each.result for each in created]
    return follow_them(created, session, config.store, follow)


def stop(
    run: str | Run,
    *,
    store: File | None = None,
    grace_period: int | None = None,
    clear_finalizers: bool = False,
    kubeconfig: File | None = None,
    context: str | None = None,
) -> Stopped:
    """Delete a run's workload, and wait for its last upload. One that has gone is no error."""
    seconds = SETTINGS["grace_period"].check(grace_period, "grace_period")
    found = run._record if isinstance(run, Run) else stopping.run_to_stop(_open(store), run)
    session = Session(kubeconfig, context)
    return stopping.stop(found, session, grace_period=seconds, clear_finalizers=clear_finalizers)


def rerun(
    run: str | Run,
    *,
    store: File | None = None,
    resume: bool = False,
    name: str | None = None,
    values: Mapping[str, str] | None = None,
    rbac: bool = True,
    check: bool = True,
    follow: IO[bytes] | None = None,
    kubeconfig: File | None = None,
    context: str | None = None,
) -> Submission:
    """Submit a run's recorded workload under a new name. `values` are for redacted ones."""
    found = run._record if isinstance(run, Run) else find_run(_open(store), run)
    wanted = Rerun(name=name, resume=resume, values=values or {}, rbac=rbac)
    session = Session(kubeconfig, context)
    created = commands.rerun(found, wanted, session, check=check)
    if follow is None:
        return created.result
    return follow_them([created], session, found.store, follow)[0]


def rerun_manifest(
    run: str | Run,
    *,
    store: File | None = None,
    resume: bool = False,
    name: str | None = None,
    values: Mapping[str, str] | None = None,
) -> dict[str, Any]:
    """Return what `rerun` would create, as `--dry-run` prints it. It asks no cluster."""
    found = run._record if isinstance(run, Run) else find_run(_open(store), run)
    return commands.rerun_manifest(found, Rerun(name=name, resume=resume, values=values or {}))


def _open(store: File | None) -> Store:
    return open_store(default_store() if store is None else os.fspath(store))
