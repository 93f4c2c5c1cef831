"""Requests go as the user whom kubectl would choose, or do not go."""

import base64
import json
import shutil
from contextlib import aclosing

import pytest

from jobtape_archive.common import clock
from jobtape_archive.errors import UsageError
from jobtape_monitors.kube import kubelet
from jobtape_monitors.kube.access import Access
from jobtape_monitors.kube.client import Request, connect
from jobtape_monitors.kube.errors import KubeError
from jobtape_monitors.kube.log_reply import open_log
from tests.support.clock import SteppedClock
from tests.support.scripted_api import kubeconfig

SECRET = "made-up-secret"
AS_JANE = {"token": SECRET, "as": "jane"}
ALICE = {"client-certificate": "alice.crt", "client-key": "alice.key"}
FAILING_PLUGIN = {"apiVersion": "client.authentication.k8s.io/v1", "command": "false"}


def impersonation(request):
    return [pair for pair in request.headers.items() if pair[0].startswith("Impersonate-")]


def oidc(expires):
    claims = base64.urlsafe_b64encode(json.dumps({"sub": "???>", "exp": expires}).encode())
    token = f"head.{claims.decode().rstrip('=')}.{SECRET}"
    return {"name": "oidc", "config": {"id-token": token, "refresh-token": SECRET}}


async def one_request(api, user):
    api.replies.append({})
    async with connect(api.kubeconfig(user)) as kube:
        await kube.get("/x")
    return api.requests[-1]


async def test_every_kind_of_request_impersonates(api):
    user = AS_JANE | {"as-uid": "7", "as-groups": ["ml", "équipe"]}
    user["as-user-extra"] = {"acme.com/pro%ject": ["a", "b"]}
    api.replies += [
        (401, "stale"),
        {},
        {"items": []},
        [("ADDED", {"metadata": {"name": "a", "uid": "a"}})],
        [],
    ]

    async with connect(api.kubeconfig(user)) as kube:
        await kube.call(Request("POST", "/jobs", {}, {}), is_repeatable=False)
        async with aclosing(kube.watch("/pods")) as changes:
            assert [(await anext(changes))[0] for _ in range(2)] == ["SYNCED", "ADDED"]
        (await open_log(kube, "ml", "train")).close()

    expected = [
        ("Impersonate-User", "jane"),
        ("Impersonate-Uid", "7"),
        ("Impersonate-Group", "ml"),
        ("Impersonate-Group", "équipe"),
        ("Impersonate-Extra-acme.com%2Fpro%25ject", "a"),
        ("Impersonate-Extra-acme.com%2Fpro%25ject", "b"),
    ]
    assert [impersonation(request) for request in api.requests] == [expected] * 5


async def test_a_kubelet_is_asked_only_if_the_impersonated_user_may(tls_api, monkeypatch):
    monkeypatch.setattr(kubelet, "PORT", tls_api.port)
    tls_api.replies += [{"status": {"allowed": False}}, {"status": {"allowed": True}}, {}, {}]

    async with connect(tls_api.kubeconfig(AS_JANE)) as kube:
        kubelets = kube.kubelets(insecure=False)
        with pytest.raises(KubeError, match=r"the impersonated user .* may not read them"):
            await kubelets.summary("127.0.0.1", with_disks=False)
        for _ in range(2):
            await kubelets.summary("127.0.0.1", with_disks=False)

    asked = [request.path.rpartition("/")[2] for request in tls_api.requests]
    assert asked == ["selfsubjectaccessreviews"] * 2 + ["summary"] * 2
    assert [impersonation(each) for each in tls_api.requests] == [
        [("Impersonate-User", "jane")]
    ] * 4


@pytest.mark.parametrize(
    ("user", "authorization", "certificate"),
    [
        ({"token": "old", "tokenFile": "token"}, "Bearer rotated", None),
        ({"token": "old", "tokenFile": "missing"}, "Bearer old", None),
        ({"token": "", "tokenFile": "token", "exec": None}, "Bearer rotated", None),
        ({"token": "own", "exec": FAILING_PLUGIN}, "Bearer own", None),
        ({"token": "own", "auth-provider": oidc(1)}, "Bearer own", None),
        (
            {"username": "jane", "password": "pw", "exec": FAILING_PLUGIN},
            "Basic amFuZTpwdw==",
            None,
        ),
        ({"username": "jane"}, "Basic amFuZTo=", None),
        (ALICE | {"exec": FAILING_PLUGIN}, None, "alice"),
        (ALICE | {"client-certificate-data": "", "token": "own"}, "Bearer own", "alice"),
        ({"auth-provider": oidc(2**33)}, f"Bearer {oidc(2**33)['config']['id-token']}", None),
        ({"auth-provider": {"name": "gcp", "config": {"access-token": "g"}}}, "Bearer g", None),
    ],
)
async def test_credentials_are_chosen_in_kubectls_order(tls_api, user, authorization, certificate):
    (tls_api.folder / "token").write_text("rotated\n")

    request = await one_request(tls_api, user)

    assert request.headers.get("Authorization") == authorization
    assert tls_api.certificates == [certificate]


