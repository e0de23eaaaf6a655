"""The counter's work on stored texts that is not tied to its batches.

No consumer group shares it out. Its cursors are in Redis, and any counter may move them.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from sentuit.clock import Timer
from sentuit.kafka.cluster import Cluster, Topic
from sentuit.kafka.records import Record
from sentuit.kafka.scan import scan
from sentuit.store.client import Store
from sentuit.store.deliveries import deliveries_in
from sentuit.store.sampling import oldest_stored
from sentuit.store.state import Field, State
from sentuit.store.upgrade import Refill
from sentuit.store.withdrawals import Cursors, apply_deletes, apply_edits
from sentuit.stream import metrics

_REFILL_SECONDS = 2


@dataclass
class TextKeeper:
    """Its methods return False if they were stopped, or if the state changed meanwhile."""

    cluster: Cluster
    output: Topic
    deletes: Topic
    store: Store
    going_on: Callable[[], bool]

    def follow_deletes(self, state: State) -> bool:
        def apply(records: list[Record]) -> bool:
            metrics.DELETES_APPLIED.inc(len(records))
            return apply_deletes(self.store, state.guard(), records)

        ends = self.cluster.offsets(self.deletes, "stable")
        return self._follow(state, Field.DELETE_CURSOR, {n: range(ends[n]) for n in ends}, apply)

    def follow_edits(self, state: State) -> bool:
        """Applies the edits of a backlog before it is counted, if anything was ever deleted.

        A post may have been deleted by the id of an edit that is still to be read.
        """

        def apply(records: list[Record]) -> bool:
            deliveries = deliveries_in(records, self.store.clock())
            return apply_edits(self.store, state.guard(), deliveries)

        if not any(self.cluster.offsets(self.deletes, "end").values()):
            return True
        done = {} if state.has(Field.REFILL_UNTIL) else state.cursors
        ranges = self._storable(done, self.cluster.offsets(self.output, "stable"))
        return self._follow(state, Field.EDIT_CURSOR, ranges, apply)

    def refill(self, state: State) -> None:
        """Refills the samples after an upgrade, in turns so short that counting keeps up."""
        ranges = self._storable({}, state.offsets(Field.REFILL_UNTIL))
        refill = Refill(self.store, state, ranges)
        if self._follow(state, Field.REFILL_CURSOR, ranges, refill.take, Timer(_REFILL_SECONDS)):
            refill.finish()

    def _storable(self, starts: Mapping[int, int], ends: Mapping[int, int]) -> dict[int, range]:
        """Those of the output topic's offsets whose texts could be stored."""
        if not self.store.settings.examples:
            return {}
        recent = self.cluster.offsets_since(self.output, int(1000 * oldest_stored(self.store)))
        return {n: range(max(recent[n], starts.get(n, 0)), end) for n, end in ends.items()}

    def _follow(
        self,
        state: State,
        kind: Field,
        ranges: Mapping[int, range],
        apply: Callable[[list[Record]], bool],
        turn: Timer | None = None,
    ) -> bool:
        """Applies the records of the ranges that lie past the cursors of this kind."""
        if not state.ready:  # its keys are being deleted
            return False
        topic = self.deletes if kind == Field.DELETE_CURSOR else self.output
        cursors = Cursors(self.store, kind, topic.id, topic.partitions)
        unread = {n: range(max(r.start, cursors.offsets[n]), r.stop) for n, r in ranges.items()}
        chunks = scan(self.cluster, topic, unread) if any(unread.values()) else ()
        for partition, _, end, records in chunks:
            if not (apply(records) and cursors.advance(state.guard(), partition, end)):
                return False
            if not self.going_on() or (turn and turn.expired):
                return False
        return True
