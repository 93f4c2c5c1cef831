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
from jobtape.workloads.follow.report import follow as follow_workloads
from jobtape.workloads.rerun.plan import Rerun
from jobtape.workloads.session import Session
from jobtape_archive.store.client import Store, open_store
from jobtape_reader.query.catalog import RunRecord, find_run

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
    """Add the sidecar to a manifest or a list of them, create them, and return the workloads.

    `config` defaults to the settings in the config file and the environment. If `follow` is a
    binary stream, the logs are written to it, the call returns when the workloads have ended, and
    each result has its `status`.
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
    return follow_workloads(created, session, config.store, follow)


def stop(
    run: str | Run,
    *,
    store: File | None = None,
    grace_period: int | None = None,
    clear_finalizers: bool = False,
    kubeconfig: File | None = None,
    context: str | None = None,
) -> Stopped:
    """Delete a run's workload and wait for its last upload. The workload may be gone already."""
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
    """Submit a recorded run again under a new name. `values` supplies redacted secrets by name."""
    found = _record_of(run, store)
    wanted = Rerun(name=name, resume=resume, values=values or {}, rbac=rbac)
    session = Session(kubeconfig, context)
    created = commands.rerun(found, wanted, session, check=check)
    if follow is None:
        return created.result
    return follow_workloads([created], session, found.store, follow)[0]


def rerun_manifest(
    run: str | Run,
    *,
    store: File | None = None,
    resume: bool = False,
    name: str | None = None,
    values: Mapping[str, str] | None = None,
) -> dict[str, Any]:
    """Return the manifest that `rerun` would create, without contacting the cluster."""
    found = _record_of(run, store)
    return commands.rerun_manifest(found, Rerun(name=name, resume=resume, values=values or {}))


def _record_of(run: str | Run, store: File | None) -> RunRecord:
    return run._record if isinstance(run, Run) else find_run(_open(store), run)


def _open(store: File | None) -> Store:
    return open_store(default_store() if store is None else os.fspath(store))
