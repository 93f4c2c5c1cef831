"""How a job lays its checkpoints out on disk, and the layouts of the trainers that we know.

Each row follows that trainer's source; docs/checkpoints.md names the releases.
"""

from collections.abc import Sequence
from typing import NamedTuple


class Layout(NamedTuple):
    """Which of the outputs are checkpoints, and how to tell that one is finished."""

    names: Sequence[str] = ()  # globs; one that begins with ! excludes names
    contains: Sequence[str] = ()  # globs; each checkpoint has a file that matches one of them
    markers: Sequence[str] = ()  # the first of these that a checkpoint holds is its marker
    marker_has_content: bool = False  # so an empty one is still being written
    pointer: str | None = None  # a file beside the checkpoints that names the last finished one
    incomplete: str | None = None  # a file that a checkpoint holds only during its save
    # Files that may be written after the marker or pointer; resuming needs none of them.
    afterwards: Sequence[str] = ()
    exclude: Sequence[str] = ()  # temporary files that a save writes
    preferred: Sequence[str] = ()  # in a folder with one of these, the others are ordinary files
    zip_is_proof: bool = False  # a file that is a whole zip archive is finished

    @property
    def finds_checkpoints(self) -> bool:
        return bool(self.names or self.contains)


class Trainer(NamedTuple):
    """One value of --trainer."""

    layout: Layout
    is_sharded: bool  # every node writes a part of each save
    signature: Sequence[str]  # files that it needs to resume; the first one identifies the trainer


# Where one runs inside another, as DeepSpeed does in Transformers, the outer one comes first.
TRAINERS = {
    "huggingface": Trainer(
        Layout(
            names=["checkpoint-[0-9]*"],
            markers=["trainer_state.json"],
            marker_has_content=True,
            incomplete="checkpoint-is-incomplete.txt",  # of a save on SIGTERM
            exclude=["tmp-checkpoint-*"],
        ),
        is_sharded=True,  # each process saves its own random state
        signature=["checkpoint-*/trainer_state.json"],
    ),
    "megatron": Trainer(
        Layout(
            names=["iter_[0-9]*"],
            pointer="latest_checkpointed_iteration.txt",
            afterwards=["tokenizer", "tokenizer/*"],
        ),
        is_sharded=True,
        signature=["latest_checkpointed_iteration.txt"],
    ),
    "lightning": Trainer(
        Layout(
            names=["*.ckpt"],
            # ckpt_path="last" looks only at these, so any other would not resume the job.
            preferred=["last*.ckpt", "on_exception*.ckpt", "hpc_ckpt_*.ckpt"],
            # Lightning builds the archive in memory, so a failed save never leaves a valid one.
            zip_is_proof=True,
        ),
        is_sharded=False,
        signature=["[le]*.ckpt"],  # last.ckpt, epoch=1-step=2.ckpt
    ),
    "deepspeed": Trainer(
        # The job chooses each folder's name.
        Layout(contains=["*_states.pt"], pointer="latest", exclude=["latest.tmp.*"]),
        is_sharded=True,
        signature=["*_model_states.pt"],
    ),
    "orbax": Trainer(
        Layout(
            contains=["_CHECKPOINT_METADATA"],
            # Older releases have only the second, and update it as they end the save.
            markers=["commit_success.txt", "_CHECKPOINT_METADATA"],
            exclude=["*.orbax-checkpoint-tmp*"],
        ),
        is_sharded=True,
        signature=["_CHECKPOINT_METADATA"],
    ),
    "torch-dcp": Trainer(
        Layout(contains=["*.distcp"], markers=[".metadata"]),
        is_sharded=True,
        signature=["*.distcp"],
    ),
    "tensorflow": Trainer(
        Layout(
            # variables.index belongs to a SavedModel.
            names=["*.index", "*.data-?????-of-?????", "*.meta", "!variables.*"],
            contains=["*.data-?????-of-?????"],
            pointer="checkpoint",
            exclude=["**/*_temp/part-*", "*.tempstate*", "checkpoint.tmp*"],
        ),
        is_sharded=False,
        signature=["*[0-9].data-?????-of-?????", "*.index"],
    ),
}
