"""A team's own signatures, and one answer through every way of asking."""

import json
from dataclasses import asdict

import pytest

from jobtape import Archive, UsageError
from jobtape_reader.diagnosis.signatures.loading import LARGEST_FILE, read_rules
from tests.support.diagnosis import Replica, steps, traceback, write_replicas

RULE = """\
- pattern: 'feature store: (?P<table>\\w+) is locked'
  category: rate-limit
  remedy: Ask the data team to unlock {table}.
  retry: no
"""
LINE = "OSError: feature store: users is locked (No space left on device) <b>"


@pytest.fixture
def rules(store, tmp_path_factory):
    write_replicas(store, Replica([*steps(1, 3), *traceback(LINE, "[rank4]: ")]))
    path = tmp_path_factory.mktemp("rules") / "rules.yaml"
    path.write_text(RULE)
    return path


def test_a_teams_rule_is_tried_first(cli, rules, monkeypatch):
    without = json.loads(cli("why", "train", "-o", "json").out)
    found = json.loads(cli("why", "train", "--rules", rules, "-o", "json").out)
    monkeypatch.setenv("JOBTAPE_RULES", str(rules))

    assert (without["category"], found["category"]) == ("disk-full", "rate-limit")
    assert (found["remedy"], found["retry"]) == ("Ask the data team to unlock users.", False)
    assert json.loads(cli("why", "train", "-o", "json").out) == found


def test_the_text_the_report_and_python_give_the_same_answer(cli, store, rules):
    found = json.loads(cli("why", "train", "--rules", rules, "-o", "json").out)
    text = cli("why", "train", "--rules", rules).lines
    page = cli("report", "train", "--rules", rules, "-o", "-").out.decode()
    verdict = asdict(Archive(store.url).run("train").why(rules=rules))

    assert verdict.items() <= found.items()
    assert (verdict["replica"], verdict["rank"], verdict["key_line"]) == ("main-0", 4, LINE)
    assert text[:2] == ["ml/train: failed (rate-limit)", found["summary"]]
    assert text[2].startswith("Confidence: high.")
    assert text[4:7] == ["Key line", f"  {found['frames'][0]}", f"  {LINE}"]
    assert found["remedy"] in page
    assert f"<b>{LINE.replace('<b>', '&lt;b&gt;')}</b>" in page


def test_a_rule_can_call_an_error_harmless(cli, rules):
    rules.write_text("- pattern: feature store\n  role: harmless\n")

    assert cli("why", "train", "--rules", rules).lines[0] == "ml/train: failed (error)"


@pytest.mark.parametrize(
    "data",
    [
        RULE.replace("\n", "\r\n").encode("utf-8-sig"),
        RULE.encode("utf-16"),
        f"# ours\n---\n{RULE}\n---\n".encode(),
        RULE.replace("- ", "  ").encode(),
        RULE.replace("no\n", "False").encode(),
    ],
    ids=["from Windows", "UTF-16", "documents", "one rule, no list", "no last newline"],
)
def test_a_file_as_people_save_it_gives_the_same_rules(rules, data):
    clean = read_rules(rules)
    rules.write_bytes(data)

    assert read_rules(rules) == clean


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        (RULE + RULE.replace("rate-limit", "ratelimit"), 6, "Did you mean rate-limit?"),
        (RULE + RULE.replace("remedy", "remdy"), 7, "Did you mean remedy?"),
        (RULE + RULE.replace("is locked", "(locked"), 5, "pattern is not a regular expression"),
        (RULE + "- pattern: '(?!a)b'\n", 5, "use `unless`"),
        (RULE + "- pattern: 'a|'\n", 5, "matches even an empty line"),
        (RULE + "- pattern: [ERROR]\n", 5, "single quotes"),
        (RULE + "- pattern: x\n  category: crash\n", 5, "has no remedy"),
        (RULE + "  sample: all is well\n", 1, "does not match its own sample"),
        (RULE + "  pattern: again\n", 5, "pattern twice"),
        (RULE + "\tmeaning: x\n", 5, "not valid YAML"),
        (RULE + "- pattern: a\xa0b\n", 5, "no-break space"),
        (RULE + "- only words\n", 5, "not a rule"),
        (RULE + "- pattern: \x00\n", 5, "cannot be read as text"),
        ("[" * 5000, 1, "nested too deeply"),
    ],
)
def test_a_bad_rule_gets_its_file_and_line(cli, rules, text, line, words):
    rules.write_text(text)

    said = cli("why", "train", "--rules", rules, code=2).err

    assert f"{rules}:{line}: " in said
    assert words in said
    assert "\n" not in said


def test_a_missing_or_huge_file_is_refused(tmp_path):
    with pytest.raises(UsageError, match="Cannot read the rules"):
        read_rules(tmp_path / "none.yaml")
    (tmp_path / "huge.yaml").write_bytes(b"#" * (LARGEST_FILE + 1))
    with pytest.raises(UsageError, match="limit of 1 MiB"):
        read_rules(tmp_path / "huge.yaml")
