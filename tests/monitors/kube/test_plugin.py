"""Credential plugins, which here are shell scripts beside the kubeconfig."""

import asyncio
import base64
import json
import os
import pty
import sys
from contextlib import asynccontextmanager
from datetime import timedelta
from subprocess import DEVNULL, PIPE

import psutil
import pytest

from jobtape_archive.common import clock
from jobtape_archive.errors import UsageError
from jobtape_monitors.kube import kubelet, plugin
from jobtape_monitors.kube.client import connect
from tests.support.clock import SteppedClock

SECRET = "made-up-secret"
VERSION = "client.authentication.k8s.io/v1"
COUNT_RUNS = 'echo >>"$HERE/runs"; RUNS=$(($(wc -l <"$HERE/runs")))'
ONE_REQUEST = """
import sys, uvloop
from jobtape_monitors.kube.client import connect
async def main():
    async with connect(sys.argv[1]) as kube:
        await kube.get("/x")
uvloop.run(main())
"""


def prints(version=VERSION, **status):
    """Return a script that prints an ExecCredential. The shell expands variables in it."""
    reply = json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": status})
    return f"cat <<END\n{reply}\nEND"


def with_plugin(api, *script, **fields):
    program = api.folder / "bin/login"
    program.parent.mkdir(exist_ok=True)
    program.write_text("\n".join(["#!/bin/sh", f"HERE='{api.folder}'", *script, ""]))
    program.chmod(0o755)
    return api.kubeconfig({"exec": {"apiVersion": VERSION, "command": str(program), **fields}})


def certificate_of(api, name):
    files = {"clientCertificateData": f"{name}.crt", "clientKeyData": f"{name}.key"}
    return {field: (api.folder / file).read_text() for field, file in files.items()}


async def until_exists(file):
    while not file.exists():
        await asyncio.sleep(0.01)


@asynccontextmanager
async def in_a_process(kubeconfig, stdin):
    """Make one request from a process of its own, on the loop that the commands use."""
    command = (sys.executable, "-c", ONE_REQUEST, kubeconfig)
    process = await asyncio.create_subprocess_exec(*command, stdin=stdin, stderr=PIPE)
    try:
        async with asyncio.timeout(60):
            yield process
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()


@pytest.fixture
def terminal():
    keyboard, device = pty.openpty()
    yield keyboard, device
    os.close(keyboard)
    os.close(device)


@pytest.mark.parametrize("command", ["./bin/login", "bin/login"])
async def test_a_relative_command_starts_from_the_kubeconfigs_folder(api, command):
    api.replies.append({})
    variables = [{"name": "WHO", "value": "jane"}, {"name": "HOME", "value": ""}]
    fields = {"command": command, "args": ["a b"], "env": variables}

    async with connect(with_plugin(api, prints(token="$WHO$HOME-${#1}"), **fields)) as kube:
        await kube.get("/x")

    assert api.tokens == ["jane-3"]


@pytest.mark.parametrize("is_wanted", [True, False])
async def test_a_plugin_is_told_of_the_cluster_if_it_asks(tls_api, is_wanted):
    extension = {
        "name": "client.authentication.k8s.io/exec",
        "extension": {"audience": "ml", "x": ""},
    }
    fields = {"tls-server-name": "kube.invalid", "proxy-url": "http://127.0.0.1:1"}
    tls_api.cluster |= fields | {"extensions": [{"name": "other", "extension": {}}, extension]}
    script = 'printenv KUBERNETES_EXEC_INFO >"$HERE/info"', prints(token=SECRET)
    options = {"provideClusterInfo": is_wanted, "interactiveMode": "Never", "env": None}

    async with connect(with_plugin(tls_api, *script, **options)):
        info = json.loads((tls_api.folder / "info").read_text())

    authority = base64.b64encode((tls_api.folder / "server.crt").read_bytes()).decode()
    fields |= {"server": tls_api.url, "certificate-authority-data": authority}
    cluster = {"cluster": fields | {"config": extension["extension"]}} if is_wanted else {}
    spec = {"interactive": False, **cluster}
    assert info == {"apiVersion": VERSION, "kind": "ExecCredential", "spec": spec}


@pytest.mark.parametrize("mode", ["IfAvailable", "Always"])
async def test_a_prompt_is_shown_at_once_and_answered_from_the_terminal(api, terminal, mode):
    api.replies.append({})
    check = """case $KUBERNETES_EXEC_INFO in *'"interactive":true'*) ;; *) exit 1; esac"""
    script = check, "printf 'Code: ' >&2; read CODE", prints(token="$CODE")

    async with in_a_process(
        with_plugin(api, *script, interactiveMode=mode), terminal[1]
    ) as process:
        assert await process.stderr.readexactly(6) == b"Code: "
        os.write(terminal[0], b"123456\n")
        assert await process.wait() == 0

    assert api.tokens == ["123456"]


async def test_a_plugin_that_is_never_interactive_does_not_get_the_terminal(api, terminal):
    api.replies.append({})
    script = "test -t 0 && exit 1", prints(token=SECRET)

    async with in_a_process(
        with_plugin(api, *script, interactiveMode="Never"), terminal[1]
    ) as process:
        assert await process.wait() == 0


async def test_a_plugin_does_not_eat_what_is_piped_into_jobtape(api):
    api.replies.append({})

    async with in_a_process(with_plugin(api, prints(token="read:$(cat)")), PIPE) as process:
        await process.communicate(b"manifest")

    assert api.tokens == ["read:"]


