"""Reads given offsets of a topic's committed records, without joining a group."""

from collections.abc import Iterator, Mapping
from contextlib import closing
from typing import NamedTuple

from sentuit.kafka.cluster import Cluster, Topic, partitions_of
from sentuit.kafka.reader import open_consumer
from sentuit.kafka.records import Record

_MOST_RECORDS = 2000


class Chunk(NamedTuple):
    """All the committed records of one partition from offset `start` up to, but without, `end`."""

    partition: int
    start: int
    end: int
    records: list[Record]


def scan(
    cluster: Cluster, topic: Topic, ranges: Mapping[int, range] | None = None
) -> Iterator[Chunk]:
    """Covers each partition's range with consecutive chunks; by default, all that is committed.

    A partition's first chunk starts later than its range if retention has removed the rest. A range
    that ends in the future is waited for. Raises TopicChanged if the topic is re-created or grows.
    """
    if ranges is None:
        ranges = {number: range(end) for number, end in cluster.offsets(topic, "stable").items()}
    oldest = cluster.offsets(topic, "start")
    cursors = {}
    for number, offsets in ranges.items():
        if (start := max(offsets.start, oldest[number])) < offsets.stop:
            cursors[number] = start
        elif offsets:
            yield Chunk(number, offsets.stop, offsets.stop, [])
    with closing(open_consumer(cluster.settings)) as consumer:
        consumer.assign(partitions_of(topic, cursors))
        for partition in partitions_of(topic, cursors):
            consumer.seek(partition, cursors[partition.partition])
        while cursors:
            polled = consumer.poll(500, _MOST_RECORDS)
            cluster.confirm(topic)
            for partition in partitions_of(topic, cursors):
                number, stop = partition.partition, ranges[partition.partition].stop
                start, end = cursors[number], min(consumer.position(partition), stop)
                if end > start:
                    records = [each for each in polled.get(partition, []) if each.offset < end]
                    yield Chunk(number, start, end, records)
                    cursors[number] = end
                if end == stop:
                    consumer.pause(partition)
                    del cursors[number]
