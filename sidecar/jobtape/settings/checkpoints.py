"""Combines the layout of --trainer with the checkpoint flags, which override it."""

from jobtape.settings import SidecarConfig
from jobtape_archive.model.trainers import TRAINERS, Layout


def layout_of(config: SidecarConfig) -> Layout:
    """Return how the job lays out its checkpoints."""
    layout = TRAINERS[config.trainer].layout if config.trainer else Layout()
    if config.checkpoints or config.checkpoint_contains:
        names, contains = config.checkpoints, config.checkpoint_contains
        layout = layout._replace(names=names, contains=contains, preferred=())
    markers = [config.checkpoint_marker] if config.checkpoint_marker else layout.markers
    # Transformers marks an unfinished save on SIGTERM with a file. Look for it without a flag too.
    transformers = TRAINERS["huggingface"].layout
    implied = transformers.incomplete if markers in ((), transformers.markers) else None
    return layout._replace(
        markers=markers,
        marker_has_content=layout.marker_has_content and markers == layout.markers,
        pointer=config.checkpoint_pointer or layout.pointer,
        incomplete=config.checkpoint_incomplete or layout.incomplete or implied,
    )


def is_sharded(config: SidecarConfig) -> bool:
    """Tell whether --trainer makes every replica a writer, where the replicas are known."""
    is_left_open = not (config.checkpoint_writers or config.outputs_shared)
    return bool(is_left_open and config.trainer and TRAINERS[config.trainer].is_sharded)
