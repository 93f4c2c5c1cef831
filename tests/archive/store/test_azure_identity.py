"""Azure Workload ID, with one server on loopback as both the token service and the account."""

import json

import pytest
from aiohttp import web

from tests.support.certificates import PrivateCa
from tests.support.processes import jobtape
from tests.support.tls_front import TlsFront

STORED = b"ok      store: write"


@pytest.fixture
def check(tmp_path):
    """Runs `jobtape check` with the variables that Azure's webhook gives a pod."""
    authority = PrivateCa(tmp_path)
    writes = []

    async def azure(request):
        if request.path == "/made-up-tenant/oauth2/v2.0/token":
            form = await request.post()
            if (form["client_id"], form["client_assertion"]) != ("made-up-client", "federated"):
                refusal = {"error": "invalid_client", "error_description": "AADSTS700213: No match"}
                return web.json_response(refusal, status=401)
            token = {"access_token": "granted", "expires_in": 3600, "token_type": "Bearer"}
            return web.json_response(token)
        if request.method == "PUT" and request.headers.get("Authorization") == "Bearer granted":
            writes.append(await request.read())
            return web.Response(status=201)
        return web.Response(status=403)

    def run(url, env=None, token="federated"):
        (tmp_path / "token").write_text(token)
        given = {
            "AZURE_CLIENT_ID": "made-up-client",
            "AZURE_TENANT_ID": "made-up-tenant",
            "AZURE_FEDERATED_TOKEN_FILE": str(tmp_path / "token"),
            "AZURE_AUTHORITY_HOST": f"https://{front.address}/",
        }
        on_loopback = {
            "FSSPEC_ABFS": json.dumps({"account_host": f"{front.address}/team"}),
            "AZURE_POD_IDENTITY_AUTHORITY_HOST": f"https://{front.address}",  # for a fallback
        }
        env = authority.env | given | on_loopback | (env or {})
        return jobtape("check", "--store", url, env=env, check=False), writes

    with TlsFront(authority, None, azure) as front:
        yield run


@pytest.mark.parametrize(
    ("url", "env"),
    [
        ("az://runs", {"AZURE_STORAGE_ACCOUNT_NAME": "team"}),
        ("abfss://runs@team.dfs.core.windows.net/jobs", {}),
    ],
)
def test_the_accounts_name_is_all_that_it_needs_besides(check, url, env):
    checked, writes = check(url, env)

    assert checked.stdout.startswith(STORED)
    assert writes


def test_a_missing_account_is_named_with_both_remedies(check):
    checked, _ = check("az://runs")

    _, problem, _ = checked.stdout.decode().splitlines()
    assert "names no Azure storage account" in problem
    assert "abfss://CONTAINER@ACCOUNT" in problem
    assert "--store-env AZURE_STORAGE_ACCOUNT_NAME=" in problem
    assert checked.stderr == b""


def test_a_refused_token_gives_azures_reason_once(check):
    checked, writes = check("az://runs", {"AZURE_STORAGE_ACCOUNT_NAME": "team"}, token="other")

    _, problem, _ = checked.stdout.decode().splitlines()
    assert "got no valid credentials (WorkloadIdentityCredential: " in problem
    assert "AADSTS700213" in problem
    assert (checked.stderr, writes) == (b"", [])
