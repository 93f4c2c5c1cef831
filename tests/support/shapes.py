"""The shapes that a save can have: what each replica writes, and how the trainer finds it again."""

import io
import re
import zipfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Shape:
    """In the names, {n} is the step and {r} the replica's rank."""

    settings: dict
    shard: list[str]  # what every replica writes
    first_only: list[str] = field(default_factory=list)  # then what the first one adds
    marker: str | None = None  # written after a barrier
    each_marks: bool = False
    pointer: tuple[str, str] | None = None  # its name and its text; written last
    incomplete: str | None = None
    renamed_from: str | None = None  # the folder is written under this suffix
    most_writers: int = 3
    encode: Callable[[bytes], bytes] = bytes

    @property
    def is_proved(self):
        """Whether anything but time shows that a save is finished."""
        return bool(self.marker or self.pointer or self.encode is not bytes)

    def paths(self, step, writers):
        """Return the files of a save that hold its state, each with the rank that writes it."""
        shards = {name.format(n=step, r=r): r for r in range(writers) for name in self.shard}
        return shards | {name.format(n=step): 0 for name in self.first_only}

    def step_on_disk(self, out: Path):
        """Return the step that the trainer would resume from, or None."""
        if self.pointer:
            text = (out / self.pointer[0]).read_text() if (out / self.pointer[0]).exists() else ""
            return int([*re.findall(r"\d+", text), 0][0]) if text else None
        top = self.shard[0].partition("/")[0]
        pattern = re.sub(r"\\\{[nr]\\\}", r"(\\d+)", re.escape(top))
        found = (re.fullmatch(pattern, path.name) for path in out.iterdir())
        return max((int(m[1]) if "{n" in top else 0 for m in found if m), default=None)


def zipped(data):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr(zipfile.ZipInfo("data.pkl"), data)
    return buffer.getvalue()


def _general(*globs, **settings):
    return {"checkpoints": globs, "checkpoint_writers": "all", **settings}


SHAPES = {
    "huggingface": Shape(
        {"trainer": "huggingface"},
        ["checkpoint-{n}/rng_state_{r}.pth"],
        ["checkpoint-{n}/model.safetensors"],
        marker="checkpoint-{n}/trainer_state.json",
    ),
    "huggingface on SIGTERM": Shape(
        {"trainer": "huggingface"},
        ["checkpoint-{n}/model.safetensors"],
        marker="checkpoint-{n}/trainer_state.json",
        incomplete="checkpoint-{n}/checkpoint-is-incomplete.txt",
        most_writers=1,
    ),
    "deepspeed": Shape(
        {"trainer": "deepspeed"},
        ["global_step{n}/zero_pp_rank_{r}_optim_states.pt"],
        ["global_step{n}/mp_rank_00_model_states.pt"],
        pointer=("latest", "global_step{n}"),
        encode=zipped,
    ),
    "deepspeed with one tag": Shape(
        {"trainer": "deepspeed"},
        ["now/zero_pp_rank_{r}_optim_states.pt"],
        ["now/mp_rank_00_model_states.pt"],
        pointer=("latest", "now"),
    ),
    "megatron": Shape(
        {"trainer": "megatron"},
        ["iter_{n:07}/mp_rank_0{r}/model_optim_rng.pt"],
        pointer=("latest_checkpointed_iteration.txt", "{n}"),
    ),
    "torch-dcp": Shape(
        {"trainer": "torch-dcp"}, ["step-{n}/__{r}_0.distcp"], marker="step-{n}/.metadata"
    ),
    "torch-dcp with one name": Shape(
        {"trainer": "torch-dcp"}, ["last/__{r}_0.distcp"], marker="last/.metadata"
    ),
    "orbax": Shape(
        {"trainer": "orbax"},
        ["{n}/_CHECKPOINT_METADATA", "{n}/default/d/data"],
        marker="{n}/commit_success.txt",
        renamed_from=".orbax-checkpoint-tmp",
        most_writers=1,
    ),
    "tensorflow": Shape(
        {"trainer": "tensorflow"},
        ["ckpt-{n}.data-00000-of-00001", "ckpt-{n}.index"],
        pointer=("checkpoint", 'model_checkpoint_path: "ckpt-{n}"\n'),
        most_writers=1,
    ),
    "lightning": Shape({"trainer": "lightning"}, ["last.ckpt"], encode=zipped, most_writers=1),
    "a marker on each replica": Shape(
        _general("step-*", checkpoint_marker="DONE", checkpoint_writers="each"),
        ["step-{n}/shard-{r}"],
        marker="step-{n}/DONE",
        each_marks=True,
    ),
    "one name, and a marker on each replica": Shape(
        _general("last", checkpoint_marker="DONE", checkpoint_writers="each"),
        ["last/shard-{r}"],
        marker="last/DONE",
        each_marks=True,
    ),
    "sibling files and a pointer": Shape(
        _general("*.pt", checkpoint_pointer="CURRENT"),
        ["optim-{n}-rank{r}.pt"],
        ["model-{n}.pt"],
        pointer=("CURRENT", "model-{n}.pt\n"),
    ),
    "a folder with no marker": Shape(_general("step-*"), ["step-{n}/a-{r}", "step-{n}/b-{r}"]),
    "sibling files with no marker": Shape(
        _general("*.pt"), ["model-{n}-rank{r}.pt", "optim-{n}-rank{r}.pt"]
    ),
    "one file with no marker": Shape(_general("*.pt"), ["model.pt"], most_writers=1),
    "two files that are rewritten": Shape(
        _general("*.pt"), ["model.pt", "optimizer.pt"], most_writers=1
    ),
}
