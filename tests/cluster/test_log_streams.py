"""Logs of real pods come back whole through broken streams and restarted recorders."""

import time

import pytest

from tests.support.cluster import pod
from tests.support.outside import Outside
from tests.support.processes import eventually
from tests.support.proxy import Proxy


@pytest.fixture
def proxy(tmp_path):
    with Proxy(tmp_path) as running:
        yield running


@pytest.fixture
def proxied(namespace, tmp_path, proxy):
    return Outside(namespace, tmp_path / "store", kubeconfig=proxy.kubeconfig)


def tell(namespace, name):
    namespace.kubectl("exec", name, "--", "touch", "/tmp/go")


def test_repeated_lines_are_all_kept_through_five_cuts_and_a_killed_recorder(
    namespace, proxied, proxy
):
    script = (
        'same=$(yes same | head -n 50); n=0; until [ -e /tmp/go ]; do n=$((n + 1)); echo "$same"; '
        "seq $((n * 50)) $((n * 50 + 49)); sleep 0.5; done"
    )
    namespace.apply(pod("repeats", script))
    with proxied.recording("repeats"):
        for _ in range(5):
            eventually(lambda: proxy.follows, pause=0.1)
            time.sleep(0.7)
            proxy.cut()
        eventually(lambda: proxied.has_lines("repeats"))
    with proxied.recording("repeats") as restarted:
        eventually(lambda: len(proxied.writers()) == 2)
        tell(namespace, "repeats")
        assert restarted.wait(60) == 0

    printed = namespace.kubectl("logs", "repeats")
    assert printed.count(b"same\n") >= 500
    assert proxied.raw("repeats") == printed
    assert proxied.is_whole("repeats")


@pytest.mark.takes(seconds=50)
def test_no_line_is_dropped_for_being_older_than_the_one_before(namespace, proxied, proxy):
    loop = 'for n in $(seq 20000); do echo "{0}$n"; [ $((n % 100)) = 0 ] && sleep 0.2; done'
    namespace.apply(pod("race", f"{loop.format('out')} & {loop.format('err')} >&2; wait"))
    with proxied.recording("race") as recorder:
        eventually(lambda: proxy.follows and proxied.has_lines("race"))
        proxy.cut()
        assert recorder.wait(200) == 0

    lines = proxied.raw("race").decode().splitlines()
    for name in ("out", "err"):
        assert [x for x in lines if name in x] == [f"{name}{n}" for n in range(1, 20001)]
    assert len(lines) == 40000
    assert proxied.is_whole("race")
