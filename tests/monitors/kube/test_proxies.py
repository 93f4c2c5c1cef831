import asyncio
import base64
import json
from contextlib import asynccontextmanager, closing, suppress

import pytest

from jobtape_archive.errors import UsageError
from jobtape_monitors.kube.access import Access
from jobtape_monitors.kube.client import connect
from jobtape_monitors.kube.errors import KubeError
from tests.support.scripted_api import kubeconfig

SECRET = "made-up-secret"
PROXY = "http://127.0.0.1:1"


@asynccontextmanager
async def tunnel_to(api, tls=None, status="200 OK"):
    """Yield a proxy's address, and the requests that it gets. Every tunnel leads to `api`."""
    heads = []

    async def copy(reader, writer):
        with suppress(OSError), closing(writer):
            while data := await reader.read(1 << 16):
                writer.write(data)

    async def serve(from_client, client):
        heads.append((await from_client.readuntil(b"\r\n\r\n")).decode())
        client.write(f"HTTP/1.1 {status}\r\n\r\n".encode())
        from_server, server = await asyncio.open_connection("127.0.0.1", api.port)
        await asyncio.gather(copy(from_client, server), copy(from_server, client))

    api.url = "https://kube.invalid"
    with closing(await asyncio.start_server(serve, "127.0.0.1", 0, ssl=tls)) as proxy:
        yield f"jane:{SECRET}@127.0.0.1:{proxy.sockets[0].getsockname()[1]}", heads


async def chosen_proxy(folder, server, cluster=None):
    (folder / "config").write_text(json.dumps(kubeconfig(server, {}, cluster)))
    await (access := Access(folder / "config", None)).load()
    return access.settings.proxy


@pytest.mark.parametrize("source", ["http", "https", "environment"])
async def test_requests_go_through_the_proxy(tls_api, server_tls, monkeypatch, source):
    tls_api.replies.append({"ok": 1})

    async with tunnel_to(tls_api, server_tls if source == "https" else None) as (address, heads):
        if source == "environment":
            monkeypatch.setenv("HTTPS_PROXY", address)
        else:
            tls_api.cluster["proxy-url"] = f"{source}://{address}"
        async with connect(tls_api.kubeconfig({"token": "for-the-server"})) as kube:
            assert await kube.get("/x") == {"ok": 1}

    assert heads[0].startswith("CONNECT kube.invalid:443 ")
    assert base64.b64encode(f"jane:{SECRET}".encode()).decode() in heads[0]
    assert "for-the-server" not in heads[0]


async def test_a_proxy_that_refuses_is_named_without_its_password(tls_api):
    async with tunnel_to(tls_api, status="407 Who are you") as (address, _):
        tls_api.cluster["proxy-url"] = f"http://{address}"
        async with connect(tls_api.kubeconfig({}), max_retries=1) as kube:
            with pytest.raises(KubeError, match=r"proxy http://127.*answered 407") as caught:
                await kube.get("/x")

    assert SECRET not in str(caught.value)


@pytest.mark.parametrize("source", ["proxy-url", "HTTPS_PROXY", "https_proxy"])
@pytest.mark.parametrize(
    ("scheme", "message"),
    [("socks5", "SOCKS proxy in"), ("socks5h", "SOCKS proxy in"), ("ftp", "the proxy in")],
)
async def test_a_proxy_of_another_kind_is_refused(tmp_path, monkeypatch, source, scheme, message):
    proxy = f"{scheme}://jane:{SECRET}@127.0.0.1:1"
    if source != "proxy-url":
        monkeypatch.setenv(source, proxy)
    cluster = {"proxy-url": proxy if source == "proxy-url" else ""}

    with pytest.raises(UsageError, match=f"{message} .*{source}") as caught:
        await chosen_proxy(tmp_path, "https://kube.invalid", cluster)
    assert SECRET not in str(caught.value)


@pytest.mark.parametrize(
    ("server", "exceptions", "expected"),
    [
        ("192.0.2.7", "a.invalid, 192.0.2.0/24", None),
        ("192.0.2.7", "198.51.100.0/24", PROXY),
        ("[2001:db8::7]:6443", "2001:db8::/32", None),
        ("api.kube.invalid:6443", "kube.invalid:6443", None),
        ("api.kube.invalid:6443", "kube.invalid:443", PROXY),
        ("api.kube.invalid", "*.KUBE.invalid", None),
        ("kube.invalid", ".kube.invalid", PROXY),
        ("minikube.invalid", "kube.invalid", PROXY),
        ("kube.invalid", "a.invalid,*", None),
        ("127.0.0.2", "", None),
    ],
)
async def test_no_proxy_is_read_as_kubectl_does(
    tmp_path, monkeypatch, server, exceptions, expected
):
    monkeypatch.setenv("HTTPS_PROXY", PROXY)
    monkeypatch.setenv("https_proxy", "http://127.0.0.1:2")
    monkeypatch.setenv("NO_PROXY", exceptions)

    assert await chosen_proxy(tmp_path, f"https://{server}") == expected
