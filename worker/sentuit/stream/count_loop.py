"""The counter: committed results are added to Redis, along with the cursors that they advance.

It also reads the delete topic, and removes the texts of deleted posts.
"""

import logging
import threading
from contextlib import suppress
from functools import partial

from sentuit.clock import Timer
from sentuit.counts.binding import bind, refuse_other_origin
from sentuit.counts.keys import DAY
from sentuit.counts.state import Loss, Origin, State
from sentuit.counts.store import Store
from sentuit.counts.terms import term_key
from sentuit.counts.tracking import add_terms, ensure_tracked, finish_removals
from sentuit.counts.writes.batches import BatchCounter, Results
from sentuit.counts.writes.deletes import apply_deletes, delete_cursors
from sentuit.counts.writes.sampling import trim_examples
from sentuit.errors import Unavailable
from sentuit.kafka.cluster import Cluster, Topic
from sentuit.kafka.reader import Batch, Reader
from sentuit.kafka.scan import scan
from sentuit.settings import Settings
from sentuit.stream import metrics
from sentuit.stream.loop import Loop

log = logging.getLogger(__name__)

_MOST_RECORDS, _WAIT_MS = 5000, 200
_UPKEEP_SECONDS = 2


def origin_of(cluster: Cluster, output: Topic) -> Origin:
    return Origin(cluster.id(), output.name, output.id, output.partitions)


class CountLoop(Loop):
    name = "count"

    def __init__(self, settings: Settings, stopping: threading.Event) -> None:
        super().__init__(settings, stopping)
        self.store = Store(settings)
        for term in settings.track:
            term_key(term)  # refuses a bad term now, even if Redis is down
        self._state = State({})
        metrics.COUNTS_CHECKED.set_to_current_time()

    def session(self, cluster: Cluster) -> None:
        names = self.settings.output_topic, self.settings.delete_topic
        output, deletes = self.topics(cluster, *names)
        counter = self._bind(cluster, output, deletes)
        epoch, upkeep = self._state.epoch, Timer(_UPKEEP_SECONDS)
        # The epoch keeps counters of different Redis servers from splitting the partitions.
        with Reader(cluster, output, f"{self.settings.group}.count.{epoch}") as reader:
            while self.going_on() and self._state.epoch == epoch:
                batch = reader.read(self._cursors, _MOST_RECORDS, _WAIT_MS)
                if not batch:
                    continue
                cluster.confirm(output, deletes)
                # An empty batch is checked too: that is how an idle counter notices a wipe.
                if not self._count(counter, batch, output):
                    counter = self._bind(cluster, output, deletes)
                    reader.rewind()
                elif upkeep.expired:
                    self._apply_deletes(cluster, deletes)
                    trim_examples(self.store)
                    upkeep.restart()

    def _bind(self, cluster: Cluster, output: Topic, deletes: Topic) -> BatchCounter:
        known, stored, origin = self._state, self.store.state(), origin_of(cluster, output)
        refuse_other_origin(self.store, stored, origin)
        if not known.exists:
            finish_removals(self.store)  # `track remove` may have been interrupted
            add_terms(self.store, self.settings.track)
        elif stored.epoch != known.epoch or stored.terms_version < known.terms_version:
            # Redis was wiped, or went back to a snapshot. The terms may live on only here.
            ensure_tracked(self.store, known.live_terms)
        self._state = bind(self.store, origin, partial(cluster.offsets, output))
        metrics.COUNTS_INCOMPLETE.set(bool(self._state.losses))
        # The deletes go first, so that a rebuild never stores a deleted text again.
        while not self._apply_deletes(cluster, deletes) and self.going_on():
            self._state = bind(self.store, origin, partial(cluster.offsets, output))
        return BatchCounter(self.store, self._state, _longest_kept(cluster, output))

    def _cursors(self, partitions: list[int]) -> dict[int, int]:
        stored = self.store.state().cursors
        return {partition: stored.get(partition, 0) for partition in partitions}

    def _count(self, counter: BatchCounter, batch: Batch, output: Topic) -> bool:
        now = int(self.store.clock())
        losses = {number: _loss(batch, output, number, now) for number in batch.jumps}
        caught_up = [number for number, behind in batch.behind.items() if not behind]
        summary = counter.count(Results(batch.records, batch.starts, batch.ends, caught_up, losses))
        metrics.COUNTED.inc(summary.counted)
        if summary.unreadable:
            log.warning("%d records of %s are not results", summary.unreadable, output.name)
        if not summary.finished:
            return False
        for loss in losses.values():
            metrics.COUNTS_INCOMPLETE.set(1)
            log.error("the counts may be incomplete: %s", loss.detail)
        metrics.COUNTS_CHECKED.set(now)
        metrics.LAG.labels(self.name).set(sum(batch.behind.values()))
        self.worked()
        return True

    def _apply_deletes(self, cluster: Cluster, topic: Topic) -> bool:
        """Reads the delete topic to its end. False if another worker got there first.

        No group shares this work out: whichever counter looks first does it.
        """
        cursors = delete_cursors(self.store, topic.id, topic.partitions)
        ends = cluster.offsets(topic, "stable")
        unread = {n: range(cursor, ends[n]) for n, cursor in cursors.items() if cursor < ends[n]}
        for number, _, end, records in scan(cluster, topic, unread) if unread else ():
            offsets, cursors[number] = range(cursors[number], end), end
            applied = apply_deletes(self.store, self._state, topic.id, number, offsets, records)
            if not (applied and self.going_on()):
                return False
        return True


def _longest_kept(cluster: Cluster, topic: Topic) -> int:
    """For how many seconds a record may stay in the topic, as far as that matters to the counts."""
    longest = cluster.settings.day_retention_days * DAY
    with suppress(Unavailable):  # a worker that only counts may not be allowed to ask
        config = cluster.config(topic.name)
        if (retention := int(config["retention.ms"])) >= 0:
            # Kafka deletes a whole segment, once its newest record is too old.
            return (retention + int(config["segment.ms"])) // 1000 + DAY
    return longest


def _loss(batch: Batch, output: Topic, partition: int, now: int) -> Loss:
    first, end = sorted((batch.starts[partition], batch.jumps[partition]))
    kept = (record.timestamp // 1000 for record in batch.records if record.partition == partition)
    where = f"partition {partition} of {output.name}"
    return Loss(
        detail=f"{where} no longer held offsets {first} to {end - 1}", before=next(kept, now)
    )
