"""Runs the named benchmarks, or all of them, one at a time: python -m bench [NAME...]"""

import os
import pkgutil
import subprocess
import sys
import time
from importlib import import_module

import bench
from bench.table import markdown
from tests.support.environment import ROOT, isolate

LOCK = os.environ.get("CLUSTER_STATE", "/var/tmp/cluster") + ".lock"
WRAPPERS = {
    None: ["flock", LOCK],  # so that no cluster runs beside it
    "cluster": [ROOT / "tools/with-cluster"],
    "image": [ROOT / "tools/with-cluster", "--image"],
}


def run_alone(name):
    module = import_module(f"bench.{name}")
    if not hasattr(module, "measure"):
        return 0
    print(f"\n## {name}\n", flush=True)
    began = time.monotonic()
    command = [*WRAPPERS[getattr(module, "NEEDS", None)], sys.executable, "-m", "bench"]
    environment = {**os.environ, **getattr(module, "CLUSTER_SETTINGS", {})}
    code = subprocess.run([*command, "--here", name], env=environment).returncode
    print(f"\nThat took {(time.monotonic() - began) / 60:.1f} minutes.", flush=True)
    return code


if sys.argv[1:2] == ["--here"]:
    isolate()
    # The tests' helpers print as they go, and so do the programs that they start.
    with open(os.dup(sys.stdout.fileno()), "w") as results:
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        print(markdown(import_module(f"bench.{sys.argv[2]}").measure()), file=results)
else:
    names = [m.name for m in pkgutil.iter_modules(bench.__path__) if m.name != "__main__"]
    sys.exit(max([run_alone(name) for name in sys.argv[1:] or names]))
