"""Runs one case in something like a container, and prints its recording.

record.py starts this as the first process of new network, mount, host name and process namespaces.
The case has only the loopback interface, sees the machine's programs read-only, and works in /app.
"""

import os
import pickle
import re
import shutil
import socket
import subprocess
import sys
from pathlib import Path

from tests.corpus import recordings
from tests.corpus.job import run_job
from tests.support.environment import NO_CLOUD, ROOT

TRAINERS = ROOT / ".venv-trainers"
PROGRAMS = ROOT / ".tools/corpus"  # from tools/install-corpus-programs
SYSTEM = ("/bin", "/etc", "/lib", "/lib64", "/sbin", "/usr")
NETWORK_FILES = {
    "hosts": "127.0.0.1 localhost trainer\n",
    "resolv.conf": "nameserver 127.0.0.1\n",
}
OFFLINE = {
    "DO_NOT_TRACK": "1",
    "GOPROXY": "off",
    "GOTOOLCHAIN": "local",
    "CARGO_NET_OFFLINE": "true",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_OFFLINE": "1",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # keeps Ray on the loopback address
    "RAY_USAGE_STATS_ENABLED": "0",
    "WANDB_ERROR_REPORTING": "false",
    "WANDB_MODE": "disabled",
}
PUBLIC_HOST = re.compile(rb"(?<=https://)[\w.-]+\.(?:org|co)\b")  # in the links of messages


def installations():
    """Return the folder of each installed program, by the neutral path that recordings give it."""
    folders = {
        "/opt/venv/lib/python3.11/site-packages": PROGRAMS / "python",
        "/opt/venv": TRAINERS,
        "/opt/conda": PROGRAMS / "conda",
        "/usr/local": (TRAINERS / "bin/python").resolve().parents[1],
    }
    if shutil.which("rustc"):
        sysroot = subprocess.check_output(["rustc", "--print", "sysroot"], text=True)
        folders["/opt/rust"] = Path(sysroot.strip())
    return {neutral: folder for neutral, folder in folders.items() if folder.exists()}


def environment(folders):
    path = [*(f"{folder}/bin" for folder in folders), "/usr/sbin", "/usr/bin", "/sbin", "/bin"]
    basics = {"HOME": "/home/user", "HOSTNAME": "trainer", "LANG": "C.UTF-8"}
    paths = {"PATH": ":".join(path), "PYTHONPATH": str(PROGRAMS / "python")}
    # Lightning loads mpi4py wherever it is installed, and mpi4py looks only beside Python.
    paths["MPI4PY_LIBMPI"] = str(PROGRAMS / "conda/lib/libmpi.so")
    return basics | paths | NO_CLOUD | OFFLINE


def enter(root, folders):
    """Make the empty folder `root` the root of the file system."""

    def mount(target, *arguments):
        (root / target.lstrip("/")).mkdir(parents=True, exist_ok=True)
        subprocess.run(["mount", *arguments, f"{root}{target}"], check=True)

    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    socket.sethostname("trainer")
    for folder in (*filter(os.path.exists, SYSTEM), *map(str, folders)):
        mount(folder, "--bind", "-o", "ro", folder)
    mount("/dev", "--rbind", "/dev")
    mount("/dev/shm", "-t", "tmpfs", "-o", "size=64m", "shm")
    mount("/proc", "-t", "proc", "proc")
    mount("/sys", "-t", "sysfs", "-o", "ro", "sysfs")
    for name, text in NETWORK_FILES.items():
        (root / name).write_text(text)
        subprocess.run(["mount", "--bind", root / name, root / "etc" / name], check=True)
    for folder in ("app", "home/user", "tmp", "var/tmp"):
        (root / folder).mkdir(parents=True, exist_ok=True)
    # Or Ray would ask the metadata servers which cloud this is.
    (root / "home/user/ray_bootstrap_config.yaml").write_text("provider: {type: local}")
    os.chroot(root)
    os.chdir("/app")


def main(root):
    if os.getpid() != 1:
        sys.exit("This changes mounts and the host name. Use python -m tests.corpus.record.")
    case, installed = pickle.load(sys.stdin.buffer), installations()
    variables = environment(installed.values())
    enter(root, installed.values())
    for name, text in case.files.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
    if case.setup:
        subprocess.run(["bash", "-ec", case.setup], env=variables, stdout=sys.stderr, check=True)

    recording = recordings.encode(run_job(case.commands, variables, case.timeout, case.grace))

    for neutral, folder in installed.items():
        recording = recording.replace(bytes(folder), neutral.encode())
    recording = PUBLIC_HOST.sub(b"example.com", recording)
    sys.stdout.buffer.write(recording.replace(b"/tmp/", b"/scratch/"))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
