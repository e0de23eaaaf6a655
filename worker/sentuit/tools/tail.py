"""`sentuit tail`: a topic's committed records as they come."""

import sys
from collections.abc import Iterator
from contextlib import suppress

from sentuit.kafka.cluster import Cluster, TopicChanged
from sentuit.kafka.records import Record
from sentuit.kafka.scan import scan


def follow(cluster: Cluster, name: str, from_start: bool, to_end: bool) -> Iterator[list[Record]]:
    """With `to_end`, stops at what is committed now. Joins no group."""
    topic = cluster.topic(name)
    ends = cluster.offsets(topic, "stable")
    cursors = {} if from_start else dict(ends)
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
