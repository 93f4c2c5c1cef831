import json
import subprocess
import sys

import pytest
import yaml

from jobtape_archive.common import clock
from jobtape_archive.errors import UsageError
from jobtape_monitors.kube import access
from jobtape_monitors.kube.client import connect
from jobtape_monitors.kube.errors import UnauthorizedError
from tests.support.clock import SteppedClock
from tests.support.scripted_api import kubeconfig

SECRET = "made-up-secret"
GOOD = yaml.safe_dump(kubeconfig("http://127.0.0.1:1", {"token": SECRET}, namespace="ml"))


def later(seconds):
    """Set the clock ahead. Not so the loop's, whose timeouts would cut off a real plugin."""
    (ahead := SteppedClock()).pass_time(seconds)
    return clock.use(ahead)


def test_the_loaders_come_without_the_generated_code_and_leave_the_package_importable():
    script = """
import sys
opened = []
sys.addaudithook(lambda event, args: event == "open" and opened.append(str(args[0])))
import jobtape_monitors.kube.client
assert not [path for path in opened if "kubernetes_asyncio/client" in path], opened
assert not [name for name in sys.modules if name.startswith("kubernetes_asyncio")]
assert "jobtape_monitors.kube.entries" not in sys.modules, "a sidecar has no kubeconfig"
import kubernetes_asyncio
assert kubernetes_asyncio.config.kube_config.ApiClient is kubernetes_asyncio.client.ApiClient
assert kubernetes_asyncio.client.V1Pod
"""
    subprocess.run([sys.executable, "-c", script], check=True)


async def test_a_token_file_is_read_again_when_its_token_is_refused(api, tmp_path):
    (tmp_path / "token").write_text("old\n")
    api.replies += [(401, "Unauthorized"), {"ok": 1}]

    async with connect(api.kubeconfig({"tokenFile": "token"})) as kube:
        (tmp_path / "token").write_text("new\n")
        assert await kube.get("/x") == {"ok": 1}
    assert api.tokens == ["old", "new"]


async def test_a_token_file_is_read_again_from_time_to_time(api, tmp_path):
    (tmp_path / "token").write_text("old")
    api.replies += [{}, {}]

    async with connect(api.kubeconfig({"tokenFile": "token"})) as kube:
        (tmp_path / "token").write_text("new")
        with later(61):
            await kube.get("/x")
        (tmp_path / "token").unlink()
        with later(200):
            await kube.get("/x")
    assert api.tokens == ["new", "new"]


async def test_when_no_token_works_the_error_says_so(api, kube):
    api.replies += [(401, "Unauthorized")] * 2

    with pytest.raises(UnauthorizedError, match="does not accept the credentials"):
        await kube.get("/x")


@pytest.mark.parametrize(("expires", "tokens"), [("2999", 2), ("2001", 3)])
async def test_a_plugin_runs_again_when_its_token_expires_or_is_refused(
    api, tmp_path, expires, tokens
):
    version = "client.authentication.k8s.io/v1"
    status = {"token": "%d", "expirationTimestamp": f"{expires}-01-01T00:00:00Z"}
    reply = json.dumps({"apiVersion": version, "kind": "ExecCredential", "status": status})
    script = f"echo >>{tmp_path}/runs; printf '{reply}' $(wc -l <{tmp_path}/runs)"
    plugin = {"apiVersion": version, "command": "sh", "args": ["-c", script]}
    api.replies += [{}, (401, "Unauthorized"), {}]

    async with connect(api.kubeconfig({"exec": plugin})) as kube:
        await kube.get("/x")
        with later(61):
            await kube.get("/x")
    assert len(set(api.tokens)) == tokens
    assert api.tokens[1] != api.tokens[2]


async def test_a_pod_uses_its_service_account(tmp_path, monkeypatch):
    subprocess.run(
        "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=ca -keyout key -out ca.crt",
        shell=True,
        cwd=tmp_path,
        check=True,
        capture_output=True,
    )
    (tmp_path / "token").write_text("of-the-pod")
    (tmp_path / "namespace").write_text("ml")
    monkeypatch.setattr(access.incluster_config, "SERVICE_TOKEN_FILENAME", f"{tmp_path}/token")
    monkeypatch.setattr(access.incluster_config, "SERVICE_CERT_FILENAME", f"{tmp_path}/ca.crt")
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "::1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", "1")
    monkeypatch.setenv("HTTPS_PROXY", "http://127.0.0.1:1")
    found = access.Access(None, None)

    await found.load()

    assert found.headers == [("Authorization", "Bearer of-the-pod")]
    assert (found.settings.host, found.settings.namespace) == ("https://[::1]:1", "ml")
    assert found.settings.proxy is None


async def test_of_several_files_the_first_chooses_the_context(tmp_path, monkeypatch):
    (tmp_path / "empty").touch()
    (tmp_path / "first").write_text("current-context: test")
    (tmp_path / "second").write_text(GOOD.replace("current-context: test", "current-context: no"))
    names = ["missing", "empty", "first", "second"]
    monkeypatch.setenv("KUBECONFIG", ":".join(str(tmp_path / name) for name in names))

    async with connect() as kube:
        assert kube.namespace == "ml"


@pytest.mark.parametrize(
    "saved",
    [
        GOOD.replace("\n", "\r\n").encode("utf-8-sig"),
        GOOD.encode("utf-16"),
        f"# mine\n---\n---\n{GOOD}---\n".encode(),
    ],
    ids=["windows", "powershell", "empty-documents"],
)
async def test_a_kubeconfig_is_read_however_it_was_saved(tmp_path, saved):
    (tmp_path / "config").write_bytes(saved)

    async with connect(tmp_path / "config") as kube:
        assert kube.namespace == "ml"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "No such file"),
        ("", "No cluster is configured"),
        ("just words", "not a mapping"),
        ("\0", "not YAML"),
        ("clusters: 3", "`clusters` is not a list"),
        (GOOD.replace(SECRET, f"[{SECRET}"), "line .* is not valid YAML"),
        (GOOD.replace("current-context: test", ""), "no current context"),
        (GOOD.replace("current-context: test", "current-context: x"), "no context 'x'.*: test"),
        (GOOD.replace("cluster: test", "cluster: other"), "name other"),
        (GOOD.replace("  user:\n", "  resu:\n"), "Expected key user in users/test"),
        (GOOD.replace("http://127.0.0.1:1", "[1]"), "expected `str`, got `array` at `server`"),
        (GOOD.replace("- context:\n", "- context: 3\n  x:\n"), "an entry is malformed"),
        (GOOD.replace("http:", "ftp:"), "not a URL"),
        (GOOD.replace("token:", "exec: {apiVersion: v1, command: 'false'}\n    x:"), "with code 1"),
    ],
)
async def test_a_broken_kubeconfig_gets_one_message_without_its_token(tmp_path, text, message):
    if text is not None:
        (tmp_path / "config").write_text(text)

    with pytest.raises(UsageError, match=message) as caught:
        await access.Access(tmp_path / "config", None).load()
    assert SECRET not in str(caught.value)
