"""The summary of resource samples that goes in the writer's file."""

import msgspec

from jobtape_archive.model.samples import Sample


class SamplesSummary(msgspec.Struct, kw_only=True, omit_defaults=True):
    """Where a writer's samples are, and what they add up to."""

    batch_count: int = 0
    recent: list[Sample] = []  # those that are in no batch yet
    totals: list[Sample] = []  # each series, merged into one sample
    xids: list[Sample] = []  # the latest samples that have a GPU Xid error
    missing: list[str] = []  # the sources that it could not use, each with its remedy
