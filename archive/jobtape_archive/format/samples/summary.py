"""What a writer's file says of its samples."""

import msgspec

from jobtape_archive.model.samples import Sample


class SamplesSummary(msgspec.Struct, kw_only=True, omit_defaults=True):
    """Where a writer's samples are, and what they add up to."""

    batch_count: int = 0
    recent: list[Sample] = []  # those that are in no batch yet
    totals: list[Sample] = []  # each series, merged into one sample
    xids: list[Sample] = []  # the latest that have one
    missing: list[str] = []  # the sources that it could not use, each with its remedy
