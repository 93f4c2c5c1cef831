"""Who gets the collector's credentials. The real kubelet's stats are read in tests/cluster."""

import json
import ssl
import subprocess
from types import SimpleNamespace

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer

from jobtape_monitors.kube import kubelet
from jobtape_monitors.kube.client import connect
from jobtape_monitors.kube.errors import KubeError
from tests.support.scripted_api import kubeconfig


@pytest.fixture
async def node(tmp_path, monkeypatch):
    """A kubelet that wants a token. Its certificate is `own.crt`, and `other.crt` is not its."""
    made, app = SimpleNamespace(tokens=[]), web.Application()
    for name in ("own", "other"):
        command = (
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=n "
        )
        command += f"-addext subjectAltName=IP:127.0.0.1 -keyout {name}.key -out {name}.crt"
        subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)

    async def answer(request):
        made.tokens.append(token := request.headers.get("Authorization"))
        return web.json_response({"pods": []}, status=200 if token else 401)

    async def summary(authority, *, insecure=False):
        config = kubeconfig("https://127.0.0.1:1", {"token": "made-up"})
        config["clusters"][0]["cluster"]["certificate-authority"] = str(tmp_path / authority)
        (tmp_path / "kubeconfig").write_text(json.dumps(config))
        async with connect(tmp_path / "kubeconfig") as kube:
            return await kube.kubelets(insecure=insecure).summary("127.0.0.1", with_disks=False)

    app.router.add_get("/stats/summary", answer)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    tls.load_cert_chain(tmp_path / "own.crt", tmp_path / "own.key")
    await (server := TestServer(app)).start_server(ssl=tls)
    monkeypatch.setattr(kubelet, "PORT", server.port)
    made.summary = summary
    yield made
    await server.close()


@pytest.mark.parametrize(("authority", "insecure"), [("own.crt", False), ("other.crt", True)])
async def test_a_kubelet_that_is_trusted_gets_the_token(node, authority, insecure):
    assert await node.summary(authority, insecure=insecure) == {"pods": []}
    assert node.tokens == ["Bearer made-up"]


async def test_one_that_cannot_prove_who_it_is_never_does(node):
    with pytest.raises(KubeError, match="--kubelet-insecure-tls"):
        await node.summary("other.crt")

    assert node.tokens == [None]
