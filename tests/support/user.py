"""A researcher on the test cluster."""

import json

from tests.support.cluster import IMAGE
from tests.support.processes import jobtape
from tests.support.recorded import Recorded


def as_file(*manifests):
    return "\n---\n".join(map(json.dumps, manifests)).encode()


class User:
    """Someone with a namespace, a bucket and the command line."""

    def __init__(self, namespace, minio, folder):
        self.namespace, self.minio, self.config = namespace, minio, folder / "jobtape.yaml"
        self.env = {**minio.env, "JOBTAPE_STORE": minio.url, "JOBTAPE_IMAGE": IMAGE}
        self.secret = namespace.store_secret(minio)
        self.record = Recorded(namespace.name, minio.url, minio.env)  # for polling

    def submit(self, manifests, *flags):
        self.namespace.submit(manifests, "--store-secret", self.secret, *flags, env=self.env)

    def command_line(self, command, *args):
        """For `submit`, `stop` and `rerun`. The settings come from one config file."""
        settings = {"store": self.minio.url, "image": IMAGE, "store-secret": self.secret}
        self.config.write_text(json.dumps(settings))
        return command, "-n", self.namespace.name, "--config", self.config, *args

    def run(self, command, *args, manifests=(), check=True):
        """Run one of those to its end. Its stdout and stderr are text."""
        words, text = self.command_line(command, *args), as_file(*manifests)
        result = jobtape(*words, input=text, env=self.minio.env, check=check, timeout=240)
        result.stdout, result.stderr = result.stdout.decode(), result.stderr.decode()
        print(result.stdout[-3000:], result.stderr, sep="")
        return result

    def rbac(self):
        return self.namespace.kubectl("get", "roles,rolebindings", "-o=name").split()

    def ask(self, command, run, *args, check=True):
        run = f"{self.namespace.name}/{run}"
        return jobtape(command, run, *args, env=self.env, check=check)

    def pulled(self, run, folder):
        self.ask("pull", run, folder, check=False)
        files = (path for path in folder.rglob("*") if path.is_file())
        return {str(path.relative_to(folder)): path.read_text() for path in files}

    def wait_for_job(self, name):
        self.namespace.kubectl("wait", "--for=condition=Complete", "--timeout=170s", f"job/{name}")
