"""`sentuit counts`."""

import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from sentuit.analysis.report import Comparison
from sentuit.cli import options, printing
from sentuit.cli.selection import filter_options, open_counts, source_options
from sentuit.cli.tables import footnotes, report_text
from sentuit.errors import Unavailable

_WATCH_SECONDS = 2


@click.command()
@filter_options
@click.option(
    "--audit",
    "sheets",
    type=options.PATH,
    multiple=True,
    help="Correct it by a sheet of `sentuit sample`. With several, rank their subjects.",
)
@click.option("--watch", is_flag=True, help="Show it again every two seconds.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@click.option("--csv", "as_csv", is_flag=True, help="Print the rows, or the audit, as CSV.")
@source_options
def counts(
    term: tuple[str, ...],
    sheets: tuple[Path, ...],
    watch: bool,
    as_json: bool,
    as_csv: bool,
    **given: Any,
) -> None:
    """Show the counts: by default of all time, a row for each variant.

    Net sentiment is the share of P less the share of N, with its 95% interval. Several --term
    options are compared. With a FILE of tweets or of results, no servers are needed.

    \b
      sentuit counts --last 2h --grain minute --variant MX
      sentuit counts --term movistar --term claro --last 7d --tz America/Lima --no-retweets
      sentuit counts --term movistar --last 8w --grain week
      sentuit counts tweets.csv --term 'movistar -arena' --grain day
    """
    if as_json and as_csv:
        raise click.UsageError("give either --json or --csv, not both")
    if watch and given["file"]:
        raise click.UsageError("a FILE is read once: leave out --watch")
    source, filters = open_counts(given | {"term": term[:1]})

    def show(first: bool) -> None:
        if len(sheets) == 1 and len(term) <= 1:
            answer = Comparison(reports=[source.audited(sheets[0], **filters)])
        elif sheets:
            answer = source.ranked(sheets, term, **filters)
        else:
            answer = source.compare(term or [None], **filters)
        if as_json:
            printing.write(answer.to_json())
        elif as_csv:
            printing.write(answer.to_csv(header=first))
            notices = footnotes(answer.reports, has_variants=not (sheets or filters.get("grain")))
            notices += [
                n for report in answer.reports if report.audit for n in report.audit.notices
            ]
            printing.tell(notices if first else [])
        else:
            if watch:
                click.clear()
            printing.write(report_text(answer).encode())

    show(first=True)
    with suppress(KeyboardInterrupt):
        while watch:
            time.sleep(_WATCH_SECONDS)
            try:
                show(first=False)
            except Unavailable as fault:
                click.echo(fault, err=True)
