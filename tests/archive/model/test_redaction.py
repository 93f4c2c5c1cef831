import copy
import json

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from jobtape_archive.model.redaction import Redactor
from tests.support.environment import ROOT
from tests.support.pod_objects import api_pod, exited, running

SECRET = "Made-up-s3cret"


def redacted(found):
    return Redactor().object(found)


def env(name, value=SECRET):
    return {"env": [{"name": name, "value": value}]}


@pytest.mark.parametrize(
    "name",
    [
        *("DB_PASSWORD", "PGPASSWORD", "MYSQL_PWD", "HF_TOKEN", "WANDB_API_KEY", "OPENAI_KEY"),
        *("AWS_SECRET_ACCESS_KEY", "clientSecret", "SENTRY_DSN", "DB_PASS", "SECRET_KEY_BASE"),
        *("AZURE_STORAGE_CONNECTION_STRING", "GITHUB_TOKEN_2", "SLACK_WEBHOOK_URL", "apikey"),
        *("FULL_KEY", "API_FULL_KEY", "full_key", "MISSING_KEY"),
    ],
)
def test_a_variable_named_like_a_credential_keeps_only_its_name(name):
    assert redacted(env(name)) == env(name, "[redacted]")


@pytest.mark.parametrize(
    "container",
    [
        {"args": ["--api-key", SECRET]},
        {"args": ["--password", f"-{SECRET}"]},
        {"args": [f"--hf_token={SECRET}"]},
        {"args": [f"--password=two words {SECRET}"]},
        {"args": ["--conf", f"spark.hadoop.fs.s3a.secret.key={SECRET}"]},
        {"args": [f"--set=db.password={SECRET}"]},
        {"args": [f"user=me,password={SECRET}"]},
        {"command": ["curl", "-u", f"me:{SECRET}"]},
        {"command": ["mysql", "-h", "db", f"-p{SECRET}"]},
        {"command": ["sh", "-c", f"export TOKEN='two {SECRET}'; train"]},
        {"command": ["sh", "-c", f"cd /x;PASSWORD=a\\&{SECRET} train"]},
        {"command": ["sh", "-c", f"train --password {SECRET} --lr 3"]},
        {"command": ["sh", "-c", f"train --password \\\n  {SECRET}"]},
        {"command": ["sh", "-c", f"curl -H 'Authorization: token {SECRET}' x"]},
        {"command": ["sh", "-c", f"curl -H X-Api-Key:{SECRET} x"]},
        {"command": ["sh", "-c", f'curl -d "{{\\"password\\": \\"{SECRET}\\"}}" x']},
        {"command": ["sh", "-c", f"mysql -h db -p{SECRET}"]},
        {"command": ["sh", "-c", f"aws configure set aws_secret_access_key {SECRET}"]},
        {"command": ["python", "-c", f"login(token='{SECRET}')"]},
        {"command": ["python", "-c", f"os.environ['HF_TOKEN'] = '{SECRET}'"]},
        env("DATABASE_URL", f"postgres://me:{SECRET}@db/x"),
        env("DATABASE_URL", f"postgres://me:p@ss/{SECRET}@db/x"),
        env("DATABASE_URL", f"postgres://me:a,{SECRET}@db/x"),
        env("DATABASE", f"me:{SECRET}@tcp(db:3306)/x"),
        env("CACHE", f"redis://:{SECRET}@cache"),
        env("REPO", f"https://{SECRET}0123456789@git.example/x"),
        env("DATA", f"https://files.example/x?sv=1&sig={SECRET}&se=2"),
        env("DATA", f"https://files.example/x?X-Amz-Signature={SECRET}"),
        env("ODBC", f"Server=db;Pwd={SECRET};Uid=me"),
        env("CONFIG", json.dumps({"db": {"password": SECRET}})),
        env("CONFIG", json.dumps({"name": "x", "key": SECRET, "tokens": 1})),
        env("CONFIG", f"db:\n  password: two {SECRET}\n"),
        env("CONFIG", f"env:\n- name: TOKEN\n  value: {SECRET}\n"),
        env("X", f"-----BEGIN RSA PRIVATE KEY-----\n{SECRET}\n-----END RSA PRIVATE KEY-----"),
        {"reason": f"cannot log in with {SECRET}", **env("TOKEN")},
        {"livenessProbe": {"httpGet": {"httpHeaders": [{"name": "X-Auth", "value": SECRET}]}}},
        {"lifecycle": {"preStop": {"httpGet": {"path": f"/stop?token={SECRET}"}}}},
    ],
    ids=str,
)
def test_a_credential_is_taken_out_wherever_a_container_holds_it(container):
    pod = api_pod(running(), main=container)
    untouched = copy.deepcopy(pod)

    once = redacted(pod)

    assert SECRET not in json.dumps(once)
    assert "[redacted]" in json.dumps(once)
    assert pod == untouched
    assert redacted(once) == once


