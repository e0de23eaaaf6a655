"""`sentuit rebuild`: clears the counts, unless the topic could not bring them back."""

from typing import Any

import click

from sentuit.cli import options, printing
from sentuit.errors import SentuitError
from sentuit.kafka.cluster import Cluster, Topic, open_cluster
from sentuit.kafka.scan import scan
from sentuit.settings import Settings
from sentuit.store.binding import bind, can_be_rebuilt, note_compaction, start_afresh
from sentuit.store.client import Store
from sentuit.store.snapshot import Snapshot
from sentuit.stream.count_loop import describe


@click.command()
@click.option("--force", is_flag=True, help="Go on even if the topic cannot restore all counts.")
@options.record_topics
@options.redis
def rebuild(force: bool, **given: Any) -> None:
    """Discard the counts, for the workers to count the output topic again. Terms are kept."""
    store = Store(Settings.load(**given))
    with open_cluster(store.settings) as cluster:
        topic, snapshot = cluster.topic(store.settings.output_topic), Snapshot(store)
        output, old = describe(cluster, topic), snapshot.state
        compacted = old.started() and was_compacted(cluster, topic, snapshot)
        if old.started() and not force and (compacted or not can_be_rebuilt(old, output)):
            raise SentuitError(
                f"{topic.name} does not hold all the results that are counted in the namespace "
                f"{store.keys.namespace}, so a rebuild would lose counts: give --force to go on"
            )
        while (state := store.state()).epoch == old.epoch:
            start_afresh(store, state, output.origin)
        if compacted:
            note_compaction(store, state)
        bind(store, output)
    click.echo(f"The counts are cleared. Workers count {topic.name} from its start.")


def was_compacted(cluster: Cluster, topic: Topic, snapshot: Snapshot) -> bool:
    """Compaction may have run and been turned off. So, if none expired, this counts the records."""
    if not can_be_rebuilt(snapshot.state, output := describe(cluster, topic)):
        return output.is_compacted
    ends = cluster.offsets(topic, "stable")
    ranges = {n: range(min(cursor, ends[n])) for n, cursor in snapshot.state.cursors.items()}
    with printing.progress("Checking the topic", unit="offsets") as show:
        records = sum(len(chunk.records) for chunk in scan(cluster, topic, ranges, show))
    return records < snapshot.records
