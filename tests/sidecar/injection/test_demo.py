import re
import subprocess
import sys
from urllib.request import urlopen

from tests.support.environment import ROOT
from tests.support.processes import JOBTAPE, serving


def test_the_demo_without_a_cluster_says_so_prints_the_record_and_leads_to_the_viewer(tmp_path):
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
    words, path = re.search(r"jobtape (serve .*)\s+.*:8080/([\w/]+)\S*\s*$", record).groups()
    with serving([JOBTAPE, *words.split(), "--port=0"], cwd=tmp_path) as url:
        assert b"bad-data" in urlopen(url + path).read()
