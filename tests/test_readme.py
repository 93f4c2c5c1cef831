"""The README's commands run as they are written, except for `make` and the install."""

from tests.support.guide import Guide, steps_of


def test_a_local_run_is_recorded_and_read_and_the_cluster_command_is_the_guides(tmp_path):
    with Guide("README.md", tmp_path, {}) as readme:
        readme.advance("make demo")  # tests/sidecar/injection/test_demo.py runs it
        assert "hello\n" in readme.run("jobtape run", exit_code=1)
        printed = readme.run("jobtape why")
        submit = readme.advance("jobtape submit")

    for words in ("_local/hello: failed (missing-file)", "| hello", "hello is whole"):
        assert words in printed
    assert (tmp_path / "pulled/answer").read_text() == "42\n"
    assert "data.csv" in (tmp_path / "hello.html").read_text()
    assert submit in dict(steps_of("docs/guide-researcher.md"))
