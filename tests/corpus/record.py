"""Runs cases to their death and stores what they printed.

    python -m tests.corpus.record [NAME or SUBJECT...]

It needs Linux, root, .venv-trainers and the programs from tools/install-corpus-programs. Read each
new recording: it is only a case once its answer fits what the program really did.
"""

import pickle
import subprocess
import sys
import tempfile

from tests.corpus import recordings
from tests.corpus.cases import RECORDINGS, load_cases
from tests.support.environment import ROOT

UNSHARE = ("unshare", "--net", "--mount", "--uts", "--ipc", "--pid", "--fork", "--kill-child")
SETUP_TIMEOUT = 180


def record(case):
    """Store the case's recording, and return whether it could be made."""
    with tempfile.TemporaryDirectory(prefix="corpus-") as root:
        command = [*UNSHARE, sys.executable, "-m", "tests.corpus.sandbox", root]
        try:
            done = subprocess.run(
                command,
                cwd=ROOT,
                input=pickle.dumps(case),
                capture_output=True,
                timeout=SETUP_TIMEOUT + case.timeout,
                check=True,
            )
        except subprocess.SubprocessError as error:
            print(f"{case.name}: not recorded\n{(error.stderr or b'').decode(errors='replace')}")
            return False
    RECORDINGS.mkdir(exist_ok=True)
    case.recording.write_bytes(done.stdout)
    codes = [replica.exit_code for replica in recordings.decode(done.stdout)]
    print(f"{case.name}: exit codes {codes}, {len(done.stdout):,} bytes", flush=True)
    return True


def main(wanted):
    cases = [case for case in load_cases() if not wanted or wanted & {case.name, case.subject}]
    if unknown := wanted - {word for case in cases for word in (case.name, case.subject)}:
        sys.exit(f"No case or subject is called {', '.join(sorted(unknown))}.")
    if failed := [case.name for case in cases if not record(case)]:
        sys.exit(f"Not recorded: {', '.join(failed)}")


if __name__ == "__main__":
    main(set(sys.argv[1:]))
