"""Reads given offsets of a topic's committed records, without joining a group."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from kafka import errors

from sentuit.files.streams import Progress
from sentuit.kafka.cluster import Cluster, Topic, partitions_of
from sentuit.kafka.consumer import Consumer
from sentuit.kafka.records import Record

_MOST_RECORDS, _MOST_BYTES = 2000, 4 * 2**20


class Chunk(NamedTuple):
    """All the committed records of one partition from offset `start` up to, but without, `end`."""

    partition: int
    start: int
    end: int
    records: list[Record]


def scan(
    cluster: Cluster,
    topic: Topic,
    ranges: Mapping[int, range] | None = None,
    progress: Progress | None = None,
) -> Iterator[Chunk]:
    """Covers each partition's range with consecutive chunks, and waits for any future part.

    The default is all that is committed now. Chunks skip only the offsets that retention removed.
    Raises TopicChanged if the topic is re-created or grows. Run one scan of a topic at a time.
    """
    if ranges is None:
        ranges = {number: range(end) for number, end in cluster.offsets(topic, "stable").items()}
    oldest, unread = cluster.offsets(topic, "start"), {}
    for number, offsets in ranges.items():
        if kept := range(max(offsets.start, oldest[number]), offsets.stop):
            unread[number] = kept
        elif offsets:
            yield Chunk(number, offsets.stop, offsets.stop, [])
    if not (total := sum(map(len, unread.values()))):
        return
    if not (consumer := cluster.scanners.get(topic)):
        consumer = cluster.scanners[topic] = Consumer(cluster.settings, topic)
    consumer.client.assign(partitions_of(topic))
    consumer.stop()
    consumer.start({number: offsets.start for number, offsets in unread.items()})
    while unread:
        try:
            taken = _take(consumer)
        except errors.OffsetOutOfRangeError:
            cluster.confirm(topic)
            if cluster.offsets(topic, "start") == oldest:
                raise
            yield from scan(cluster, topic, unread, progress)  # retention has overtaken the scan
            return
        cluster.confirm(topic)
        for number, offsets in list(unread.items()):
            if (end := min(consumer.positions[number], offsets.stop)) > offsets.start:
                records = [record for record in taken[number] if record.offset < end]
                yield Chunk(number, offsets.start, end, records)
                unread[number] = range(end, offsets.stop)
            if not unread[number]:
                consumer.client.pause(*partitions_of(topic, [number]))
                del unread[number]
        if progress:
            progress(total - sum(map(len, unread.values())), total)


def _take(consumer: Consumer) -> dict[int, list[Record]]:
    taken, size = defaultdict(list), 0
    for count, record in enumerate(consumer.records(0.5), 1):
        taken[record.partition].append(record)
        size += record.size
        if count == _MOST_RECORDS or size > _MOST_BYTES:
            break
    return taken
