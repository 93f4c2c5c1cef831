"""One file holds a team's settings, for every command."""

import json

import pytest

from jobtape import Archive
from jobtape.config_file import team_config
from tests.support.manifests import JOB
from tests.support.processes import jobtape, jobtape_in_process
from tools.reference import commands


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "jobtape/config.yaml"
    path.parent.mkdir()
    path.write_text(f"store: {tmp_path / 'runs'}\nimage: team:1\nstore-secret: keys\n")
    return path


def names(*flags, **env):
    listed = jobtape_in_process("ls", "-o", "json", *flags, env=env).stdout
    return [each["name"] for each in json.loads(listed)]


def test_every_command_takes_it():
    for command in commands().values():
        assert "--config" in {flag for each in command.params for flag in each.opts}


def test_it_is_named_by_a_flag_or_a_variable_or_is_the_users_own(file, tmp_path, monkeypatch):
    jobtape("run", "--config", file, "--run", "hello", "--", "true")
    monkeypatch.delenv("JOBTAPE_CONFIG")

    assert names("--config", file) == names(JOBTAPE_CONFIG=str(file)) == ["hello"]
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    assert names() == [run.name for run in Archive().runs()] == ["hello"]
    injected = jobtape_in_process("inject", "--store=s3://runs", write(tmp_path, JOB)).stdout
    assert (b"image: team:1" in injected, b"name: keys" in injected) == (True, True)


def test_a_flag_and_a_variable_win_over_it(file, tmp_path, monkeypatch):
    jobtape("run", "--config", file, "--run", "hello", "--", "true")
    (other := tmp_path / "other").mkdir()
    monkeypatch.setenv("JOBTAPE_CONFIG", str(file))

    assert names("--store", other) == names(JOBTAPE_STORE=str(other)) == []
    monkeypatch.setenv("JOBTAPE_IMAGE", "mine:2")
    assert (team_config().image, team_config().store_secret) == ("mine:2", "keys")


@pytest.mark.parametrize(
    "command", [["ls"], ["stop", "train"], ["run", "--run=a", "true"], ["submit"]]
)
def test_a_fault_in_it_gets_its_line_and_a_remedy(file, command):
    file.write_text("image: team:1\nstroe: s3://runs\n")

    result = jobtape_in_process(*command, env={"JOBTAPE_CONFIG": str(file)}, check=False)

    assert result.returncode == 2
    assert f"{file}:2: there is no setting 'stroe'. Did you mean store?" in result.stderr.decode()


def write(folder, text):
    (folder / "job.yaml").write_text(text)
    return folder / "job.yaml"