@pytest.mark.parametrize(
    "token",
    ["hf_" + "a1" * 17, "ghp_" + "B2" * 18, "AKIA" + "X" * 16, "eyJaaaaaaaaaa.bbbbbbbbbb.c"],
)
def test_a_token_of_a_known_shape_is_taken_out_under_any_name(token):
    assert redacted({"args": [f"use {token} now"]}) == {"args": ["use [redacted] now"]}


@pytest.mark.parametrize(
    "harmless",
    [
        env("TOKENIZERS_PARALLELISM", "1"),
        env("MAX_NEW_TOKENS", "512"),
        env("PASSWORD_FILE", "/run/secrets/db"),
        env("GOOGLE_APPLICATION_CREDENTIALS", "/var/secrets/key.json"),
        env("DB_PASSWORD", "$(FROM_SECRET)"),
        env("USE_AUTH", "true"),
        env("PEERS", "http://a:80,me@b"),
        env("ENDPOINT", "http://store:9000/runs/a@b"),
        {"env": [{"name": "TOKEN", "valueFrom": {"secretKeyRef": {"name": "hf", "key": "token"}}}]},
        {"args": ["--tokenizer", "bert", "--pad-token=<pad>", "--sort-key", "loss", "-p", "80"]},
        {"args": ["--use-auth-token", "--epochs=3", "python -u train.py:main"]},
        {"volumes": [{"secret": {"secretName": "db", "items": [{"key": "a", "path": "b"}]}}]},
        {"tolerations": [{"key": "gpu", "value": "yes"}], "topologyKey": "zone"},
        {"image": "registry.example:5000/x@sha256:" + "a" * 64},
        {"message": 'secret "db" not found; failed to get token: timed out'},
        {"message": "couldn't find key password in Secret ml/db"},
        {"annotations": {"jobset.sigs.k8s.io/job-key": "0a1b2c", "note": "[1"}},
    ],
    ids=str,
)
def test_what_only_resembles_a_credential_is_kept(harmless):
    assert redacted(harmless) == harmless


def test_a_password_that_is_a_number_is_taken_out():
    assert redacted(env("CONFIG", '{"password": 123456}')) == env(
        "CONFIG", '{"password":"[redacted]"}'
    )


def test_the_last_applied_annotation_is_redacted_and_still_json():
    pod = api_pod(running(), main=env("DB_PASSWORD", f'"{SECRET}" & <ü>'))
    pod["metadata"]["annotations"] = {
        "kubectl.kubernetes.io/last-applied-configuration": json.dumps(pod),
        "example.com/api-token": "another-one",
    }

    applied, other = redacted(pod)["metadata"]["annotations"].values()

    assert json.loads(applied)["spec"]["containers"][0]["env"][0]["value"] == "[redacted]"
    assert other == "[redacted]"


def test_a_secret_is_taken_out_of_whatever_repeats_it_but_not_out_of_names():
    main = {"args": ["connect", "trainer"], **env("PASSWORD", "trainer")}
    redactor = Redactor()

    pod = redactor.object(api_pod(exited(1, message="no login for 'trainer'"), main=main))

    assert pod["spec"]["containers"][0]["args"] == ["connect", "[redacted]"]
    assert pod["spec"]["containers"][0]["image"] == "trainer:1"
    assert "no login for '[redacted]'" in json.dumps(pod["status"])
    assert redactor.text("probe said trainer, trainers") == "probe said [redacted], trainers"


@pytest.mark.timeout(20)
@pytest.mark.parametrize(
    "unit", ["a", "a=", "token=", "-x ", "a: ", "://a:", "://a:@", '"', "[", "sk-", " "]
)
def test_the_largest_annotation_is_no_burden(unit):
    assert redacted({"note": unit * (256 * 1024 // len(unit))})["note"]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.text(min_size=8).filter(lambda text: len(text.strip()) >= 8))
def test_no_password_survives_in_a_message_that_repeats_it(password):
    found = redacted({"message": f"<{password}>", **env("PASSWORD", f"{password}")})

    assert found["env"][0]["value"] == "[redacted]"
    assert password.strip() not in found["message"]


def test_public_manifests_lose_only_their_credentials():
    files = sorted((ROOT.parent / "shared/manifests").glob("*.y*ml"))
    if not files:
        pytest.skip("the public manifests are not beside the project")
    objects = [found for file in files for found in yaml.safe_load_all(file.read_text()) if found]

    def lines(found):
        return yaml.safe_dump(json.loads(json.dumps(found))).splitlines()

    lost = {x.strip() for o in objects for x in set(lines(o)) - set(lines(redacted(o)))}

    assert {x for x in lost if "VALUE" not in x} == {"value: minioadmin"}
