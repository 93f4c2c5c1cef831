"""Seeded schedules of kills, store faults and clock steps, over every shape of save."""

import logging
import os
import tempfile
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

from bench.table import Row
from jobtape_archive.store.errors import StoreError
from tests.support.schedules import run_schedule
from tests.support.shapes import SHAPES

SCHEDULES = 6000
IN_MEMORY = "/dev/shm" if os.path.isdir("/dev/shm") else None  # a store syncs every write


def measure():
    with ProcessPoolExecutor(2) as pool:
        counts = sum(pool.map(run_one, range(SCHEDULES), chunksize=10), Counter())
    wrong = counts.pop("wrong", 0)
    return [
        Row(
            f"{SCHEDULES:,} schedules over {len(SHAPES)} shapes",
            f"{wrong} torn or stale",
            ", ".join(f"{what}: {count:,}" for what, count in sorted(counts.items())),
            target="0",
            met=not wrong,
        )
    ]


def run_one(seed):
    logging.disable(logging.CRITICAL)
    with tempfile.TemporaryDirectory(dir=IN_MEMORY) as scratch:
        try:
            return run_schedule(seed, scratch)
        except (AssertionError, StoreError) as error:  # such as a published file that is missing
            print(f"seed {seed}: {error}")
            return Counter(wrong=1)
