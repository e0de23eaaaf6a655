"""Reads a topic in batches as one member of a group, from offsets that the caller stores.

A partition's *cursor* is the first offset whose work is not stored yet. A *jump* is where reading
went on instead, because the topic no longer holds the cursor's offset.
"""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from kafka import ConsumerRebalanceListener, TopicPartition, errors
from kafka.structs import ConsumerGroupMetadata

from sentuit.clock import Timer
from sentuit.errors import Unavailable
from sentuit.kafka import workarounds
from sentuit.kafka.clients import in_background
from sentuit.kafka.cluster import Cluster, Topic, TopicChanged, partitions_of
from sentuit.kafka.consumer import Consumer
from sentuit.kafka.records import Record

MOST_BATCH_BYTES = 8 * 2**20
_GROUP_POLL_SECONDS, _STORING_POLL_SECONDS = 0.2, 0.005
_SLOWEST_WORK_SECONDS = 1800

Cursors = Callable[[list[int]], dict[int, int] | None]
"""Gives the cursors of some partitions, or None to be asked again."""


@dataclass
class Assignment:
    """Lives from one rebalance to the next, so nothing read under an old one can be committed."""

    partitions: list[int]
    generation: ConsumerGroupMetadata
    cursors: dict[int, int] | None = None
    """None until they have been looked up."""
    jumps: dict[int, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Batch:
    records: list[Record]
    starts: dict[int, int]
    ends: dict[int, int]
    """Past the last record, and past any transaction markers that follow it."""
    behind: dict[int, int]
    """How many offsets follow `ends`, where the broker has said."""
    jumps: dict[int, int]
    generation: ConsumerGroupMetadata


class Progress(NamedTuple):
    """Offsets to commit for a group, and the generation of it in which they were reached."""

    topic: Topic
    offsets: dict[int, int]
    generation: ConsumerGroupMetadata


class Reader(ConsumerRebalanceListener):  # type: ignore[misc]
    def __init__(
        self,
        cluster: Cluster,
        topic: Topic,
        group: str,
        storing: Callable[[], bool] = lambda: False,
        alive: Callable[[], object] = lambda: None,
        **options: Any,
    ) -> None:
        """`storing` tells whether an earlier batch is still being stored, by another thread.

        `alive` is called now and then while slow work keeps the caller from reading.
        """
        self._cluster, self._topic, self._storing, self._alive = cluster, topic, storing, alive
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

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._consumer.close()

    def read(
        self,
        cursors: Cursors,
        most: int,
        wait_ms: int,
        idle_ms: int = 500,
        accept: Callable[[Record], bool] = lambda _: True,
    ) -> Batch | None:
        """The next batch, which is empty after `idle_ms` without records. None while joining.

        It closes when it is full: at `most` records, at MOST_BATCH_BYTES, or when `accept`, which
        sees each record, returns False. Otherwise it closes `wait_ms` after its first record, but
        not while the last batch is still being stored.

        The caller must store the batch or `rewind`: the next one starts where this one ends.
        """
        assignment = self._assignment
        if not assignment or assignment.cursors is None:
            self._consumer.poll_group(0 if assignment else _GROUP_POLL_SECONDS)
            if assignment and assignment is self._assignment:
                self._position(assignment, cursors)
            return None
        if self._consumer.has_fetched:
            self._consumer.poll_group(0)
        records: list[Record] = []
        size, window, idle = 0, None, Timer(idle_ms / 1000)
        while assignment is self._assignment:
            seconds = (window or idle).left or (_STORING_POLL_SECONDS if self._storing() else 0)
            for record in self._consumer.records(seconds):
                records.append(record)
                size += record.size
                if not accept(record) or len(records) == most or size >= MOST_BATCH_BYTES:
                    return self._batch(assignment, records)
            if records and not window:
                window = Timer(wait_ms / 1000)
            if (window or idle).expired and not self._storing():
                return self._batch(assignment, records)
            if window and not self._consumer.has_backlog:
                time.sleep(window.left / 2)  # one fetch of many records is cheaper than many of one
        return None

    def rewind(self) -> None:
        """Looks the cursors up again."""
        if assignment := self._assignment:
            self._consumer.stop()
            assignment.cursors = None

    def holds(self, batch: Batch) -> bool:
        """Whether the batch's partitions have been this member's ever since it was read."""
        return bool(self._assignment and self._assignment.generation is batch.generation)

    def committed(self, partitions: list[int]) -> dict[int, int] | None:
        """Those of the group's offsets that exist. None while a transaction may yet move them."""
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
    def staying_in_group(self, on_slow: Callable[[], None] = lambda: None) -> Iterator[None]:
        """If the work within outlasts a session, polls from another thread for up to 30 minutes.

        A rebalance may then take the partitions away: ask `holds` afterwards.
        """
        done = threading.Event()

        def stay() -> None:
            if done.wait(self._cluster.settings.session_timeout_ms / 1000):
                return
            on_slow()
            patience = Timer(_SLOWEST_WORK_SECONDS)
            while not (done.is_set() or patience.expired):
                self._consumer.poll_group(_GROUP_POLL_SECONDS)
                self._alive()

        staying = in_background(stay)
        try:
            yield
        finally:
            done.set()
            staying.result()

    # The client calls these three on its I/O thread, during a poll.
    def on_partitions_revoked(self, revoked: object) -> None:
        while self._storing():  # once this member has rejoined, that commit would be refused
            time.sleep(0.01)
        self._assignment = None
        self._consumer.stop()
        workarounds.insist_on_rejoin(self._consumer.client)

    def on_partitions_lost(self, lost: object) -> None:
        self.on_partitions_revoked(lost)

    def on_partitions_assigned(self, assigned: set[TopicPartition]) -> None:
        self._consumer.stop()
        # Read later, this could be generation -1, for which the broker skips its fencing.
        generation = self._consumer.client.group_metadata()
        if generation.generation_id >= 0:
            self._assignment = Assignment(sorted(each.partition for each in assigned), generation)

    def _position(self, assignment: Assignment, look_up: Cursors) -> None:
        self._cluster.confirm(self._topic)
        if max(assignment.partitions, default=0) >= self._topic.partitions:
            raise TopicChanged(f"the topic {self._topic.name} was enlarged")
        with self.staying_in_group():
            cursors = look_up(assignment.partitions)
        if cursors is None or assignment is not self._assignment:
            return
        first, last = (self._cluster.offsets(self._topic, where) for where in ("start", "end"))
        offsets = {n: min(max(cursors[n], first[n]), last[n]) for n in assignment.partitions}
        self._consumer.start(offsets)
        assignment.cursors = cursors
        assignment.jumps = {n: offset for n, offset in offsets.items() if offset != cursors[n]}

    def _batch(self, assignment: Assignment, records: list[Record]) -> Batch | None:
        if assignment is not self._assignment:
            return None
        starts, jumps = assignment.cursors or {}, assignment.jumps
        ends = dict(self._consumer.positions)
        behind = {
            partition.partition: max(0, end - ends[partition.partition])
            for partition in partitions_of(self._topic, ends)
            if (end := self._consumer.client.highwater(partition)) is not None
        }
        assignment.cursors, assignment.jumps = ends, {}
        return Batch(records, starts, ends, behind, jumps, assignment.generation)
