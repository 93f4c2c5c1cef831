import asyncio
import errno
import json
import os
import secrets
import socket
import time

import botocore.session
import fsspec.config
import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from jobtape_archive.common.backoff import Backoff
from jobtape_archive.common.tasks import in_parallel
from jobtape_archive.errors import UsageError
from jobtape_archive.store import url as store_url
from jobtape_archive.store.backends.base import StoreLimits
from jobtape_archive.store.client import Store, open_store
from jobtape_archive.store.errors import (
    MissingObjectError,
    StoreError,
    TooLargeError,
    UnreachableError,
)
from jobtape_archive.store.upload import LARGEST_PART, part_size
from tests.support import emulators
from tests.support.faulty_s3 import FaultyS3
from tests.support.outputs import PART_SIZE
from tests.support.processes import eventually, free_port


@pytest.fixture
async def opened(monkeypatch):
    stores = []

    def open_(url, env=(), **limits):
        for name, value in dict(env).items():
            monkeypatch.setenv(name, value)
        stores.append(Store(url, StoreLimits(**limits)))
        return stores[-1]

    yield open_
    for store in stores:
        await store.close()


def client(minio, service):
    env = minio.env
    return botocore.session.Session().create_client(
        service,
        region_name="us-east-1",
        endpoint_url=env["AWS_ENDPOINT_URL"],
        aws_access_key_id=env["AWS_ACCESS_KEY_ID"],
        aws_secret_access_key=env["AWS_SECRET_ACCESS_KEY"],
    )


def rights_to(minio, prefix):
    """Temporary credentials with the policy that docs/stores.md gives."""
    actions = ["s3:PutObject", "s3:GetObject", "s3:DeleteObject", "s3:AbortMultipartUpload"]
    statements = [
        {"Effect": "Allow", "Action": actions, "Resource": f"arn:aws:s3:::runs/{prefix}/*"},
        {
            "Effect": "Allow",
            "Action": "s3:ListBucket",
            "Resource": "arn:aws:s3:::runs",
            "Condition": {"StringLike": {"s3:prefix": f"{prefix}/*"}},
        },
    ]
    return client(minio, "sts").assume_role(
        RoleArn="arn:minio:iam:::role/made-up",
        RoleSessionName="test",
        Policy=json.dumps({"Version": "2012-10-17", "Statement": statements}),
    )["Credentials"]


def at_port(kind, port):
    if kind == "s3":
        keys = {"AWS_ACCESS_KEY_ID": "made-up", "AWS_SECRET_ACCESS_KEY": "made-up"}
        return {**keys, "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}"}
    return (emulators.gcs_env if kind == "gs" else emulators.azure_env)(port)


async def test_rights_to_one_namespace_are_enough_and_a_denied_write_names_them(minio, opened):
    mine = secrets.token_hex(4)
    given = rights_to(minio, mine)
    names = {"AWS_ACCESS_KEY_ID": "AccessKeyId", "AWS_SECRET_ACCESS_KEY": "SecretAccessKey"}
    names["AWS_SESSION_TOKEN"] = "SessionToken"
    store = opened(minio.url, minio.env | {name: given[key] for name, key in names.items()})

    async with store.upload(f"{mine}/run/large", 1) as upload:
        await upload.commit(0, b"1")
    assert await store.children(mine) == ["run"]
    assert len((await store.page(mine, f"{mine}/run")).entries) == 1
    await store.delete_many([f"{mine}/run/large", f"{mine}/run/other"])
    with pytest.raises(MissingObjectError):
        await store.get(f"{mine}/run/large")
    with pytest.raises(StoreError, match=r"permission to write in s3://runs/other .*s3:PutObject"):
        await store.put("other/a", b"1")
    with pytest.raises(StoreError, match=r"permission to delete in s3://runs/other "):
        await store.delete_many(["other/a", "other/b"])


@pytest.mark.parametrize("status", [400, 501])
async def test_a_look_alike_that_refuses_batches_gets_one_delete_for_each(minio, opened, status):
    with FaultyS3(minio) as proxy:
        proxy.fault = lambda request: status if request.method == "POST" else None
        store = opened(f"{minio.url}/{secrets.token_hex(4)}", proxy.env)
        for keys in (["ml/a", "ml/b"], ["ml/c", "ml/d"]):
            await in_parallel(lambda key: store.put(key, b"1"), keys)
            await store.delete_many(keys)

        assert (await store.walk("ml"), proxy.faults) == ([], 1)


