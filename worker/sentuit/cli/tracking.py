"""`sentuit track`: chooses the terms and subjects that are counted apart."""

import sys
from datetime import UTC, datetime
from typing import Any

import click

from sentuit.cli import options, printing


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


COMMANDS = [track]
