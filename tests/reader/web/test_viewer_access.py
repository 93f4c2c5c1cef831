"""Who may read through the viewer, and what no request can get."""

import hashlib
import http.client
import json
import re
import shutil
import signal
import subprocess
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import pytest
from playwright.sync_api import expect

from jobtape import Archive, JobtapeError, UsageError
from jobtape_archive.format import layout
from tests.support.processes import background, jobtape_in_process
from tests.support.runs import RecordedPod

TOKEN = "a-made-up-token-for-tests"


def ask(viewer, path="", method="GET", **headers):
    """The reply to a path that is sent as it is, with its `body`."""
    url = urlsplit(viewer if isinstance(viewer, str) else viewer.url)
    connection = http.client.HTTPConnection("127.0.0.1", url.port, timeout=60)
    connection.request(method, url.path + path, headers=headers)
    reply = connection.getresponse()
    reply.body = reply.read()
    connection.close()
    return reply


def file_path(path):
    return "_local/saver@1/download/file?" + urlencode(
        {"replica": "main", "pod": "saver", "path": path}
    )


@pytest.fixture
def saver(archive, store):
    """The folder of _local/saver@1's pod, in a store that the test may change."""
    shutil.copytree(Path(archive.url, "_local"), Path(store.url, "_local"))
    [pod] = Archive(store.url).run("saver@1").pods
    return Path(store.url, f"_local/saver/pods/saver.{pod.uid}")


def test_the_command_listens_on_loopback_and_ends_on_sigterm(archive):
    with background("serve", "--store", archive.url, "--port=0", stdout=subprocess.PIPE) as server:
        url = server.stdout.readline().split()[-1].decode()
        assert url.startswith("http://127.0.0.1:")
        assert b"ml/exception-all" in ask(url).body

        server.send_signal(signal.SIGTERM)

        assert server.wait(30) == 0


@pytest.mark.parametrize("host", ["localhost:1", "LOCALHOST.", "127.0.0.1", "[::1]:8080"])
def test_it_answers_to_its_own_names(viewer, host):
    assert ask(viewer, Host=host).status == 200


@pytest.mark.parametrize(
    "host", ["runs.example", "localhost.example", "127.0.0.1.example", "a b", ""]
)
def test_another_name_in_the_host_header_is_refused(viewer, host):
    reply = ask(viewer, "ml/train@1", Host=host)

    assert (reply.status, b"--allow-host" in reply.body) == (421, True)


def test_behind_a_proxy_it_answers_to_the_names_that_it_is_given(store):
    with Archive(store.url).serve(
        port=0, proxy_login=True, allow_host="Runs.example:443"
    ) as viewer:
        assert [ask(viewer, Host=x).status for x in ("runs.example", "other.example")] == [200, 421]
        assert ask(viewer, "healthz", Host="other.example").body == b"ok\n"


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--host=0.0.0.0"], "anyone who reaches this machine"),
        (["--host="], "listen on every address"),
        (["--host=runs.example"], "--proxy-login"),
        (["--token-file=none"], "Cannot read none"),
        (["--path-prefix=/a/../b"], "cannot be a path prefix"),
        (["--path-prefix={x}"], "cannot be a path prefix"),
        (["--allow-host=https://runs.example/"], "not a valid host name"),
        (["-n", ".."], "not a valid namespace name"),
        (["--store=s3://runs/{namespace}"], "Give -n for each"),
    ],
)
def test_settings_that_are_unsafe_or_wrong_are_refused(flags, said):
    outcome = jobtape_in_process("serve", *flags, check=False)

    assert (outcome.returncode, said in outcome.stderr.decode()) == (2, True)


@pytest.mark.parametrize("token", ["", "short", f"{TOKEN}\nmore"])
def test_a_token_that_is_weak_or_not_one_line_is_refused(store, token):
    with pytest.raises(UsageError, match="one line of at least 16"):
        Archive(store.url).serve(port=0, token=token)


def test_a_port_that_is_in_use_is_named(store, own_viewer):
    with pytest.raises(JobtapeError, match="Give another --port"):
        Archive(store.url).serve(port=urlsplit(own_viewer.url).port)


def test_with_a_token_nothing_of_the_store_is_given_without_it(archive, tmp_path):
    (tmp_path / "token").write_text(f"\ufeff{TOKEN} \r\n", encoding="utf-8")
    flags = "--store", archive.url, "--port=0", "--token-file", tmp_path / "token"
    paths = ["", "-/stats", "ml/train@1", "ml/train@1/logs/search?q=a", file_path("plot-200.html")]
    with background("serve", *flags, stdout=subprocess.PIPE) as server:
        url = server.stdout.readline().split()[-1].decode()
        for path in paths:
            for wrong in ({}, {"Authorization": "Bearer é"}, {"Cookie": f"jobtape={TOKEN}"}):
                assert ask(url, path, **wrong).status == 401
            assert ask(url, path, Authorization=f"Bearer {TOKEN}").status == 200
        assert ask(url, "-/assets/../../ml/train@1").status in (401, 404)


def test_a_link_survives_signing_in(visit, serve, archive):
    viewer = serve(archive.url, token=TOKEN, path_prefix="tapes/")
    page = visit("ml/long@1/logs?at=13:00", viewer, failures=["401"])
    page.keyboard.type("a guess\n")
    expect(page.get_by_role("alert")).to_contain_text("That token is not correct")

    page.fill("[name=token]", TOKEN)
    page.keyboard.press("Enter")

    expect(page.locator(".here span")).to_have_text("line 3600")
    [cookie] = page.context.cookies()
    assert (cookie["httpOnly"], cookie["sameSite"], cookie["path"]) == (True, "Lax", "/tapes")
    assert TOKEN not in cookie["value"]


