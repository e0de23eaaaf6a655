"""The counter: committed results are added to Redis, along with the cursors that they advance."""

import logging
import re
import threading
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from functools import partial
from itertools import islice

from sentuit.clock import Timer
from sentuit.counting.periods import HOUR
from sentuit.counting.scope import term_name
from sentuit.errors import Unavailable
from sentuit.kafka.cluster import Cluster, Topic
from sentuit.kafka.reader import Batch, Reader
from sentuit.kafka.records import Record
from sentuit.settings import Settings
from sentuit.store.adding import Stretch
from sentuit.store.batches import BatchCounter
from sentuit.store.binding import OutputTopic, bind, note_surroundings, refuse_other_origin
from sentuit.store.client import Store
from sentuit.store.ledger import trim_repeats
from sentuit.store.sampling import trim_samples
from sentuit.store.state import Field, Loss, Origin, State
from sentuit.store.tracking import add_terms, finish_removals, restore_terms
from sentuit.store.upgrade import drop_earlier_texts
from sentuit.stream import metrics
from sentuit.stream.loop import Loop
from sentuit.stream.texts import TextKeeper

log = logging.getLogger(__name__)

_MOST_RECORDS, _WAIT_MS = 5000, 200
_DELETE_SECONDS, _INSPECTION_SECONDS, _MOST_SKEW_SECONDS = 1, 10, 30


def describe(cluster: Cluster, topic: Topic) -> OutputTopic:
    policy = ""
    with suppress(Unavailable):  # a worker that only counts may not be allowed to ask
        policy = cluster.config(topic.name)["cleanup.policy"]
    origin = Origin(cluster.id(), topic.name, topic.id, topic.partitions)
    return OutputTopic(origin, partial(cluster.offsets, topic), "compact" in policy)


class CountLoop(Loop):
    name = "count"

    def __init__(self, settings: Settings, stopping: threading.Event) -> None:
        super().__init__(settings, stopping)
        self.store = Store(settings)
        for term in settings.track:
            term_name(term)  # refuses a bad term now, even if Redis is down
        self._state = State({})
        self._inspection = Timer(0)
        self._warned: set[str] = set()
        metrics.COUNTS_CHECKED.set_to_current_time()

    def session(self, cluster: Cluster) -> None:
        names = self.settings.output_topic, self.settings.delete_topic
        output, deletes = self.topics(cluster, *names)
        texts = TextKeeper(cluster, output, deletes, self.store, self.going_on)
        counter, epoch = self._bind(cluster, output, texts), self._state.epoch
        # The group's name holds the epoch, so counters of two Redis servers never share it.
        group, due = f"{self.settings.group}.count.{epoch}", Timer(_DELETE_SECONDS)
        with closing(Reader(cluster, output, group, self, _WAIT_MS)) as reader:
            for batch in reader:
                cluster.confirm(output, deletes)
                if due.expired:
                    texts.follow_deletes(self._state)
                    trim_samples(self.store)
                    due = Timer(_DELETE_SECONDS)
                # An empty batch is checked too: that is how an idle counter notices a wipe.
                if not self._count(counter, batch):
                    counter = self._bind(cluster, output, texts)
                    if self._state.epoch != epoch:
                        return
                    reader.rewind()
                elif self._inspection.expired:
                    state = self._inspect(cluster, output)
                    if state.has(Field.REFILL_UNTIL) and texts.follow_deletes(state):
                        texts.refill(state)

    def _bind(self, cluster: Cluster, topic: Topic, texts: TextKeeper) -> BatchCounter:
        output = describe(cluster, topic)
        while True:
            known, stored = self._state, self.store.state()
            refuse_other_origin(self.store, stored, output.origin)
            if not known.exists:
                finish_removals(self.store)  # `track remove` may have been interrupted
                add_terms(self.store, self.settings.track)
            else:
                restore_terms(self.store, known, stored)
            self._state = bind(self.store, output)
            state = self._inspect(cluster, topic)
            # Deletes and edits come before counting, so that a rebuild stores no withdrawn text.
            if (texts.follow_deletes(state) and texts.follow_edits(state)) or not self.going_on():
                return BatchCounter(self.store, self._state)

    def cursors(self, partitions: list[int]) -> dict[int, int]:
        stored = self.store.state().cursors
        return {partition: stored.get(partition, 0) for partition in partitions}

    def take(self, records: Iterator[Record]) -> list[Record]:
        return list(islice(records, _MOST_RECORDS))

    def _count(self, counter: BatchCounter, batch: Batch) -> bool:
        now = int(self.store.clock()) if batch.jumps else 0
        losses = {number: _loss(batch, number, now) for number in batch.jumps}
        caught_up = [number for number, behind in batch.behind.items() if not behind]
        results = Stretch(batch.records, batch.starts, batch.ends, caught_up, losses)
        summary = counter.count(results, self.going_on)
        metrics.COUNTED.inc(summary.counted)
        metrics.REPEATS.inc(summary.repeats)
        if summary.unreadable:
            log.warning("%d records of %s are not results", summary.unreadable, batch.topic.name)
        if not summary.finished:
            return False
        for loss in losses.values():
            metrics.COUNTS_INCOMPLETE.set(1)
            log.error("the counts may be incomplete: %s", loss.detail)
        metrics.COUNTS_CHECKED.set_to_current_time()
        metrics.LAG.labels(self.name).set(sum(batch.behind.values()))
        self.worked()
        return True

    def _inspect(self, cluster: Cluster, output: Topic) -> State:
        """Tidies Redis, and logs each thing that is wrong there once. Returns the state."""
        store = self.store
        drop_earlier_texts(store, state := store.state())
        note_surroundings(store, state)
        trim_repeats(store, self._state, cluster.offsets(output, "start"))
        warnings = (state := store.state()).notices()
        if abs(skew := time.time() - store.clock()) > _MOST_SKEW_SECONDS:
            warnings.append(
                f"This machine's clock is {abs(skew) / 60:,.1f} minutes "
                f"{'ahead of' if skew > 0 else 'behind'} Redis's, which the counts go by."
            )
        # Warnings that differ only in their figures are the same warning.
        causes = {re.sub(r"[\d.,]+", "", warning): warning for warning in warnings}
        for cause in causes.keys() - self._warned:
            log.warning("%s", causes[cause])
        self._warned = set(causes)
        metrics.COUNTS_INCOMPLETE.set(bool(state.losses) or state.evicted_lately)
        usual, shortened = self.settings.repeat_window_hours * HOUR, state.shortened_window
        metrics.REPEAT_WINDOW.set(usual if shortened is None else shortened)
        self._inspection = Timer(0 if state.has(Field.REFILL_UNTIL) else _INSPECTION_SECONDS)
        return state


def _loss(batch: Batch, partition: int, now: int) -> Loss:
    first, end = sorted((batch.starts[partition], batch.jumps[partition]))
    kept = (record.timestamp // 1000 for record in batch.records if record.partition == partition)
    where = f"partition {partition} of {batch.topic.name}"
    return Loss(
        detail=f"{where} no longer held offsets {first} to {end - 1}", before=next(kept, now)
    )
