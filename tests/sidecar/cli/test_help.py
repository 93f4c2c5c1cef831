import re
from importlib import import_module
from importlib.metadata import version

import pytest
from typer.testing import CliRunner

from jobtape.cli.app import build_app
from jobtape.cli.main import COMMANDS
from tests.support.processes import jobtape

HEAVY = {"kubernetes_asyncio", "kubernetes", "aiohttp", "fsspec", "s3fs", "gcsfs", "adlfs"}


@pytest.mark.parametrize("args", [["--help"], ["logs", "--help"], ["--version"]])
def test_help_imports_no_kubernetes_client_and_no_store(args):
    # The variable reports only `import` statements, which is how each of these would come in.
    report = jobtape(*args, env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr.decode()

    imported = set(re.findall(r"\| +([\w.]+)$", report, re.MULTILINE))

    assert "typer" in imported
    assert not imported & {*HEAVY, "jobtape_archive.store.client", "jobtape_monitors.kube.client"}


@pytest.mark.parametrize("name", [name for name in COMMANDS if name != "restore"])
def test_each_commands_help_has_an_example(name):
    app = build_app({name: import_module(f"jobtape.cli.{name}")})

    text = " ".join(CliRunner().invoke(app, [name, "--help"]).output.split())

    assert re.search(rf"Example.*jobtape {name}", text)


def test_the_version_is_the_packages():
    assert jobtape("--version").stdout.decode() == f"jobtape {version('jobtape')}\n"


def completions(line, **env):
    words = {"COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
    result = jobtape(env={"_JOBTAPE_COMPLETE": "complete_bash", **words, **env})
    assert result.stderr == b""
    return result.stdout.decode().split()


def test_a_shell_completes_commands_and_flags():
    assert b"_JOBTAPE_COMPLETE" in jobtape(env={"_JOBTAPE_COMPLETE": "source_bash"}).stdout
    assert completions("jobtape l") == ["ls", "logs"]
    assert completions("jobtape logs --ti") == ["--timestamps"]


def test_a_shell_completes_run_names_and_is_silent_about_a_bad_store(tmp_path):
    for run in ("ml/train", "ml/tune", "prod/etl", "ml/a b;c"):
        (tmp_path / run / "pods").mkdir(parents=True)

    assert completions(f"jobtape ls --store {tmp_path} ml/") == ["ml/train", "ml/tune"]
    assert completions("jobtape ls e", JOBTAPE_STORE=str(tmp_path)) == ["etl"]
    assert completions("jobtape ls t", JOBTAPE_STORE="no-such-kind://runs") == []
