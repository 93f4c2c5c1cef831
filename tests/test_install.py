"""A wheel and a git URL each install outside the checkout, and record, diagnose and serve a run."""

import json
import os
import re
import shutil
import subprocess
import sys
import zipfile
from urllib.parse import urljoin
from urllib.request import urlopen

import pytest

from tests.support.environment import ROOT, program
from tests.support.manifests import JOB
from tests.support.processes import serving

SOURCES = ("pyproject.toml", "README.md", "LICENSE", "archive", "monitors", "reader", "sidecar")
NO_TORCH = "ModuleNotFoundError: No module named 'torch'"


def call(*command, cwd, **options):
    env = {**os.environ, "UV_SYSTEM_CERTS": "true", "PYTHONPATH": ""}
    return subprocess.check_output(command, cwd=cwd, env=env, text=True, **options)


def wheel(folder):
    call(program("uv"), "build", "-q", "--out-dir", folder, ROOT, cwd=folder)  # by way of the sdist
    [path] = folder.glob("*.whl")
    names = zipfile.ZipFile(path).namelist()
    packages = ("jobtape", "jobtape_archive", "jobtape_monitors", "jobtape_reader")
    assert {f"{package}/py.typed" for package in packages} <= set(names)
    assert any(name.endswith("licenses/LICENSE") for name in names)
    return path


def git_url(folder):
    """Of the sources as they are now, committed or not."""
    (clone := folder / "clone").mkdir()
    for name in (*SOURCES, ".gitignore"):
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, clone / name)
    git = ("git", "-c", "user.name=test", "-c", "user.email=test@example.com")
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "All", "--no-gpg-sign"]):
        call(*git, *words, cwd=clone)
    return f"git+{clone.as_uri()}"


@pytest.mark.parametrize("package", [wheel, git_url])
def test_an_install_with_no_extras_injects_records_diagnoses_and_serves(package, tmp_path):
    uv, jobtape = program("uv"), tmp_path / "env/bin/jobtape"
    call(uv, "venv", "-q", "--python", sys.executable, "env", cwd=tmp_path)
    call(uv, "pip", "install", "-q", "--python", "env", package(tmp_path), cwd=tmp_path)
    script = "mkdir out; echo 42 >out/answer; echo hello"

    def ask(*words, **options):
        return call(jobtape, *words, cwd=tmp_path, **options)

    assert "kind: Role" in ask("inject", "--image=jobtape", "--store=s3://runs", input=JOB)
    assert ask("run", "--run=train", "--outputs=out", "--", "sh", "-c", script) == "hello\n"
    assert ask("logs", "train", "-o", "raw") == "hello\n"
    assert "is whole" in ask("verify", "train")
    assert "hello" in ask("report", "train", "-o", "-")
    ask("pull", "train", "pulled")
    assert (tmp_path / "pulled/answer").read_text() == "42\n"
    with pytest.raises(subprocess.CalledProcessError):
        ask("run", "--run=broken", "--", "env/bin/python", "-c", "import torch")
    answer = json.loads(ask("why", "broken", "-o", "json"))
    assert (answer["category"], answer["key_line"]) == ("missing-dependency", NO_TORCH)
    with serving([jobtape, "serve", "--port=0"], cwd=tmp_path) as url:
        page = urlopen(f"{url}_local/train/logs").read().decode()
        assets = [urlopen(urljoin(url, x)).read() for x in re.findall(r'"(/-/assets/.*?)"', page)]
        assert ("<span>hello</span>" in page, list(map(bool, assets))) == (True, [True, True])
        assert b'"match":"hello"' in urlopen(f"{url}_local/train/logs/search?q=HELLO").read()
        assert b"missing-dependency" in urlopen(f"{url}_local/broken").read()
