"""Where the labeller's group stands in the input, once no transaction is about to move it."""

import time

from kafka import KafkaConsumer, errors

from sentuit.errors import Unavailable
from sentuit.kafka.cluster import Cluster, Topic, partitions_of


class StableOffsets:
    def __init__(self, cluster: Cluster, consumer: KafkaConsumer, source: Topic) -> None:
        self._cluster, self._consumer, self._source = cluster, consumer, source
        self._waiting_since: float | None = None

    def __call__(self, partitions: list[int]) -> dict[int, int] | None:
        """None while a transaction of a partition's last owner is still open."""
        starts = self._cluster.offsets(self._source, "start")
        offsets = {}
        for partition in partitions_of(self._source, partitions):
            try:
                found = self._consumer.committed(partition, metadata=True, timeout_ms=500)
            except (errors.KafkaTimeoutError, errors.UnstableOffsetCommitError):
                self._check_patience()
                return None
            number = partition.partition
            offsets[number] = found.offset if found and self._source.owns(found) else starts[number]
        self._waiting_since = None
        return offsets

    def _check_patience(self) -> None:
        """Going on from older offsets could double results, so it only says why it waits."""
        self._waiting_since = self._waiting_since or time.monotonic()
        if time.monotonic() - self._waiting_since > self._cluster.settings.patience_seconds:
            raise Unavailable(
                "an open transaction has held the group's offsets past its timeout: look for it "
                "with `kafka-transactions.sh find-hanging`, and see docs/guarantees.md"
            )
