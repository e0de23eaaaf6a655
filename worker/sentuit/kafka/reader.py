"""Reads a topic in micro-batches as one member of a group, from offsets that its owner keeps."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Self

from kafka import ConsumerRebalanceListener, KafkaConsumer, TopicPartition, errors
from kafka.structs import ConsumerGroupMetadata

from sentuit.errors import Unavailable
from sentuit.kafka import header_keys  # noqa: F401
from sentuit.kafka.clients import connect
from sentuit.kafka.cluster import Cluster, Topic, partitions_of
from sentuit.kafka.records import Record
from sentuit.settings import Settings

_IDLE_POLL_MS, _JOINING_POLL_MS = 500, 200


def open_consumer(settings: Settings, **options: Any) -> KafkaConsumer:
    safe = {
        "enable_auto_commit": False,
        "auto_offset_reset": "none",
        "isolation_level": "read_committed",
        "allow_auto_create_topics": False,
        "metrics_enabled": False,
        # A busy partition's next fetch waits behind this one, so this bounds the latency.
        "fetch_max_wait_ms": 100,
        "fetch_max_bytes": 8 * 2**20,
    }
    return connect(KafkaConsumer, settings, **safe | options)


@dataclass
class Assignment:
    """Lives from one rebalance to the next, so nothing read under an old one can be committed."""

    partitions: list[int]
    group: ConsumerGroupMetadata
    cursors: dict[int, int] | None = None
    """How far the owner has stored its work. None until that has been looked up."""
    jumps: dict[int, int] = field(default_factory=dict)
    """Where reading resumed instead, because the topic no longer holds the cursor's offset."""


@dataclass(frozen=True)
class Batch:
    records: list[Record]
    starts: dict[int, int]
    ends: dict[int, int]
    """Past the last record, and past any transaction markers that follow it."""
    behind: dict[int, int]
    jumps: dict[int, int]
    group: ConsumerGroupMetadata


class Reader(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(self, cluster: Cluster, topic: Topic, group: str, **options: Any) -> None:
        self._cluster, self._topic = cluster, topic
        self._assignment: Assignment | None = None
        timeout = cluster.settings.session_timeout_ms
        self.consumer = open_consumer(
            cluster.settings,
            group_id=group,
            session_timeout_ms=timeout,
            heartbeat_interval_ms=min(1000, timeout // 4),
            # Also how long a rebalance waits for a member that is alive but stuck.
            max_poll_interval_ms=max(120_000, timeout),
            **options,
        )
        self.consumer.subscribe([topic.name], listener=self)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(errors.KafkaError):
            self.consumer.close(autocommit=False, timeout_ms=2000)

    def read(
        self, cursors: Callable[[list[int]], dict[int, int] | None], most: int, wait_ms: int
    ) -> Batch | None:
        """Closes at `most` records, or `wait_ms` after the first. None while joining the group.

        The caller must store the batch or `rewind`: the next one starts where this one ends.
        `cursors` gives the stored offsets of some partitions, or None to be asked again.
        """
        assignment = self._assignment
        if not assignment or assignment.cursors is None:
            self.consumer.poll(0 if assignment else _JOINING_POLL_MS)
            if assignment and assignment is self._assignment:
                self._cluster.confirm(self._topic)
                if max(assignment.partitions, default=0) >= self._topic.partitions:
                    raise Unavailable(f"the topic {self._topic.name} was enlarged")
                self._position(assignment, cursors(assignment.partitions))
            return None
        records = self._poll(_IDLE_POLL_MS, most)
        deadline = time.monotonic() + wait_ms / 1000
        while 0 < len(records) < most and assignment is self._assignment:
            if (left := deadline - time.monotonic()) <= 0:
                break
            records += self._poll(1000 * left, most - len(records))
        return self._batch(assignment, records) if assignment is self._assignment else None

    def rewind(self) -> None:
        """Look the cursors up again."""
        if assignment := self._assignment:
            self.consumer.pause(*partitions_of(self._topic, assignment.partitions))
            assignment.cursors = None

    # These three run on the client's I/O thread, inside `poll`, and must not block.
    def on_partitions_revoked(self, revoked: object) -> None:
        self._assignment = None
        # A join that new metadata set off, and that outlasts its poll, is otherwise never finished.
        self.consumer._coordinator.request_rejoin()

    def on_partitions_lost(self, lost: object) -> None:
        self.on_partitions_revoked(lost)

    def on_partitions_assigned(self, assigned: set[TopicPartition]) -> None:
        for partition in assigned:
            self.consumer.pause(partition)
            self.consumer.seek(partition, 0)  # any position, so that the client looks none up
        # Read later, this could be generation -1, for which the broker skips its fencing.
        group = self.consumer.group_metadata()
        if group.generation_id >= 0:
            self._assignment = Assignment(sorted(each.partition for each in assigned), group)

    def _position(self, assignment: Assignment, cursors: dict[int, int] | None) -> None:
        if cursors is None:
            return
        first, last = (self._cluster.offsets(self._topic, where) for where in ("start", "end"))
        assignment.jumps = {}
        for partition in partitions_of(self._topic, assignment.partitions):
            number = partition.partition
            offset = min(max(cursors[number], first[number]), last[number])
            if offset != cursors[number]:
                assignment.jumps[number] = offset
            self.consumer.seek(partition, offset)
            self.consumer.resume(partition)
        assignment.cursors = cursors

    def _poll(self, timeout_ms: float, most: int) -> list[Record]:
        polled = self.consumer.poll(timeout_ms, most)
        return [record for records in polled.values() for record in records]

    def _batch(self, assignment: Assignment, records: list[Record]) -> Batch:
        starts, jumps = assignment.cursors or {}, assignment.jumps
        ends, behind = {}, {}
        for partition in partitions_of(self._topic, assignment.partitions):
            number, position = partition.partition, self.consumer.position(partition, 5000)
            if position is None:
                raise errors.KafkaTimeoutError(f"no position in partition {number}")
            ends[number] = position
            if (highwater := self.consumer.highwater(partition)) is not None:
                behind[number] = max(0, highwater - position)
        assignment.cursors, assignment.jumps = ends, {}
        return Batch(records, starts, ends, behind, jumps, assignment.group)
