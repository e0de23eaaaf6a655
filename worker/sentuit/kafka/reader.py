"""Reads a topic in batches as one member of a group, from offsets that the caller stores.

A partition's *cursor* is the first offset whose work is not stored yet. A *jump* is where reading
went on instead, because the topic no longer holds the cursor's offset.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import wait
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Protocol

from kafka import ConsumerRebalanceListener, TopicPartition, errors
from kafka.structs import ConsumerGroupMetadata

from sentuit.clock import Timer
from sentuit.errors import Unavailable
from sentuit.kafka import workarounds
from sentuit.kafka.clients import in_background
from sentuit.kafka.cluster import Cluster, Topic, TopicChanged, partitions_of
from sentuit.kafka.consumer import Consumer
from sentuit.kafka.records import Record

log = logging.getLogger(__name__)

MOST_BATCH_BYTES = 8 * 2**20
_GROUP_POLL_SECONDS, _STORING_POLL_SECONDS = 0.2, 0.005
_IDLE_SECONDS, _SLOWEST_WORK_SECONDS = 0.5, 1800


class Handler(Protocol):
    """The code that a Reader reads for. While `going_on`, the two go through these steps.

    1. After each rebalance or `Reader.rewind`, the reader asks `cursors` where to start.
    2. It offers records to `take`. The offer ends at MOST_BATCH_BYTES, or once the wait for more
       records is over and the last batch has been stored. It may hold no records.
    3. It yields what was taken as a Batch, unless a rebalance came meanwhile.
    4. The handler stores the batch, itself or by `Reader.store`, or else calls `Reader.rewind`.
       The next batch starts where this one ends.
    """

    def going_on(self) -> bool:
        """False ends the reading. It is also called during slow work, as a sign of life."""

    def cursors(self, partitions: list[int]) -> dict[int, int] | None:
        """Where to start in each partition, or None if the reader should ask again later."""

    def take(self, records: Iterator[Record]) -> list[Record]:
        """Takes as many records as fit in one batch, and returns every one that it took."""


@dataclass
class Assignment:
    """The partitions that this member holds from one rebalance to the next."""

    partitions: list[int]
    generation: ConsumerGroupMetadata
    cursors: dict[int, int] | None = None
    """None until they have been looked up."""
    jumps: dict[int, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Batch:
    topic: Topic
    records: list[Record]
    starts: dict[int, int]
    ends: dict[int, int]
    """For each partition, the offset after its last record and any transaction markers."""
    behind: dict[int, int]
    """How many offsets follow `ends`, where the broker has said."""
    jumps: dict[int, int]
    generation: ConsumerGroupMetadata

    def __str__(self) -> str:
        first = {record.partition: record.offset for record in reversed(self.records)}
        last = {record.partition: record.offset for record in self.records}
        spans = [
            f"offset {at}" if at == first[n] else f"offsets {first[n]} to {at}"
            for n, at in last.items()
        ]
        return ", ".join(map("{} of partition {}".format, spans, last)) + f" of {self.topic.name}"


class Reader(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(
        self,
        cluster: Cluster,
        topic: Topic,
        group: str,
        handler: Handler,
        wait_ms: int,
        **options: Any,
    ) -> None:
        """A batch waits `wait_ms` after its first record for more."""
        self._cluster, self._topic, self._handler = cluster, topic, handler
        self._wait_seconds = wait_ms / 1000
        self._storing = in_background(lambda: None)
        self._assignment: Assignment | None = None
        self._unstable: Timer | None = None
        timeout = cluster.settings.session_timeout_ms
        membership = {
            "group_id": group,
            "session_timeout_ms": timeout,
            "heartbeat_interval_ms": min(1000, timeout // 4),
            # Also how long a rebalance waits for a member that is alive but stuck.
            "max_poll_interval_ms": max(120_000, 2 * timeout),
        }
        self._consumer = Consumer(cluster.settings, topic, **membership | options)
        self._consumer.client.subscribe([topic.name], listener=self)

    def close(self) -> None:
        wait([self._storing])
        self._consumer.close()

    def __iter__(self) -> Iterator[Batch]:
        while self._handler.going_on():
            if self._storing.done():
                self._storing.result()  # raises if it failed
            assignment = self._assignment
            if assignment and assignment.cursors is not None:
                records = self._handler.take(self._offer(assignment))
                if assignment is self._assignment:
                    yield self._batch(assignment, records)
                continue
            self._consumer.poll_group(0 if assignment else _GROUP_POLL_SECONDS)
            if assignment and assignment is self._assignment:
                self._position(assignment)
        self._storing.result()

    def store(self, batch: Batch, call: Callable[[], None]) -> bool:
        """Waits until the last batch is stored, and then runs `call` in the background.

        Returns False, and runs nothing, if the group has rebalanced since the batch was read.
        """
        self._storing.result()
        held = bool(self._assignment and self._assignment.generation is batch.generation)
        if held:
            self._storing = in_background(call)
        return held

    def rewind(self) -> None:
        """Looks the cursors up again."""
        if assignment := self._assignment:
            self._consumer.stop()
            assignment.cursors = None

    def committed(self, partitions: list[int]) -> dict[int, int] | None:
        """The group's committed offsets, or None while an open transaction may still move them."""
        try:
            offsets = workarounds.stable_offsets(
                self._consumer.client, partitions_of(self._topic, partitions)
            )
        except errors.UnstableOffsetCommitError:
            self._unstable = self._unstable or Timer(self._cluster.settings.patience_seconds)
            if self._unstable.expired:  # going on from older offsets could double results
                raise Unavailable(
                    "an open transaction has held the group's offsets past its timeout: look for "
                    "it with `kafka-transactions.sh find-hanging`, and see docs/guarantees.md"
                ) from None
            time.sleep(0.1)
            return None
        self._unstable = None
        return self._topic.owned({key.partition: entry for key, entry in offsets.items()})

    @contextmanager
    def staying_in_group(self, work: object) -> Iterator[None]:
        """Keeps this member in the group during slow `work`, for up to 30 minutes, and logs it."""
        done = threading.Event()

        def stay() -> None:
            if done.wait(self._cluster.settings.session_timeout_ms / 1000):
                return
            log.warning("still working on %s", str(work))
            patience = Timer(_SLOWEST_WORK_SECONDS)
            while not (done.is_set() or patience.expired):
                self._consumer.poll_group(_GROUP_POLL_SECONDS)
                self._handler.going_on()

        staying = in_background(stay)
        try:
            yield
        finally:
            done.set()
            staying.result()

    # The client calls these two on its I/O thread, during a poll. Lost partitions count as revoked.
    def on_partitions_revoked(self, revoked: object) -> None:
        wait([self._storing])  # the broker would refuse that commit once this member has rejoined
        self._assignment = None
        self._consumer.stop()
        workarounds.insist_on_rejoin(self._consumer.client)

    def on_partitions_assigned(self, assigned: set[TopicPartition]) -> None:
        self._consumer.stop()
        # Note the generation now. Later it may be -1, and the broker accepts any commit with -1.
        generation = self._consumer.client.group_metadata()
        if generation.generation_id >= 0:
            self._assignment = Assignment(sorted(each.partition for each in assigned), generation)

    def _position(self, assignment: Assignment) -> None:
        self._cluster.confirm(self._topic)
        if max(assignment.partitions, default=0) >= self._topic.partitions:
            raise TopicChanged(f"the topic {self._topic.name} was enlarged")
        with self.staying_in_group(f"where to start in {self._topic.name}"):
            cursors = self._handler.cursors(assignment.partitions)
        if cursors is None or assignment is not self._assignment:
            return
        first, last = (self._cluster.offsets(self._topic, where) for where in ("start", "end"))
        offsets = {n: min(max(cursors[n], first[n]), last[n]) for n in assignment.partitions}
        self._consumer.start(offsets)
        assignment.cursors = cursors
        assignment.jumps = {n: offset for n, offset in offsets.items() if offset != cursors[n]}

    def _offer(self, assignment: Assignment) -> Iterator[Record]:
        if self._consumer.fetched:
            self._consumer.poll_group(0)
        size, window, idle = 0, None, Timer(_IDLE_SECONDS)
        while assignment is self._assignment:
            least = 0 if self._storing.done() else _STORING_POLL_SECONDS
            for record in self._consumer.records((window or idle).left or least):
                yield record
                size += record.size or 1
                if size >= MOST_BATCH_BYTES:
                    return
            if size and not window:
                window = Timer(self._wait_seconds)
            if (window or idle).expired and self._storing.done():
                return
            if window and not self._consumer.has_backlog:
                time.sleep(window.left / 2)  # one fetch of many records is cheaper than many of one

    def _batch(self, assignment: Assignment, records: list[Record]) -> Batch:
        starts, jumps = assignment.cursors or {}, assignment.jumps
        ends = dict(self._consumer.positions)
        behind = {
            partition.partition: max(0, end - ends[partition.partition])
            for partition in partitions_of(self._topic, ends)
            if (end := self._consumer.client.highwater(partition)) is not None
        }
        assignment.cursors, assignment.jumps = ends, {}
        return Batch(self._topic, records, starts, ends, behind, jumps, assignment.generation)
