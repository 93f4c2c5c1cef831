import re
import subprocess
import sys

from tests.support.environment import ROOT


def test_the_demo_without_a_cluster_says_so_and_prints_the_record(tmp_path):
    command = [sys.executable, ROOT / "tools/demo.py", "--local"]

    printed = subprocess.check_output(command, cwd=tmp_path, text=True)

    story, record = printed.split("The record is still there")
    assert "records a local process" in story
    for words in (
        "step 6 loss 0.68",
        "failed (bad-data)",
        "train.py:17, in parse",
        "pulled/metrics.txt",
    ):
        assert words in record
    shown = re.search(r"(?s)\nKey line\n(.*?)\n\.\.\.\n", (ROOT / "README.md").read_text())[1]
    assert shown in re.sub(r"\S*/train\.py", "/app/train.py", record)
