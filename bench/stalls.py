"""How many hangs are caught in time, and how many healthy runs get an alarm."""

import logging
import os
import statistics
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import chain

from bench.table import Row
from tests.support import rhythms

FIRST_SEED = int(os.environ.get("FIRST_SEED", "1000"))  # the tests use those from 0
SEEDS = range(FIRST_SEED, FIRST_SEED + 30)


def outcomes(pool, rhythm, hangs, seeds=SEEDS):
    return list(pool.map(partial(rhythms.play, rhythm, hangs=hangs), seeds))


def name_of(rhythm):
    return rhythm.__name__.replace("_", " ").capitalize()


def measure():
    logging.disable(logging.WARNING)
    with ProcessPoolExecutor(2) as pool:
        hung = {rhythm: outcomes(pool, rhythm, hangs=True) for rhythm in rhythms.JOBS}
        kinds = (*rhythms.JOBS, rhythms.idle_service)
        healthy = {rhythm: outcomes(pool, rhythm, hangs=False) for rhythm in kinds}
        beyond = outcomes(pool, rhythms.long_unannounced_evaluations, False, SEEDS[:10])
    for rhythm in kinds:
        caught = f"{sum(x.was_caught for x in hung[rhythm])} caught" if rhythm in hung else ""
        alarms = sum(bool(x.false_alarms) for x in healthy[rhythm])
        yield Row(f"{name_of(rhythm)}, of {len(SEEDS)} each", caught, f"{alarms} false alarms")
    hangs, runs = ([*chain(*each.values())] for each in (hung, healthy))
    delays = [x.delay for x in hangs if x.was_caught]
    share = len(delays) / len(hangs)
    result = f"{len(delays)} of {len(hangs)}, after a median of {statistics.median(delays):.0f} s"
    yield Row("Hangs caught in time", result, "", f"{share:.1%}", "95%", share >= 0.95)
    alarmed = sum(bool(x.false_alarms) for x in runs)
    result, share = f"{alarmed} of {len(runs)}", alarmed / len(runs)
    yield Row("Healthy runs with a false alarm", result, "", f"{share:.1%}", "1%", share <= 0.01)
    alarms = [x.false_alarms for x in beyond]
    result = f"{sum(map(bool, alarms))} of {len(beyond)}, with at most {max(alarms)} each"
    yield Row("The same, where a first evaluation is silent for 5 to 25 minutes", result)