def test_a_reader_signs_in_from_two_tabs_and_to_two_viewers(serve, store, browser):
    viewers = [serve(store.url, token=TOKEN + end) for end in "12"]
    with browser.new_context() as context:
        tabs = [(context.new_page(), number) for number in (0, 0, 1)]
        for tab, number in tabs:
            tab.goto(viewers[number].url)

        for tab, number in tabs:
            tab.fill("[name=token]", TOKEN + "12"[number])
            tab.keyboard.press("Enter")
            expect(tab.locator("h1")).to_have_text("Runs")

        assert [context.request.get(viewer.url).status for viewer in viewers] == [200, 200]


def test_any_word_in_an_address_is_passed_on_to_the_newest_attempt(viewer):
    assert ask(viewer, "ml/train/logs?self=1").headers["Location"].endswith("train@1/logs?self=1")


def test_it_shows_only_the_namespaces_that_it_is_given(archive):
    with Archive(archive.url).serve(port=0, namespace="_local") as viewer:
        assert b"ml/" not in ask(viewer, "?namespace=*").body + ask(viewer, "-/stats").body
        for path in ("ml/train@1", "ml/train@1/logs/lines", "ml/train@1/download/specs"):
            assert ask(viewer, path).status == 404
        assert b"KeyError" not in ask(viewer, "-/diff?run=ml/train@1&run=_local/saver@1").body


def test_it_only_reads(saver, store, own_viewer):
    def contents():
        return {path: path.stat().st_mtime_ns for path in Path(store.url).rglob("*")}

    before = contents()

    for path in ("", "-/stats", "_local/saver@1", "_local/saver@1/parts/files"):
        assert ask(own_viewer, path).status == 200
        assert {ask(own_viewer, path, x).status for x in ("POST", "PUT", "DELETE")} == {405}

    assert contents() == before


def test_a_file_comes_as_an_attachment_that_no_browser_would_run(viewer):
    reply = ask(viewer, file_path("plot-200.html"))

    assert reply.body == b"<script>alert(1)</script>"
    assert reply.headers["Content-Type"] == "application/octet-stream"
    assert reply.headers["Content-Disposition"] == "attachment; filename*=UTF-8''plot-200.html"
    assert reply.headers["X-Content-Type-Options"] == "nosniff"


@pytest.mark.parametrize(
    "path",
    [
        *("../outside/train@1", "%2e%2e/outside@1", "ml/..%2f..%2foutside@1", "ml/%00@1", "ml/%ff"),
        *("-/assets/..%2fassets%2fstyle.css", "ml/train@1/parts/..%2f..%2freport"),
        *("ml/train@1/logs/lines?after=AAAA", "ml/train@1/logs/lines?at=0001-01-01", "ml/train@0"),
        *(
            "ml/train@1/logs?replica=%3Cb%3E",
            "ml/train@1/logs/search?q=",
            "?namespace=..",
            "-/diff",
        ),
        *map(file_path, ("../pod.json", "/etc/passwd", "step-200", "")),
    ],
)
def test_a_bad_address_gets_a_message_and_nothing_else(viewer, path):
    reply = ask(viewer, path)

    assert reply.status in (400, 404)
    assert reply.body


def test_a_manifest_or_a_link_cannot_lead_out_of_the_store(saver, own_viewer, tmp_path):
    secret = tmp_path / "secret"
    secret.write_bytes(b"not for readers")
    entry = {"size": 15, "sha256": hashlib.sha256(secret.read_bytes()).hexdigest()}
    manifest = json.loads((path := saver / "manifests/outputs.json").read_text())
    paths = ["linked", "../" * 6 + "secret"]
    manifest["files"] += [{"path": each, **entry} for each in paths]
    path.write_text(json.dumps(manifest))
    (saver / "outputs/linked").symlink_to(secret)

    for each in paths:
        reply = ask(own_viewer, file_path(each))
        assert (reply.status >= 400, secret.read_bytes() in reply.body) == (True, False)


def test_a_damaged_file_never_arrives_as_if_it_were_whole(saver, own_viewer):
    (saver / "outputs/plot-200.html").write_text("<script>alert(2)</script>")
    [model] = saver.glob("checkpoints/step-200/*/model.pt")
    model.write_bytes(bytes(model.stat().st_size))
    files = ask(own_viewer, "_local/saver@1/parts/files").body.decode().replace("&amp;", "&")
    checkpoint = re.search(r'"/([^"]*checkpoint\?name=step-200[^"]*)', files)[1]

    assert b"is damaged" in ask(own_viewer, file_path("plot-200.html")).body
    for path in (file_path("step-200/model.pt"), checkpoint):
        with pytest.raises(http.client.IncompleteRead):
            ask(own_viewer, path)


def test_a_file_whose_path_is_like_a_logs_is_not_kept_as_a_log_is():
    pod = "ml/train/pods/train-0.uid"

    assert layout.is_of_a_log(f"{layout.chain_folder(pod, 'main', 0, 'writer')}/0.zst")
    assert not layout.is_of_a_log(f"{pod}/outputs/pods/a/logs/0.zst")


def test_a_run_with_an_odd_name_has_links_that_work(visit, store, own_viewer):
    RecordedPod(store, namespace="a b", run="{<b id=injected>} #1?%41é").printed(b"hi").save()
    page = visit("", own_viewer)

    page.click("td.run a")
    page.click("nav >> text=Logs")

    expect(page.locator("h1")).to_have_text("a b/{<b id=injected>} #1?%41é")
    expect(page.locator(".log p span")).to_have_text("hi")
