"""Questions about one pod-week on MinIO, beside a tenth of it and beside one hour."""

from bench.asking import ask, relayed_minio
from bench.table import Row
from jobtape_archive.format import layout
from jobtape_archive.format.documents import decode, encode
from jobtape_archive.format.writers import Writer
from jobtape_archive.store.client import open_store
from tests.support.long_runs import LAST_WORDS, Objects, add_samples, line, long_pod
from tests.support.records import NOON, stamped
from tests.support.runs import RecordedPod

URL = "s3://runs"
HOURS = {"hour": 1, "tenth": 16.8, "week": 168}
LINES_IN_A_SEGMENT = 10
BOUND = 1.5
FILES = (1000, 10_000)


def measure():
    with relayed_minio() as relay:
        yield from _week(relay)
        yield from _many_files(relay)


def _week(relay):
    store, writers = open_store(URL), {}
    for name, hours in HOURS.items():
        objects = Objects()
        pod = long_pod(objects, hours, lines=LINES_IN_A_SEGMENT, namespace=name)
        add_samples(objects, pod, hours)
        objects.write_to(store)
        key = layout.writer_key(pod.info.folder, "test")
        writers[key] = objects[key]
    yield from _the_end(relay, "as format 1 stored it")
    _as_if_running(writers).write_to(store)
    yield from _beside_an_hour(relay, "A round of `logs -f`", "follow")
    Objects(writers).write_to(store)
    for name in HOURS:
        packed = ask(relay, URL, "compact", "-n", name, delay=0)
        yield Row(f"`compact`, one {name}, no delay", str(packed))
    yield from _the_end(relay, "packed")
    for name in ("tenth", "week"):
        yield from _all_of_it(relay, name)


def _as_if_running(writers):
    running = Objects()
    for key, data in writers.items():
        writer = decode(key, data, Writer)
        writer.closed, writer.interval, writer.state.status = False, 3600, "running"
        running[key] = encode(writer)
    return running


def _the_end(relay, how):
    yield from _beside_an_hour(relay, f"`logs --tail 20`, {how}", "logs", "--tail", "20")
    yield from _beside_an_hour(relay, f"`why`, {how}", "why")


def _beside_an_hour(relay, work, command, *flags):
    asked = {name: ask(relay, URL, command, f"{name}/train", *flags, tries=3) for name in HOURS}
    assert command == "follow" or all(LAST_WORDS.decode() in x.output for x in asked.values())
    for name in ("tenth", "week"):
        ratios = [a / b for a, b in zip(asked[name][:3], asked["hour"][:3], strict=True)]
        figures = str(asked[name]), f"an hour: {asked['hour']}"
        shown = ", ".join(f"{ratio:.2f}" for ratio in ratios)
        yield Row(f"{work}, one {name}", *figures, shown, str(BOUND), max(ratios) <= BOUND)


def _all_of_it(relay, name):
    run = f"{name}/train"
    samples = ask(relay, URL, "samples", run, tries=3)
    work = f"{int(samples.output):,} samples, one {name}, packed"
    yield Row(work, str(samples), target="1 s", met=samples.seconds <= 1)
    for words, expected in (
        (("logs", run, "--grep", "Error"), LAST_WORDS.decode()),
        (("verify", run), "is whole"),
        (("prune", "-n", name, "--older-than", "0s", "--yes"), run),
    ):
        asked = ask(relay, URL, *words)
        assert expected in asked.output
        work = f"`{words[0]}{' --grep' * (words[0] == 'logs')}`, one {name}, packed"
        yield Row(work, str(asked), target="1,000 requests", met=asked.requests <= 1000)


def _many_files(relay):
    """Each rotation leaves a seam, as it does through the API."""
    for kind in ("rotations", "restarts"):
        asked = []
        for count in FILES:
            objects = Objects()
            pod = RecordedPod(objects, namespace=kind, run=f"of-{count}")
            log = pod.log()
            for number in range(count):
                if number and kind == "rotations":
                    log.seam()
                elif number:
                    log.end()
                    log = pod.log(instance=number)
                log.add(stamped([line(number)], NOON + 60 * number))
            log.end()
            pod.save()
            objects.write_to(open_store(URL))
            asked.append(ask(relay, URL, "logs", f"{kind}/of-{count}", "-o", "raw", delay=0))
            assert asked[-1].output.count("\n") == count
        tenth, full = asked
        ratio = full.seconds / tenth.seconds
        figures = str(full), f"a tenth: {tenth}", f"{ratio:.1f}", "11"
        yield Row(f"`logs`, {FILES[1]:,} {kind}, no delay", *figures, ratio <= 11)