async def test_a_plugin_that_needs_a_terminal_is_refused_without_one(api):
    config = with_plugin(api, prints(token=SECRET), interactiveMode="Always")

    async with in_a_process(config, DEVNULL) as process:
        assert b"stdin is not a terminal" in (await process.communicate())[1]


async def test_all_of_a_talkative_plugins_stderr_reaches_the_user(api, capfd):
    config = with_plugin(api, "yes | head -c 2000000 >&2", prints(token=SECRET))

    async with asyncio.timeout(60), connect(config):
        assert capfd.readouterr().err.count("y\n") == 1_000_000


@pytest.mark.parametrize(
    ("lifetime", "tokens"), [(None, "1111"), (30, "1122"), (200, "1111"), (-5, "1112")]
)
async def test_a_plugin_runs_again_only_when_its_credentials_have_expired(api, lifetime, tokens):
    expiry = lifetime and (clock.now() + timedelta(seconds=lifetime)).isoformat()
    status = {"expirationTimestamp": expiry} if expiry else {}
    first, rest = prints(token="1", **status), prints(token="$RUNS")
    config = with_plugin(api, COUNT_RUNS, "if [ $RUNS = 1 ]; then", first, "else", rest, "fi")
    api.replies += [{}] * 4

    with clock.use(stepped := SteppedClock()):
        async with connect(config) as kube:
            for seconds in (0, 0, 31, 70):
                stepped.pass_time(seconds)
                await kube.get("/x")

    assert "".join(api.tokens) == tokens


async def test_a_plugins_certificate_is_used_beside_its_token_and_renewed(tls_api, monkeypatch):
    monkeypatch.setattr(kubelet, "PORT", tls_api.port)
    tls_api.replies += [(401, "expired"), {}, {}]
    config = with_plugin(tls_api, prints(token="a", **certificate_of(tls_api, "alice")))

    async with connect(config) as kube:
        kubelets = kube.kubelets(insecure=True)
        with_plugin(tls_api, prints(token="b", **certificate_of(tls_api, "bob")))
        await kube.get("/x")
        await kubelets.summary("127.0.0.1", with_disks=False)

    assert (tls_api.tokens, tls_api.certificates) == (["a", "b", "b"], ["alice", "bob", "bob"])


async def test_a_login_outlasts_the_request_that_began_it_and_serves_the_others(api):
    wait = 'touch "$HERE/asks"; until [ -e "$HERE/answered" ]; do sleep 0.01; done'
    config = with_plugin(
        api, COUNT_RUNS, f"if [ $RUNS != 1 ]; then {wait}; fi", prints(token="$RUNS")
    )
    api.replies += [(401, "stale"), (401, "stale"), {}]

    async with asyncio.timeout(60), connect(config) as kube:
        impatient = asyncio.create_task(kube.open("/log"))
        await until_exists(api.folder / "asks")
        impatient.cancel()
        other = asyncio.create_task(kube.get("/x"))
        while len(api.requests) < 2:
            await asyncio.sleep(0.01)
        (api.folder / "answered").touch()
        await other

    assert api.tokens == ["1", "1", "2"]


async def test_a_plugin_that_still_runs_ends_with_the_client(api):
    hang = 'echo $$ >"$HERE/new"; mv "$HERE/new" "$HERE/pid"; exec sleep 60'
    config = with_plugin(api, COUNT_RUNS, f"if [ $RUNS != 1 ]; then {hang}; fi", prints(token="a"))
    api.replies.append((401, "stale"))

    async with connect(config) as kube:
        request = asyncio.create_task(kube.get("/x"))
        await until_exists(api.folder / "pid")
        process = psutil.Process(int((api.folder / "pid").read_text()))
        request.cancel()

    for _ in range(1000):
        await asyncio.sleep(0.01 * process.is_running())
    assert not process.is_running()


async def test_a_plugin_that_hangs_unattended_is_given_up(api, monkeypatch):
    monkeypatch.setattr(plugin, "UNATTENDED_SECONDS", 0.1)

    with pytest.raises(UsageError, match="bin/login did not finish"):
        async with connect(with_plugin(api, "exec sleep 60", interactiveMode="Never")):
            pass


@pytest.mark.parametrize(
    ("script", "fields", "message"),
    [
        ("", {"command": "no-such-plugin"}, "no-such-plugin was not found. Install it"),
        (
            "",
            {"command": "./no", "installHint": "Run:\n  brew\x07 install\n"},
            "Run: brew install$",
        ),
        ("", {"command": "./kubeconfig"}, "cannot be started: Permission denied"),
        ("", {"interactiveMode": "Sometimes"}, "'Sometimes' at `exec.interactiveMode`"),
        (f"echo {SECRET}; exit 3", {}, "exited with code 3"),
        (f"echo {SECRET}", {}, "did not print an ExecCredential"),
        (f"exec yes {SECRET}", {}, "printed more than 1 MiB"),
        (prints(token=SECRET, expirationTimestamp="soon"), {}, "expirationTimestamp"),
        (prints("v0", token=SECRET), {}, "answered with apiVersion 'v0'"),
        (prints(token=""), {}, "neither a token nor a client certificate"),
        (prints(clientKeyData=SECRET), {}, "or a key without its certificate"),
    ],
)
async def test_a_plugin_that_fails_gets_one_message_without_its_output(
    api, script, fields, message
):
    with pytest.raises(UsageError, match=message) as caught:
        async with connect(with_plugin(api, script, **fields)):
            pass
    assert SECRET not in str(caught.value)
