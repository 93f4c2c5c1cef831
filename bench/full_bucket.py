"""`ls` of 10,000 runs, and `why` and `ls RUN` of 1,000 pods, on MinIO; and a tenth of each."""

from bench.asking import ask, relayed_minio
from bench.table import Row
from jobtape_archive.store.client import open_store
from tests.support.long_runs import Objects, short_run, wide_run

RUNS, PODS = 10_000, 1000
FAILING = 5  # one run in so many
LIVE = UNINDEXED = 25


def measure():
    with relayed_minio() as relay:
        for share in (10, 1):
            yield from _wide(relay, PODS // share)
        for share in (10, 1):
            yield from _many(relay, RUNS // share)


def _wide(relay, pods):
    url = f"s3://runs/wide-{pods}"
    wide_run(objects := Objects(), pods)
    objects.write_to(open_store(url))
    commands = [("ls", "ml/wide", "-o", "json"), ("why", "ml/wide", "-o", "json")]
    before = [ask(relay, url, *words) for words in commands]
    ask(relay, url, "compact", delay=0)
    for words, earlier in zip(commands, before, strict=True):
        asked = ask(relay, url, *words, tries=3)
        assert asked.output == earlier.output
        figures = str(asked), f"before `compact`: {earlier}", "", "50 requests"
        yield Row(f"`{words[0]} RUN`, {pods:,} ended pods", *figures, asked.requests <= 50)


def _add(url, numbers, status=None):
    objects = Objects()
    for number in numbers:
        outcome = status or ("failed" if number % FAILING == 0 else "succeeded")
        facts = {"labels": {"team": f"team-{number % 7}"}, "node": f"node-{number % 64}", "gpus": 8}
        short_run(objects, f"run-{number}", outcome, created=number, **facts)
    objects.write_to(open_store(url))


def _many(relay, runs):
    url, indexed = f"s3://runs/many-{runs}", runs - LIVE - UNINDEXED
    _add(url, range(indexed))
    yield Row(f"`compact`, {indexed:,} runs, no delay", str(ask(relay, url, "compact", delay=0)))
    yield Row("The same again, with nothing new", str(ask(relay, url, "compact", delay=0)))
    _add(url, range(indexed, indexed + UNINDEXED))
    for flags in ((), ("-o", "json"), ("--status", "failed", "--limit", "20")):
        _add(url, range(runs - LIVE, runs), "running")  # their heartbeats
        asked = ask(relay, url, "ls", *flags, tries=3)
        rows = asked.output.count('"namespace"' if "json" in flags else "ml/run-")
        assert rows == (20 if "--limit" in flags else runs)
        work = f"`{' '.join(['ls', *flags])}`, {runs:,} runs, {LIVE} live and {UNINDEXED} unindexed"
        met = asked.requests <= 200 and asked.seconds <= 2
        yield Row(work, str(asked), target="200 requests, 2 s", met=met)
    yield Row(f"`stats`, {runs:,} runs", str(ask(relay, url, "stats")))
    _add(url, range(indexed, runs), "failed")
    yield Row(f"`ls`, {runs:,} runs, 50 of them failed and unindexed", str(ask(relay, url, "ls")))
