"""The counter: committed results are added to Redis, along with the cursors that they advance."""

import logging
import threading
import time
from functools import partial

from sentuit.counts.binding import Origin, bind
from sentuit.counts.change import Change
from sentuit.counts.state import Loss, State
from sentuit.counts.store import Store
from sentuit.counts.tally import Tally
from sentuit.counts.terms import Matcher, term_key
from sentuit.counts.tracking import add_terms
from sentuit.settings import Settings
from sentuit.stream import metrics
from sentuit.stream.cluster import Cluster, Topic
from sentuit.stream.loop import Loop
from sentuit.stream.reader import Batch, Reader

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
        known = self._state
        if (stored := self.store.state())["epoch"] != known["epoch"] or not known.fields:
            # After a wipe, the terms that were added by command live on only here.
            wiped = known.live_terms.values() if "epoch" not in stored.fields else ()
            add_terms(self.store, [*self.settings.track, *(term.text for term in wiped)])
        ends = partial(cluster.offsets, output, "end")
        self._state = bind(self.store, origin_of(cluster, output), ends)
        self._matcher = Matcher(self._state.live_terms)
        metrics.COUNTS_INCOMPLETE.set(bool(self._state.losses))

    def _cursors(self, partitions: list[int]) -> dict[int, int]:
        stored = self.store.state()
        return {partition: int(stored[f"cursor:{partition}"]) for partition in partitions}

    def _count(self, batch: Batch, output: Topic) -> bool:
        tally, now = Tally(self._matcher), int(time.time())
        first_written: dict[int, int] = {}
        last_written: dict[int, int] = {}
        for record in batch.records:
            last_written[record.partition] = written = record.timestamp // 1000
            first_written.setdefault(record.partition, written)
            tally.add(record.value, written)

        cursors = {f"cursor:{partition}": str(start) for partition, start in batch.starts.items()}
        change = Change(
            self._state.guard("terms") | cursors,
            scopes=tally.scopes,
            needs_total=True,
            with_examples=True,
        )
        for partition, end in batch.ends.items():
            change.set[f"cursor:{partition}"] = end
            if fresh := (now if batch.behind.get(partition) == 0 else last_written.get(partition)):
                change.set[f"fresh:{partition}"] = fresh
        losses = [
            Loss(
                detail=f"partition {partition} of {output.name} no longer held offsets "
                f"{min(resumed, batch.starts[partition])} to {max(resumed, batch.starts[partition]) - 1}",
                before=first_written.get(partition, now),
            )
            for partition, resumed in batch.jumps.items()
        ]
        for partition, loss in zip(batch.jumps, losses, strict=True):
            change.set[f"lost:{partition}"] = loss.model_dump_json()
        oddities = {"undated": tally.undated, "unreadable": tally.unreadable}
        change.increase = {name: count for name, count in oddities.items() if count}
        if not self.store.apply(change):
            return False

        for loss in losses:
            metrics.COUNTS_INCOMPLETE.set(1)
            log.error("the counts may be incomplete: %s", loss.detail)
        if tally.unreadable:
            log.warning("%d records of %s are not results", tally.unreadable, output.name)
        metrics.COUNTED.inc(tally.counted)
        metrics.COUNTS_CHECKED.set(now)
        metrics.LAG.labels(self.name).set(sum(batch.behind.values()))
        return True
