import pytest

from jobtape_archive.format.stalls import Frame, Process, Thread
from jobtape_reader.diagnosis.instruments.stack_groups import group_stacks
from jobtape_reader.query.stacks import PodStacks
from tests.support.pod_objects import api_pod, at, identify

TORCH = "/opt/venv/lib/python3.11/site-packages/torch"


def own(line, code, function="main"):
    return Frame(file="/app/train.py", line=line, function=function, code=code)


def library(file, function="call"):
    return Frame(file=f"{TORCH}/{file}", line=1, function=function)


BARRIER = [own(20, "sync()"), library("distributed/distributed_c10d.py", "barrier")]
ITEM = [own(30, "total += loss.item()")]
READ = [own(10, "batch = next(loader)"), library("utils/data/dataloader.py")]
SLEEP, OTHER = [own(5, "time.sleep(9)")], [own(6, "sock.recv(1)")]
SPIN = [[own(line, "pass", "wait")] for line in (7, 8)]


def process(pid, frames, rank=None, parent=0, **more):
    threads = [Thread(name="MainThread", frames=frames)]
    return Process(
        pid=pid,
        parent=parent,
        container="main",
        command="python",
        rank=rank,
        threads=threads,
        **more,
    )


def groups_of(*processes):
    return group_stacks([PodStacks(identify(api_pod()), at(0), list(processes))])


@pytest.mark.parametrize(
    ("stacks", "odd_ranks"),
    [
        ([BARRIER, READ, BARRIER], [1]),
        ([BARRIER, READ], [1]),
        ([ITEM, BARRIER, READ, BARRIER], [2]),
        ([BARRIER, READ, READ], [1, 2]),
        ([ITEM, ITEM, BARRIER], [2]),
        ([OTHER, OTHER, SLEEP], [2]),
        ([SPIN[0], SLEEP, SPIN[1]], [1]),
        ([SLEEP], [0]),
        ([BARRIER, BARRIER, BARRIER], []),
        ([SLEEP, OTHER], []),
    ],
)
def test_the_odd_one_out_comes_first_if_there_is_one(stacks, odd_ranks):
    groups = groups_of(*(process(rank + 1, each, rank) for rank, each in enumerate(stacks)))

    assert [each.rank for each in groups[0].processes if groups[0].odd] == odd_ranks
    assert not any(group.odd for group in groups[1:])


def test_launchers_and_data_loaders_are_never_the_odd_one():
    groups = groups_of(
        process(1, [library("distributed/run.py")], rank=0),
        process(2, BARRIER, rank=0, parent=1),
        process(3, BARRIER, rank=1, parent=1),
        process(4, [*READ, library("utils/data/_utils/worker.py")], rank=1, parent=3),
    )

    assert [(x.role, x.odd) for x in groups] == [
        ("worker", False),
        ("helper", False),
        ("launcher", False),
    ]


@pytest.mark.parametrize("pods_rank", [None, 0])
@pytest.mark.parametrize("function", ["join", "ProcessContext.join"])
def test_a_script_that_spawns_its_ranks_is_their_launcher(pods_rank, function):
    join = [own(40, "mp.spawn(main)"), library("multiprocessing/spawn.py", function)]

    odd, _, launcher = groups_of(
        process(1, join, pods_rank),
        process(2, BARRIER, pods_rank, 1),
        process(3, SLEEP, pods_rank, 1),
    )

    assert (odd.odd, odd.processes[0].pid, odd.processes[0].rank) == (True, 3, None)
    assert launcher.role == "launcher"


@pytest.mark.parametrize(
    ("stacks", "pid", "rank"), [((BARRIER, SLEEP), 2, 1), ((SLEEP, BARRIER), 1, None)]
)
def test_a_rank_that_starts_the_others_is_one_of_them(stacks, pid, rank):
    odd, other = groups_of(process(1, stacks[0]), process(2, stacks[1], parent=1, local_rank=1))

    assert (odd.odd, odd.processes[0].pid, odd.processes[0].rank) == (True, pid, rank)
    assert other.role == "worker"