@pytest.mark.parametrize("server", ["127.0.0.1:{}", "https://127.0.0.1:{}/?timeout=32s"])
async def test_a_server_without_a_scheme_or_with_a_query_gets_the_same_request(tls_api, server):
    tls_api.url = server.format(tls_api.port)

    request = await one_request(tls_api, ALICE)

    assert (request.path, tls_api.certificates) == ("/x", ["alice"])


async def test_a_client_certificate_that_is_renewed_in_place_is_used(tls_api):
    tls_api.replies += [{}, {}]

    async with connect(tls_api.kubeconfig(ALICE | {"token": SECRET})) as kube:
        await kube.get("/x")
        for kind in ("crt", "key"):
            shutil.copy(tls_api.folder / f"bob.{kind}", tls_api.folder / f"alice.{kind}")
        with clock.use(later := SteppedClock()):
            later.pass_time(61)
            await kube.get("/x")

    assert tls_api.certificates == ["alice", "bob"]


async def test_credentials_do_not_cross_a_network_in_the_clear(api):
    api.cluster["proxy-url"], api.url = api.url, "http://kube.invalid"

    request = await one_request(api, AS_JANE)

    assert "Authorization" not in request.headers
    assert impersonation(request) == [("Impersonate-User", "jane")]


async def test_a_context_that_is_switched_meanwhile_is_not_followed(api):
    config = kubeconfig(api.url, {"token": "renewed"}) | {"current-context": "admin"}
    config["users"].append({"name": "admin", "user": {"token": "admin"}})
    config["contexts"].append({"name": "admin", "context": {"cluster": "test", "user": "admin"}})
    api.replies += [(401, "stale"), {}]

    async with connect(file := api.kubeconfig({"token": "stale"})) as kube:
        file.write_text(json.dumps(config))
        await kube.get("/x")

    assert api.tokens == ["stale", "renewed"]


@pytest.mark.parametrize(("path", "user"), [("/other-cluster", AS_JANE), ("", {"token": SECRET})])
async def test_a_request_is_not_repeated_to_another_server_or_without_its_as(api, path, user):
    api.replies += [(401, "stale"), {}]

    async with connect(api.kubeconfig(AS_JANE)) as kube:
        api.url += path
        api.kubeconfig(user)
        with pytest.raises(KubeError, match="has changed since jobtape started"):
            await kube.get("/x")

    assert len(api.requests) == 1


def config_with(user=None, cluster=None, server="https://127.0.0.1:1", **sections):
    return kubeconfig(server, user or {"token": SECRET}, cluster) | sections


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (config_with({"token": SECRET, "as-groups": ["ml"]}), "but no `as`"),
        (config_with({"token": SECRET, "as-uid": "7"}), "but no `as`"),
        (config_with(AS_JANE | {"as-groups": "ml"}), "expected `array`, got `str` at `as-groups`"),
        (config_with(AS_JANE | {"as": "jane\nX: y"}), "line break"),
        (config_with(AS_JANE | {"as": " "}), "only spaces"),
        (config_with({"token": SECRET, "username": "jane"}), "both a token and a `username`"),
        (config_with({"tokenFile": "empty"}), "`tokenFile` .* is empty"),
        (config_with({"client-certificate": "empty"}), "no `client-key`"),
        (
            config_with(ALICE | {"client-key-data": SECRET}),
            "both `client-key` and `client-key-data`",
        ),
        (config_with({"client-certificate": "empty", "client-key": "empty"}), "not valid PEM"),
        (config_with({"auth-provider": {"name": "azure"}}), "`auth-provider` 'azure'"),
        (config_with({"auth-provider": oidc(1)}), "has expired. Run `kubectl get pods`"),
        (config_with({"auth-provider": oidc(1), "exec": FAILING_PLUGIN}), "both `exec` and"),
        (config_with(users=[]), "no user with the name test"),
        (config_with(users=[{"name": "test", "user": {"token": SECRET}}] * 2), "2 entries"),
        (
            config_with(server=f"https://jane:{SECRET}@127.0.0.1:1"),
            "both the user entry and the URL",
        ),
        (config_with(cluster={"insecure-skip-tls-verify": "false"}), "expected `bool`"),
        (
            config_with(cluster={"insecure-skip-tls-verify": True, "certificate-authority": "a"}),
            "both a certificate authority and `insecure-skip-tls-verify`",
        ),
    ],
)
async def test_a_kubeconfig_that_leaves_the_user_or_server_in_doubt_is_refused(
    tmp_path, config, message
):
    (tmp_path / "empty").touch()
    (tmp_path / "config").write_text(json.dumps(config))

    with pytest.raises(UsageError, match=message) as caught:
        await Access(tmp_path / "config", None).load()
    assert SECRET not in str(caught.value)
