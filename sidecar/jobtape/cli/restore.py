"""jobtape restore"""

from typing import Any

from jobtape.cli import options
from jobtape.cli.settings import recorder_config, with_settings

OPTIONS = {"hidden": True}


@with_settings("restore")
def command(given: dict[str, Any], config_file: options.ConfigOption = None) -> None:
    """Download this pod's checkpoint. `inject --restore` runs this as an init container.

    Example: jobtape restore --store s3://runs --outputs /outputs --restore
    """
    import os
    import signal
    from dataclasses import replace

    from jobtape.recorders.identity import identify_own_pod, own_pod
    from jobtape.recorders.loop import run
    from jobtape.recorders.restore.choose import restore
    from jobtape_archive.errors import UsageError
    from jobtape_archive.store.client import open_store

    config = recorder_config("restore", config_file, given)
    # A container's first process ignores a signal for which it has no handler.
    signal.signal(signal.SIGTERM, lambda *_: os._exit(128 + signal.SIGTERM))
    pod = own_pod()
    if not config.outputs or not all(pod["metadata"][key] for key in ("name", "namespace", "uid")):
        raise UsageError(
            "restore needs --outputs, and works only in a pod that `jobtape inject --restore` "
            "made. Elsewhere, use `jobtape pull RUN DEST --checkpoint latest`."
        )
    os.umask(0)  # the job may run as another user, and must be able to delete an old checkpoint

    async def work() -> None:
        store = open_store(config.store)
        try:
            await restore(replace(config, restore=True), store, await identify_own_pod(pod))
        finally:
            await store.close()

    run(work())