async def test_a_pods_web_identity_gives_the_credentials(minio, opened, tmp_path):
    mine = secrets.token_hex(4)
    given = rights_to(minio, mine) | {"Expiration": "2999-01-01T00:00:00Z"}

    async def exchange(request):
        assert (await request.post())["WebIdentityToken"] == "made-up-token"
        fields = "".join(f"<{name}>{value}</{name}>" for name, value in given.items())
        result = "AssumeRoleWithWebIdentityResult"
        return web.Response(text=f"<R><{result}><Credentials>{fields}</Credentials></{result}></R>")

    runner = web.ServerRunner(web.Server(exchange))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", port := free_port()).start()
    (token := tmp_path / "token").write_text("made-up-token")
    env = {name: value for name, value in minio.env.items() if "KEY" not in name}
    env["AWS_ENDPOINT_URL_STS"] = f"http://127.0.0.1:{port}"
    env["AWS_WEB_IDENTITY_TOKEN_FILE"] = str(token)
    env["AWS_ROLE_ARN"] = "arn:aws:iam::000000000000:role/made-up"
    store = opened(minio.url, env)

    await store.put(f"{mine}/a", b"1")
    assert await store.get(f"{mine}/a") == b"1"
    await runner.cleanup()


@pytest.mark.parametrize("secret", [None, "wrong-secret"])
async def test_missing_or_wrong_credentials_say_where_to_put_them(minio, opened, secret):
    env = {name: value for name, value in minio.env.items() if secret or "KEY" not in name}
    store = opened(minio.url, env | ({"AWS_SECRET_ACCESS_KEY": secret} if secret else {}))

    with pytest.raises(StoreError, match=r"no valid credentials.*--store-secret") as raised:
        await store.put("ml/a", b"1")
    assert "wrong-secret" not in str(raised.value)


async def test_fsspecs_own_settings_reach_each_request(minio, opened, monkeypatch):
    extra = {"s3_additional_kwargs": {"Metadata": {"team": "ml"}}}
    monkeypatch.setitem(fsspec.config.conf, "s3", extra)
    await opened(minio.url, minio.env).put(key := f"{secrets.token_hex(4)}/a", b"1")

    assert client(minio, "s3").head_object(Bucket="runs", Key=key)["Metadata"] == {"team": "ml"}


async def test_a_setting_goes_only_to_the_requests_that_take_it(opened, monkeypatch):
    extra = {"s3_additional_kwargs": {"StorageClass": "STANDARD_IA"}, "requester_pays": True}
    monkeypatch.setitem(fsspec.config.conf, "s3", extra)
    sent = {}

    async def s3(request):
        await request.read()
        names = ("x-amz-storage-class", "x-amz-request-payer")
        sent[request.method] = [request.headers.get(name) for name in names]
        return web.Response()

    async with RawTestServer(s3) as server:
        store = opened("s3://runs", at_port("s3", server.port))
        await store.put("ml/a", b"1")
        await store.delete("ml/a")

    assert sent == {"PUT": ["STANDARD_IA", "requester"], "DELETE": [None, "requester"]}


async def test_a_listing_goes_on_past_its_first_page(minio, opened):
    store = opened(f"{minio.url}/{secrets.token_hex(4)}", minio.env, keys_per_page=2)
    await in_parallel(lambda number: store.put(f"ml/{number}", b""), range(5))

    assert len(await store.walk("ml")) == 5


async def test_a_multipart_upload_that_is_given_up_is_aborted_even_after_an_outage(
    own_minio, opened
):
    store = opened(own_minio.url, own_minio.env)

    def unfinished():
        listed = client(own_minio, "s3").list_multipart_uploads(Bucket="runs", Prefix="ml/large")
        return len(listed.get("Uploads", []))

    async with store.upload("ml/large", 2 * PART_SIZE) as upload:
        await upload.add(0, bytes(PART_SIZE))
        assert unfinished() == 1
    await asyncio.to_thread(eventually, lambda: unfinished() == 0, pause=0.05)

    async with store.upload("ml/large", 2 * PART_SIZE):
        own_minio.stop()
    await store._abandoned.abort(await store._connect(), timeout=None)
    own_minio.start()
    assert unfinished() == 1
    await store.close()
    assert unfinished() == 0


@pytest.mark.parametrize("kind", ["s3", "gs", "az"])
@pytest.mark.parametrize("state", ["closed", "silent"])
async def test_a_dead_store_fails_in_seconds(kind, state, opened):
    limits = {"idle_timeout": 0.1, "tries": 2, "backoff": Backoff(0.01, 0.01)}
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if state == "silent":
            server.listen()
        store = opened(f"{kind}://runs", at_port(kind, server.getsockname()[1]), **limits)
        await store._connect()
        started = time.monotonic()
        for request in (store.put("ml/a", bytes(PART_SIZE)), store.get("ml/a"), store.walk("ml")):
            with pytest.raises(UnreachableError, match=f"Cannot reach the store {kind}://runs"):
                await request

    assert time.monotonic() - started < 10


