"""Commands that read the counts, or choose what is counted."""

import sys
import time
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import click

from sentuit.cli import options, printing
from sentuit.errors import Unavailable

_WATCH_SECONDS = 2


@click.command()
@click.option("--variant", help="One country, such as MX, or `unknown`.")
@click.option("--term", help="One tracked term.")
@click.option("--last", metavar="DURATION", help="Such as 30m, 2h or 7d.")
@click.option("--since", metavar="TIME", help="Such as 2026-03-01 or 2026-03-01T09:05.")
@click.option("--until", metavar="TIME", help="Not included. [default: now]")
@click.option("--grain", type=click.Choice(["minute", "hour", "day"]), help="A row for each.")
@click.option("--timezone", "--tz", metavar="ZONE", help="Such as America/Lima. [default: UTC]")
@click.option("--retweets/--no-retweets", default=True, help="[default: included]")
@click.option("--watch", is_flag=True, help="Show it again every two seconds.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@click.option("--csv", "as_csv", is_flag=True, help="Print the table's rows as CSV.")
@options.redis
def counts(
    watch: bool,
    as_json: bool,
    as_csv: bool,
    redis_url: str | None,
    namespace: str | None,
    **query: Any,
) -> None:
    """Show the counts: by default of all time, a row for each variant.

    Net sentiment is the share of P less the share of N, with its 95% interval.

    \b
      sentuit counts --last 2h --grain minute --variant MX
      sentuit counts --term movistar --last 7d --grain day --tz America/Lima --no-retweets
    """
    from sentuit.analysis.queries import Counts
    from sentuit.cli.reports import report_csv, report_text

    if as_json and as_csv:
        raise click.UsageError("give either --json or --csv, not both")
    reader = Counts.connect(redis_url, namespace)

    def show(first: bool) -> None:
        report = reader.query(**query)
        if as_json:
            printing.write(report.model_dump_json().encode() + b"\n")
        elif as_csv:
            printing.write(report_csv(report, with_header=first))
            for notice in report.notices if first else ():
                click.echo(notice, err=True)
        else:
            if watch:
                click.clear()
            printing.write(report_text(report).encode())

    show(first=True)
    with suppress(KeyboardInterrupt):
        while watch:
            time.sleep(_WATCH_SECONDS)
            try:
                show(first=False)
            except Unavailable as fault:
                click.echo(fault, err=True)


@click.group()
def track() -> None:
    """Add, remove and list the terms that are counted apart. Workers keep running."""


@track.command("add")
@click.argument("terms", nargs=-1, required=True)
@click.option("--backfill", is_flag=True, help="Also count them back through the output topic.")
@options.broker
@options.output_topic
@options.redis
def add(terms: tuple[str, ...], backfill: bool, **given: Any) -> None:
    """Count words, phrases, hashtags or mentions from now on. Quote a phrase or a hashtag.

    A backfill that was interrupted goes on where it stopped when it is run again.

    \b
      sentuit track add --backfill Telefónica 'fibra óptica' '#5G' @movistar_es
    """
    from sentuit.counts.store import Store
    from sentuit.counts.terms import term_key
    from sentuit.counts.tracking import add_terms
    from sentuit.kafka.cluster import open_cluster
    from sentuit.settings import Settings
    from sentuit.tools.backfill import Backfill

    store = Store(Settings.load(**given))
    add_terms(store, terms)
    if backfill:
        with open_cluster(store.settings) as cluster:
            for term in terms:
                counting = Backfill(cluster, store, term)
                with click.progressbar(length=counting.size(), label=term, file=sys.stderr) as bar:
                    counting.run(bar.update)
    tracked = store.state().live_terms
    _list_terms([tracked[key] for key in map(term_key, terms) if key in tracked])


@track.command("remove")
@click.argument("terms", nargs=-1, required=True)
@options.redis
def remove(terms: tuple[str, ...], **given: Any) -> None:
    """Stop counting terms, and delete their counts. Take them out of SENTUIT_TRACK too."""
    from sentuit.counts.store import Store
    from sentuit.counts.tracking import remove_terms
    from sentuit.settings import Settings

    remove_terms(Store(Settings.load(**given)), terms)


@track.command("list")
@options.redis
def list_terms(**given: Any) -> None:
    """Show each term, and since when it has been counted."""
    from sentuit.analysis.queries import Counts

    _list_terms(Counts.connect(**given).terms())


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


def _list_terms(terms: list[Any]) -> None:
    def since(moment: int | None) -> str:
        return (
            f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%d %H:%M:%S} UTC"
            if moment
            else "the start"
        )

    rows = [(term.text, since(term.since), term.status) for term in terms]
    text = printing.table([("term", "counted since", "status"), *rows], left=range(3))
    click.echo(text if rows else "No terms are tracked: add some with `sentuit track add`.")


COMMANDS = [counts, track, dashboard]
