"""`sentuit tail`: a topic's committed records as they come."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC
from functools import partial
from itertools import chain
from typing import Any, get_args

import click
import msgspec

from sentuit.cli import options, printing
from sentuit.counting.periods import DAY, period_of, seconds_in
from sentuit.kafka.cluster import Cluster, TopicChanged, open_cluster
from sentuit.kafka.records import Record
from sentuit.kafka.scan import scan
from sentuit.querying.topic import read_deletes
from sentuit.results import read_result, without_text
from sentuit.revisions import Revisions
from sentuit.settings import Settings
from sentuit.stream.rejects import reject_json
from sentuit.tweets.post import Reason


@click.command()
@click.option("--from-start", is_flag=True, help="Begin with the oldest record, not the next.")
@click.option("--since", metavar="TIME", help="Begin then: such as 2h, or 2026-03-01T09:05 in UTC.")
@click.option("--exit", "to_end", is_flag=True, help="Stop at the present end of the topic.")
@click.option("--rejects", is_flag=True, help="Follow the reject topic instead.")
@click.option(
    "--reason",
    multiple=True,
    type=click.Choice(get_args(Reason)),
    metavar="REASON",
    help="Only such rejects.",
)
@click.option("--deletes", is_flag=True, help="Follow the delete topic instead.")
@options.record_topics
@options.reject_topic
def tail(
    from_start: bool,
    since: str | None,
    to_end: bool,
    rejects: bool,
    reason: tuple[str, ...],
    deletes: bool,
    **given: Any,
) -> None:
    """Follow the committed results, one JSON object a line.

    A post that was withdrawn before the command began is printed without its text.

    \b
      sentuit tail --rejects --reason no_text --since 2h --exit | sentuit feed - --field text=nota
    """
    rejects = rejects or bool(reason)
    if rejects and deletes:
        raise click.UsageError("give --rejects or --deletes, not both")
    start = _moment(since) if since else 0 if from_start else None
    settings, reasons = Settings.load(**given), {("reason", each.encode()) for each in reason}
    topic = settings.delete_topic if deletes else settings.output_topic
    topic = settings.reject_topic if rejects else topic
    with suppress(KeyboardInterrupt), open_cluster(settings) as cluster:
        line: Callable[[Record], bytes] = reject_json if rejects else _value
        if start is not None and not (rejects or deletes):
            line = partial(_unless_withdrawn, _revisions(cluster, start))
        for records in follow(cluster, topic, start, to_end):
            chosen = [each for each in records if not reasons or reasons & set(each.headers)]
            printing.write(b"".join(line(record) + b"\n" for record in chosen))


def _value(record: Record) -> bytes:
    return record.value or b""


def _revisions(cluster: Cluster, start: int) -> Revisions:
    """The deletes so far, and the edits too, since a delete may name any version of a post."""
    settings, revisions, has_deletes = cluster.settings, Revisions(), False
    for delete in read_deletes(cluster) if cluster.find(settings.delete_topic)[0] else ():
        revisions.note(delete)
        has_deletes = True
    batches = follow(cluster, settings.output_topic, max(0, start - DAY), to_end=True)
    for record in chain.from_iterable(batches if has_deletes else ()):
        if result := read_result(record.value):
            revisions.note(result)
    return revisions


def _unless_withdrawn(revisions: Revisions, record: Record) -> bytes:
    if (result := read_result(record.value)) and revisions.current(result).get("deleted"):
        return msgspec.json.encode(without_text(result))
    return _value(record)


def _moment(since: str) -> int:
    if "-" in since:
        return period_of(None, since, None, UTC, time.time()).start
    return int(time.time()) - seconds_in(since)


def follow(cluster: Cluster, name: str, start: int | None, to_end: bool) -> Iterator[list[Record]]:
    """From `start`, in seconds since 1970, or else from now. `to_end` stops at the present end."""
    topic = cluster.topic(name)
    ends = cluster.offsets(topic, "stable")
    cursors = dict(ends) if start is None else {}
    if start:
        cursors = cluster.offsets_since(topic, 1000 * start)
    while True:
        ranges = {
            number: range(cursors.get(number, 0), ends.get(number, 0) if to_end else sys.maxsize)
            for number in range(topic.partitions)
        }
        with suppress(TopicChanged):
            for chunk in scan(cluster, topic, ranges):
                cursors[chunk.partition] = chunk.end
                yield chunk.records
            return
        earlier, topic = topic, cluster.topic(name)
        if topic.id != earlier.id:
            cursors, ends = {}, cluster.offsets(topic, "stable")
