"""A real MinIO, on loopback or on the test cluster's own network."""

import os
import subprocess
import urllib.request
from pathlib import Path

from tests.support.certificates import PrivateCa
from tests.support.environment import NO_CLOUD, ON_CLUSTER, program
from tests.support.processes import eventually, free_port

USER, PASSWORD = "made-up-user", "made-up-password"


class Minio:
    """Has one bucket, `runs`. It keeps its data and its address across stop() and start().

    With `tls` its certificate comes from `authority`, which `env` alone does not trust.
    """

    def __init__(self, folder, tls=False):
        self.folder = folder
        self._certificates = Path(f"{folder}-certs")
        self.authority = PrivateCa(self._certificates) if tls else None
        self.address = f"{'10.96.0.1' if ON_CLUSTER else '127.0.0.1'}:{free_port()}"
        self.endpoint = f"{'https' if tls else 'http'}://{self.address}"
        self.url = "s3://runs"
        self.env = {
            **NO_CLOUD,
            "AWS_ENDPOINT_URL": self.endpoint,
            "AWS_ACCESS_KEY_ID": USER,
            "AWS_SECRET_ACCESS_KEY": PASSWORD,
            "AWS_DEFAULT_REGION": "us-east-1",
        }
        (folder / "runs").mkdir(parents=True, exist_ok=True)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()

    def start(self):
        settings = {
            "MINIO_ROOT_USER": USER,
            "MINIO_ROOT_PASSWORD": PASSWORD,
            "MINIO_BROWSER": "off",
        }
        certificates = f"--certs-dir={self._certificates}"
        self.process = subprocess.Popen(
            [program("minio"), "server", certificates, "--address", self.address, self.folder],
            env={**os.environ, **NO_CLOUD, **settings},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        eventually(self._ready, pause=0.1)

    def stop(self):
        self.process.kill()
        self.process.wait()

    def _ready(self):
        url = f"{self.endpoint}/minio/health/cluster"
        trust = self.authority and self.authority.client_context()
        try:
            with urllib.request.urlopen(url, timeout=2, context=trust):
                return True
        except OSError:
            return False
