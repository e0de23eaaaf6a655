"""`sentuit track`: chooses the terms and subjects that are counted apart."""

from collections.abc import Sequence
from time import gmtime, strftime
from typing import Any

import click

from sentuit.cli import options, printing
from sentuit.cli.rebuild import was_compacted
from sentuit.counting.queries import missing_fields
from sentuit.counting.scope import Measure, Term, term_name
from sentuit.errors import SentuitError
from sentuit.files.streams import Progress
from sentuit.kafka.cluster import Cluster, open_cluster
from sentuit.kafka.scan import scan
from sentuit.settings import Settings
from sentuit.store.backfill import next_pass
from sentuit.store.binding import refuse_other_topic
from sentuit.store.client import Store
from sentuit.store.sampling import trim_samples
from sentuit.store.snapshot import Snapshot
from sentuit.store.tracking import add_subject, add_terms, remove_terms, tracked_name


@click.group()
def track() -> None:
    """Add, remove and list the terms and subjects that are counted apart. Workers keep running."""


@track.command("add")
@click.argument("terms", nargs=-1, required=True)
@click.option("--name", help="Add one subject of this name. The argument is then its query.")
@click.option("--backfill", is_flag=True, help="Also count them back through the output topic.")
@click.option("--tone", is_flag=True, help="Count each tweet's own polarity, not that towards it.")
@options.broker
@options.output_topic
@options.redis
def add(terms: tuple[str, ...], name: str | None, backfill: bool, tone: bool, **given: Any) -> None:
    """Count words, phrases, hashtags or mentions from now on. Quote a phrase or a hashtag.

    A subject is a query in X's search syntax, with a name. Put `--` before a query that starts
    with `-`. A backfill that was interrupted goes on where it stopped when it is run again.

    \b
      sentuit track add --backfill Telefónica 'fibra óptica' '#5G' @movistar_es
      sentuit track add --name Movistar '(movistar* OR @movistar*) -arena -from:movistar_es'
    """
    store = Store(Settings.load(**given))
    measure: Measure = "tone" if tone else "towards"
    if name is None:
        add_terms(store, terms, measure)
    elif len(terms) > 1:
        raise click.UsageError("a subject has one query: put all of it in single quotes")
    else:
        add_subject(store, name, terms[0], measure)
        kept = {path.lower() for path in store.settings.keep}
        for path in missing_fields(terms[0], {*kept, "author"}):
            note = f"{path}: is read as a kept field, so the workers need `--keep {path}`."
            click.echo(note, err=True)
        terms = (name,)
    if backfill:
        progress = printing.progress("Counting back", unit="offsets")
        with open_cluster(store.settings) as cluster, progress as show:
            backfill_terms(cluster, store, terms, show)
    tracked = store.state().live_terms
    _print_terms([tracked[key] for key in dict.fromkeys(map(term_name, terms)) if key in tracked])


@track.command("remove")
@click.argument("terms", nargs=-1, required=True)
@options.redis
def remove(terms: tuple[str, ...], **given: Any) -> None:
    """Stop counting terms, and delete their counts. Take them out of SENTUIT_TRACK too.

    If it is interrupted, run it again.
    """
    remove_terms(Store(Settings.load(**given)), terms)


@track.command("list")
@options.redis
def list_terms(**given: Any) -> None:
    """Show each term and subject, since when it has been counted, and which polarity."""
    terms = [term for _, term in sorted(Store(Settings.load(**given)).state().terms.items())]
    _print_terms(terms)
    if any(term.status == "removing" for term in terms):
        click.echo("If a removal was interrupted, run `sentuit track remove` again.", err=True)


def backfill_terms(cluster: Cluster, store: Store, terms: Sequence[str], show: Progress) -> None:
    topic, snapshot = cluster.topic(cluster.settings.output_topic), Snapshot(store)
    names = [tracked_name(snapshot.state, term) for term in terms]
    if any(map(snapshot.state.uncounted, names)) and was_compacted(cluster, topic, snapshot):
        raise SentuitError(
            f"{topic.name} was compacted, which deletes results, so the terms count only from now"
        )
    while counting := next_pass(store, names):
        refuse_other_topic(counting.state, topic.name, topic.id)
        for partition, start, end, records in scan(cluster, topic, counting.ranges, show):
            if not counting.count(partition, range(start, end), records):
                break
            trim_samples(store)
        if not counting.ranges:
            counting.finish()


def _print_terms(terms: list[Term]) -> None:
    rows = [("term", "counted since", "status", "measure", "query")]
    for term in terms:
        since = strftime("%Y-%m-%d %H:%M:%S UTC", gmtime(term.since)) if term.since else "the start"
        rows.append((term.text, since, term.status, term.measure, term.query or ""))
    columns = 5 if any(term.query for term in terms) else 4
    text = printing.table([row[:columns] for row in rows], left=range(columns))
    click.echo(text if terms else "No terms are tracked: add some with `sentuit track add`.")
