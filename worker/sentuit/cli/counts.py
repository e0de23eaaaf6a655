"""Commands that read the counts, and the tweets behind them."""

import time
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sentuit.cli import options, printing
from sentuit.errors import Unavailable

if TYPE_CHECKING:
    from sentuit.analysis.filters import Filter
    from sentuit.querying.counts import Counts

_WATCH_SECONDS = 2
_TWEETS_AT_ONCE = 1000

_filters = options.together(
    click.argument("file", type=options.PATH, required=False),
    click.option(
        "--term",
        multiple=True,
        help="A tracked term or subject. With a FILE, any term, or a subject's query.",
    ),
    click.option("--variant", help="One country, such as MX, or `unknown`."),
    click.option("--last", metavar="DURATION", help="Such as 30m, 2h or 7d."),
    click.option("--since", metavar="TIME", help="Such as 2026-03-01 or 2026-03-01T09:05."),
    click.option("--until", metavar="TIME", help="Not included. [default: now]"),
    click.option(
        "--grain",
        type=click.Choice(["minute", "hour", "day", "auto"], case_sensitive=False),
        help="The size of the buckets.",
    ),
    click.option("--timezone", "--tz", metavar="ZONE", help="Such as America/Lima. [default: UTC]"),
    click.option("--retweets/--no-retweets", default=True, help="[default: included]"),
)
_sources = options.together(options.redis, options.input_file, options.model)
selection = options.together(
    _filters,
    click.option("--polarity", metavar="LABEL", help="Only N, NEU, NONE or P."),
    options.broker,
    options.output_topic,
    _sources,
)


def open_counts(given: dict[str, Any]) -> tuple["Counts", "Filter"]:
    """Splits the options of `selection` into a source of counts and a filter."""
    from sentuit.analysis.filters import Filter, Selection
    from sentuit.querying.counts import Counts

    file, terms = given.pop("file"), given.pop("term")
    if len(terms) > 1:
        raise click.UsageError("give one --term: only `sentuit counts` compares several")
    filters: Any = {name: given.pop(name) for name in Filter.__annotations__ if name in given}
    filters["term"] = terms[0] if terms else None
    if not file:
        return Counts.connect(**given), filters
    Selection.of(filters | {"grain": None}, time.time())  # a mistake must not wait for the file
    with printing.progress("Reading", "bytes") as show:
        return Counts.from_file(options.path_or_stdin(file), show, **given), filters


@click.command()
@_filters
@click.option(
    "--audit", "sheet", type=options.PATH, help="Correct it by a sheet of `sentuit sample`."
)
@click.option("--watch", is_flag=True, help="Show it again every two seconds.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@click.option("--csv", "as_csv", is_flag=True, help="Print the rows, or the audit, as CSV.")
@_sources
def counts(
    term: tuple[str, ...],
    sheet: Path | None,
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
      sentuit counts tweets.csv --term 'movistar -arena' --grain day
    """
    from sentuit.analysis.export import audit_csv, report_csv, report_json
    from sentuit.cli.reports import footnotes, report_text

    if as_json and as_csv:
        raise click.UsageError("give either --json or --csv, not both")
    if watch and given["file"]:
        raise click.UsageError("a FILE is read once: leave out --watch")
    if sheet and len(term) > 1:
        raise click.UsageError("a sheet is of one term: give --audit one --term at most")
    source, filters = open_counts(given | {"term": term[:1]})

    def show(first: bool) -> None:
        if sheet:
            reports = [source.audited(sheet, **filters)]
        else:
            reports = source.compare(term or [None], **filters).reports
        if as_json:
            printing.write(report_json(reports))
        elif as_csv and (audit := reports[0].audit):
            printing.write(audit_csv(reports[0], header=first))
            _tell([*reports[0].notices, *audit.notices] if first else [])
        elif as_csv:
            printing.write(report_csv(reports, header=first))
            _tell(footnotes(reports) if first else [])
        else:
            if watch:
                click.clear()
            printing.write(report_text(reports).encode())

    show(first=True)
    with suppress(KeyboardInterrupt):
        while watch:
            time.sleep(_WATCH_SECONDS)
            try:
                show(first=False)
            except Unavailable as fault:
                click.echo(fault, err=True)


@click.command()
@click.option("--csv", "as_csv", is_flag=True, help="Write CSV instead of JSON Lines.")
@selection
def tweets(as_csv: bool, **given: Any) -> None:
    """List the tweets behind a figure of `sentuit counts`, a result a line.

    They are read from the output topic, or from FILE. A deleted post is listed without its text.

    \b
      sentuit tweets --term movistar --last 24h --polarity N --csv > complaints.csv
    """
    from sentuit.files import writing
    from sentuit.settings.files import FileSettings

    source, filters = open_counts(given)
    with printing.progress("Searching", "results") as show:
        listing = source.tweets(show, **filters)
        batches = iter(lambda: list(islice(listing, _TWEETS_AT_ONCE)), [])
        first = next(batches, [])
        # The header comes first, so only kept fields that are named or seen by then get a column.
        seen = (path for tweet in first for path in tweet.get("extra", ()))
        kept = list(dict.fromkeys([*FileSettings.load(keep=given["keep"]).keep, *seen]))
        printing.write(writing.result_header(kept) if as_csv else b"")
        render = partial(writing.result_rows, keep=kept) if as_csv else writing.json_lines
        for batch in chain([first], batches):
            printing.write(render(batch))
    _tell(listing.notices)


@click.command()
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@click.option("--stored", is_flag=True, help="Use only the tweets in Redis: quick, with no Kafka.")
@selection
def explain(as_json: bool, stored: bool, **given: Any) -> None:
    """Show what sets a range's tweets apart from those before it.

    It gives their words, hashtags, mentions and repeated texts, and some typical tweets. They are
    read from the output topic, or from FILE.

    \b
      sentuit explain --term movistar --since 2026-03-01T09:00 --until 2026-03-01T10:00
    """
    from sentuit.cli.reports import explanation_text

    source, filters = open_counts(given)
    with printing.progress("Searching", "results") as show:
        explanation = source.explain(show, stored, **filters)
    text = explanation.model_dump_json() + "\n" if as_json else explanation_text(explanation)
    printing.write(text.encode())


@click.command()
@click.option("--host", "dashboard_host", help="[default: 127.0.0.1]")
@click.option("--port", "dashboard_port", type=int, help="[default: $PORT, or 8050]")
@options.redis
def dashboard(**given: Any) -> None:
    """Serve a live, read-only page of the counts. It has no login: see docs/operations.md."""
    from sentuit.dashboard.server import serve
    from sentuit.logs import start_logging
    from sentuit.settings import DashboardSettings

    settings = DashboardSettings.load(**given)
    start_logging(settings.log_level)
    serve(settings)


def _tell(notices: list[str]) -> None:
    for notice in notices:
        click.echo(notice, err=True)


COMMANDS = [counts, tweets, explain, dashboard]
