import os
import shutil
import ssl
import subprocess

import pytest

from tests.support.scripted_api import api, kube, serving

__all__ = ["api", "kube"]


@pytest.fixture(autouse=True)
def _no_proxy_of_this_machine(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture(scope="session")
def certificates(tmp_path_factory):
    """A folder with NAME.crt and NAME.key for `server`, `alice` and `bob`. Each signs its own."""
    folder = tmp_path_factory.mktemp("certificates")
    for name in ("server", "alice", "bob"):
        command = (
            f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN={name}"
            " -addext subjectAltName=IP:127.0.0.1,DNS:kube.invalid"
            f" -keyout {name}.key -out {name}.crt"
        )
        subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture
def server_tls(certificates):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificates / "server.crt", certificates / "server.key")
    tls.verify_mode = ssl.CERT_OPTIONAL
    for name in ("alice", "bob"):
        tls.load_verify_locations(certificates / f"{name}.crt")
    return tls


@pytest.fixture
async def tls_api(tmp_path, certificates, server_tls):
    """Like `api`, over TLS, with the certificates beside its kubeconfig."""
    shutil.copytree(certificates, tmp_path, dirs_exist_ok=True)
    async with serving(tmp_path, server_tls) as scripted:
        scripted.cluster["certificate-authority"] = "server.crt"
        yield scripted
