"""A store whose certificate is from a private CA. Only a new process reads the variables."""

import re
import ssl

import pytest
from botocore.exceptions import SSLError

from jobtape_archive.store.backends.base import StoreLimits
from jobtape_archive.store.backends.s3 import S3Backend
from jobtape_archive.store.errors import translate
from tests.support import emulators
from tests.support.certificates import PrivateCa
from tests.support.minio import Minio
from tests.support.processes import jobtape
from tests.support.tls_front import TlsFront


@pytest.fixture(scope="module", params=["s3", "gcs", "azure"])
def served(request, tmp_path_factory):
    """The store's URL, its variables, and its authority."""
    folder = tmp_path_factory.mktemp("tls")
    if request.param == "s3":
        with Minio(folder / "minio", tls=True) as minio:
            yield minio.url, minio.env, minio.authority
        return
    authority = PrivateCa(folder / "certificates")
    with (emulators.gcs if request.param == "gcs" else emulators.azurite)(folder) as emulator:
        plain = re.search(r"http://127.0.0.1:(\d+)", str(emulator.env))
        with TlsFront(authority, plain[1]) as front:
            secure = f"https://{front.address}"
            env = {name: value.replace(plain[0], secure) for name, value in emulator.env.items()}
            yield emulator.url, env, authority


def test_three_variables_make_each_back_end_trust_it(served):
    url, env, authority = served

    checked = jobtape("check", "--store", url, env=env | authority.env)

    assert checked.stdout.count(b"ok      store: ") == 4


def test_without_them_one_message_names_the_cause_and_the_remedy(served):
    url, env, _ = served

    checked = jobtape("check", "--store", url, env=env, check=False)

    assert (checked.returncode, checked.stderr) == (1, b"")
    failed, problem, _ = checked.stdout.decode().splitlines()
    assert failed.startswith("FAILED  store: write")
    assert f"certificate of the store {url} is not trusted (unable to get local issuer" in problem
    assert all(word in problem for word in ("--store-ca", *served[2].env))


def test_a_certificate_for_another_name_is_not_blamed_on_its_authority(tmp_path):
    authority = PrivateCa(tmp_path, addresses=["127.0.0.2"])
    with TlsFront(authority, None) as front:
        env = authority.env | {"STORAGE_EMULATOR_HOST": f"https://{front.address}"}
        checked = jobtape("check", "--store", "gs://runs", env=env, check=False)

    assert b"is not valid for '127.0.0.1'" in checked.stdout
    assert b"--store-ca" not in checked.stdout


def test_the_certificate_is_named_even_while_another_error_is_being_handled():
    rejection = ssl.SSLCertVerificationError()
    rejection.verify_code, rejection.verify_message = 20, "unable to get local issuer certificate"
    error = SSLError(endpoint_url="https://127.0.0.1", error=rejection)
    error.__context__ = KeyError("what the caller was handling")

    message = str(translate("s3://runs", S3Backend(StoreLimits()), "write", "ml/key", error))

    assert "is not trusted (unable to get local issuer certificate)" in message
