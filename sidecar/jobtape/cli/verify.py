"""jobtape verify"""

from typing import Annotated

import typer

from jobtape.cli import options


def command(
    run: options.RunArgument,
    store: options.StoreOption = options.DEFAULT_STORE,
    namespace: options.RunNamespaceOption = None,
    allow_seams: Annotated[
        bool,
        typer.Option(
            "--allow-seams",
            help=(
                "Also accept `unproved` logs: those in which no lines are known to be missing, but "
                "a loss cannot be ruled out, as after a log rotation."
            ),
        ),
    ] = False,
    output: options.FormatOption = options.TextOrJson.text,
) -> None:
    """Check that a run's logs are complete and that all its checksums match.

    The exit code is 0 if so. Otherwise the command lists what is missing or damaged, and exits with
    1.

    Example: jobtape verify ml/train --store s3://runs
    """
    from jobtape_archive.common.printable import one_line
    from jobtape_reader.query.spec import as_json
    from jobtape_reader.query.verify import verify
    from jobtape_reader.terminal.stdout import show

    record = options.open_run(store, run, namespace, refresh=True)
    result = verify(record)
    passes = result.passes(allow_seams=allow_seams)
    if output is options.TextOrJson.json:
        show(as_json({"run": record.full_name, "ok": passes, **vars(result)}))
    else:
        for finding in result.findings:
            place = [finding.pod, finding.container, finding.instance]
            where = "/".join(str(part) for part in place if part is not None) or record.full_name
            show(one_line(f"{where}: {finding.message}"))
        complete = sum(log.state == "complete" for log in result.logs)
        verdict = "is whole" if not result.findings else "has no known loss"
        verdict = verdict if passes else "did not pass verification"
        counts = f"{complete} of {len(result.logs)} logs are complete"
        show(one_line(f"{record.full_name} {verdict}: {counts}."))
    raise typer.Exit(0 if passes else 1)