async def test_s3_may_take_long_to_join_the_parts_while_it_sends_spaces(opened):
    async def slow_s3(request):
        await request.read()
        if request.method != "POST" or "uploads" in request.query:
            return web.Response(text="<R><UploadId>1</UploadId></R>", headers={"ETag": "1"})
        await (reply := web.StreamResponse()).prepare(request)
        for _ in range(20):
            await reply.write(b" ")
            await asyncio.sleep(0.05)
        await reply.write(b"<CompleteMultipartUploadResult/>")
        return reply

    runner = web.ServerRunner(web.Server(slow_s3))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", port := free_port()).start()
    store = opened("s3://runs", at_port("s3", port), idle_timeout=0.5, tries=1)
    async with store.upload("ml/large", 1) as upload:
        await upload.commit(0, b"1")
    await runner.cleanup()

    assert upload.committed


async def test_a_full_disk_gets_a_remedy_and_leaves_the_earlier_object(tmp_path, monkeypatch):
    store = open_store(str(tmp_path))
    await store.put("ml/a", b"earlier")

    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(StoreError, match=r"is full \(No space left on device\).*jobtape prune"):
        await store.put("ml/a", b"later")
    assert [path.read_bytes() for path in (tmp_path / "ml").iterdir()] == [b"earlier"]


async def test_a_folder_write_is_synced_before_it_is_renamed(tmp_path, monkeypatch):
    (tmp_path / "ml").mkdir()
    there = []
    monkeypatch.setattr(os, "fsync", lambda _: there.append((tmp_path / "ml/a").exists()))
    await open_store(f"file://{tmp_path}").put("ml/a", b"1")

    assert there == [False, True]  # the file, then its folder


@pytest.mark.parametrize(
    ("url", "words"),
    [
        ("pvc://claim/runs", "only a pod can reach"),
        ("https://user:hush@minio.invalid/runs", "AWS_ENDPOINT_URL"),
        ("s3://key:hu/sh@runs/x", "put credentials in the environment"),
        ("az://runs?sig=hush", "put credentials in the environment"),
        ("s4://hush@runs", "Protocol not known"),
        ("s3://", "names no bucket"),
        ("s3://runs/{team}", "only {namespace}"),
        (" ", "is empty"),
        (__file__, "is a file"),
    ],
)
def test_a_url_that_cannot_work_is_refused_without_its_secrets(url, words):
    with pytest.raises(UsageError, match=words) as raised:
        open_store(url)
    assert "hu" not in str(raised.value).replace(__file__, "")


def test_a_password_is_left_out_of_a_url_and_an_azure_account_is_not():
    assert open_store("ftp://me:hush@localhost:21/x").url == "ftp://***@localhost:21/x"
    azure = "abfss://runs@team.dfs.core.windows.net/x"
    assert open_store(azure).url == azure
    assert store_url.locate(azure).root == "runs/x"


@pytest.mark.parametrize(("scheme", "extra"), [("s3", "s3"), ("gs", "gcs"), ("az", "azure")])
def test_a_missing_extra_is_named(scheme, extra, monkeypatch):
    monkeypatch.setattr(store_url, "find_spec", lambda _: None)
    with pytest.raises(UsageError, match=rf"pip install 'jobtape\[{extra}\]'"):
        open_store(f"{scheme}://runs")


@pytest.mark.parametrize("size", [1, 10_000 * PART_SIZE, 10_000 * PART_SIZE + 1, 625 * 2**30])
def test_the_part_size_keeps_a_file_within_ten_thousand_parts(size):
    assert PART_SIZE <= part_size(size, 10_000, PART_SIZE) <= LARGEST_PART
    assert part_size(size, 10_000, PART_SIZE) * 10_000 >= size


def test_a_file_past_the_limit_is_refused_with_the_limit():
    with pytest.raises(TooLargeError, match="700 GiB is larger than the 625 GiB"):
        part_size(700 * 2**30, 10_000, PART_SIZE)


async def test_a_key_may_be_deeper_than_pythons_stack(tmp_path):
    store, key = open_store(str(tmp_path)), "ml/" + "d/" * 1100 + "file"

    await store.put(key, b"1")
    assert await store.walk("ml") == [(key, 1)]
    (tmp_path / key).rename(tmp_path / f"{key}.jobtape-tmp")
    await store.sweep("ml")

    assert list(tmp_path.iterdir()) == []
