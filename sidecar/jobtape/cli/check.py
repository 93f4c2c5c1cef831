"""jobtape check"""

import typer

from jobtape.cli import options


def command(
    store: options.StoreOption = options.DEFAULT_STORE,
    namespace: options.ClusterNamespaceOption = None,
    kubeconfig: options.KubeconfigOption = None,
    context: options.ContextOption = None,
) -> None:
    """Test access to the store and your Kubernetes permissions, and say what to fix.

    The test writes one small object in the namespace's folder of the store, and deletes it again.

    Example: jobtape check --store s3://runs -n ml
    """
    from collections.abc import AsyncIterator
    from contextlib import AsyncExitStack

    from jobtape.recorders.check import CheckResult, check_cluster, check_store
    from jobtape.recorders.loop import run
    from jobtape_archive.common.printable import one_line
    from jobtape_archive.errors import UsageError
    from jobtape_archive.store.client import open_store
    from jobtape_monitors.kube.client import connect
    from jobtape_reader.query.names import check_namespace

    if namespace is not None:
        check_namespace(namespace)
    archive = open_store(store)

    async def passes(results: AsyncIterator[CheckResult]) -> bool:
        passed = True
        async for subject, problem in results:
            typer.echo(f"{'FAILED' if problem else 'ok':8}{one_line(subject)}")
            if problem:
                passed = False
                typer.echo(f"{'':8}{one_line(problem)}")
        return passed

    async def check_all() -> bool:
        async with AsyncExitStack() as stack:
            stack.push_async_callback(archive.close)
            try:
                kube = await stack.enter_async_context(connect(kubeconfig, context, max_retries=1))
            except UsageError as error:
                if kubeconfig or context:
                    raise
                kube, why_skipped = None, one_line(str(error))
            where = namespace or (kube.namespace if kube else "default")
            passed = await passes(check_store(archive, where))
            if not kube:
                typer.echo(f"skipped cluster: {why_skipped}")
                return passed
            return await passes(check_cluster(kube, where)) and passed

    if not run(check_all()):
        raise typer.Exit(1)
