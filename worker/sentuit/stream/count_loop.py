"""The counter: committed results are added to Redis, along with the cursors that they advance."""

import logging
import threading
import time
from functools import partial

from sentuit.counts.binding import Origin, bind, refuse_other_origin
from sentuit.counts.change import Change
from sentuit.counts.state import Loss, State
from sentuit.counts.store import Store
from sentuit.counts.tally import Tally
from sentuit.counts.terms import Matcher, term_key
from sentuit.counts.tracking import add_terms
from sentuit.kafka.cluster import Cluster, Topic
from sentuit.kafka.reader import Batch, Reader
from sentuit.settings import Settings
from sentuit.stream import metrics
from sentuit.stream.loop import Loop

log = logging.getLogger(__name__)

MOST_RECORDS, _WAIT_MS = 2000, 200


def origin_of(cluster: Cluster, output: Topic) -> Origin:
    return Origin(cluster.id(), output.name, output.id, output.partitions)


class CountLoop(Loop):
    name = "count"

    def __init__(self, settings: Settings, stopping: threading.Event) -> None:
        super().__init__(settings, stopping)
        self.store = Store(settings)
        for term in settings.track:
            term_key(term)
        self._state = State({})
        self._matcher = Matcher(())
        metrics.COUNTS_CHECKED.set_to_current_time()

    def session(self, cluster: Cluster) -> None:
        (output,) = self.topics(cluster, self.settings.output_topic)
        self._bind(cluster, output)
        epoch = self._state["epoch"]
        # The epoch keeps counters of different Redis servers from splitting the partitions.
        with Reader(cluster, output, f"{self.settings.group}.count.{epoch}") as reader:
            while self.going_on() and self._state["epoch"] == epoch:
                batch = reader.read(self._cursors, MOST_RECORDS, _WAIT_MS)
                if not batch:
                    continue
                cluster.confirm(output)
                # An empty batch is checked too: that is how an idle counter notices a wipe.
                if self._count(batch, output):
                    self.worked()
                else:
                    self._bind(cluster, output)
                    reader.rewind()

    def _bind(self, cluster: Cluster, output: Topic) -> None:
        known, stored, origin = self._state, self.store.state(), origin_of(cluster, output)
        refuse_other_origin(self.store, stored, origin)
        if not known.fields:
            add_terms(self.store, self.settings.track)
        elif stored["epoch"] != known["epoch"] or int(stored["terms"]) < int(known["terms"]):
            # Redis was wiped, or went back to a snapshot. The terms may live on only here.
            add_terms(self.store, [term.text for term in known.live_terms.values()])
        self._state = bind(self.store, origin, partial(cluster.offsets, output))
        self._matcher = Matcher(self._state.live_terms)
        metrics.COUNTS_INCOMPLETE.set(bool(self._state.losses))

    def _cursors(self, partitions: list[int]) -> dict[int, int]:
        stored = self.store.state()
        return {partition: int(stored[f"cursor:{partition}"]) for partition in partitions}

    def _count(self, batch: Batch, output: Topic) -> bool:
        tally, now = Tally(self._matcher), int(time.time())
        for record in batch.records:
            tally.add(record.value, record.timestamp / 1000)
        losses = {number: _loss(batch, output, number, now) for number in batch.jumps}
        cursors = {f"cursor:{partition}": str(start) for partition, start in batch.starts.items()}
        oddities = {"undated": tally.undated, "unreadable": tally.unreadable}
        change = Change(
            expect=self._state.guard("terms") | cursors,
            set=_progress(batch, now),
            increase={name: count for name, count in oddities.items() if count},
            scopes=tally.scopes,
            needs_total=True,
            with_examples=True,
        )
        change.set |= {f"lost:{number}": loss.model_dump_json() for number, loss in losses.items()}
        if not self.store.apply(change):
            return False

        for loss in losses.values():
            metrics.COUNTS_INCOMPLETE.set(1)
            log.error("the counts may be incomplete: %s", loss.detail)
        if tally.unreadable:
            log.warning("%d records of %s are not results", tally.unreadable, output.name)
        metrics.COUNTED.inc(tally.counted)
        metrics.COUNTS_CHECKED.set(now)
        metrics.LAG.labels(self.name).set(sum(batch.behind.values()))
        return True


def _progress(batch: Batch, now: int) -> dict[str, str | int]:
    """Each partition's new cursor, and the time up to which it is counted."""
    fresh = {record.partition: record.timestamp // 1000 for record in batch.records}
    fresh |= {partition: now for partition, behind in batch.behind.items() if not behind}
    return {
        **{f"cursor:{partition}": end for partition, end in batch.ends.items()},
        **{f"fresh:{partition}": moment for partition, moment in fresh.items()},
    }


def _loss(batch: Batch, output: Topic, partition: int, now: int) -> Loss:
    first, end = sorted((batch.starts[partition], batch.jumps[partition]))
    kept = (record.timestamp // 1000 for record in batch.records if record.partition == partition)
    where = f"partition {partition} of {output.name}"
    return Loss(
        detail=f"{where} no longer held offsets {first} to {end - 1}", before=next(kept, now)
    )
