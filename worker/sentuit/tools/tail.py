"""`sentuit tail`: a topic's committed records as they come."""

from collections.abc import Iterator
from contextlib import closing

from kafka.consumer.fetcher import ConsumerRecord

from sentuit.kafka.cluster import Cluster, partitions_of
from sentuit.kafka.reader import open_consumer


def follow(
    cluster: Cluster, name: str, from_start: bool, to_end: bool
) -> Iterator[list[ConsumerRecord]]:
    """With `to_end`, stops at what is committed now. Joins no group."""
    topic = cluster.topic(name)
    ends = cluster.offsets(topic, "stable")
    starts = cluster.offsets(topic, "start") if from_start else ends
    with closing(open_consumer(cluster.settings, auto_offset_reset="earliest")) as consumer:
        consumer.assign(partitions_of(topic))
        for partition in partitions_of(topic):
            consumer.seek(partition, starts[partition.partition])
        while not to_end or any(
            consumer.position(partition) < ends[partition.partition]
            for partition in partitions_of(topic, ends)
        ):
            yield from consumer.poll(500).values()
            if not to_end and (now := cluster.topic(name)) != topic:
                consumer.assign(partitions_of(now))
                if now.id != topic.id:
                    consumer.seek_to_beginning()
                topic = now
