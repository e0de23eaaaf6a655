"""Counts a new term back through the output topic, up to where the workers took it up.

It has cursors of its own, so it can be stopped, run again, or run twice at once.
"""

import time
from collections.abc import Callable
from contextlib import closing

from kafka import KafkaConsumer, TopicPartition

from sentuit.counts.change import Change
from sentuit.counts.state import State
from sentuit.counts.store import Store
from sentuit.counts.tally import Tally
from sentuit.counts.terms import Matcher
from sentuit.counts.tracking import tracked_key
from sentuit.errors import SentuitError
from sentuit.kafka.cluster import Cluster
from sentuit.kafka.reader import open_consumer
from sentuit.stream.count_loop import MOST_RECORDS


class Backfill:
    def __init__(self, cluster: Cluster, store: Store, term: str) -> None:
        self._cluster, self._store = cluster, store
        self._topic = cluster.topic(cluster.settings.output_topic)
        self._key = tracked_key(store.state(), term)
        self._term_field, self._back = f"term:{self._key}", f"back:{self._key}"

    def size(self) -> int:
        """How many offsets are still to be read."""
        return sum(end - cursor for cursor, end in self._ranges(self._store.state()).values())

    def run(self, advance: Callable[[int], None]) -> None:
        """`advance` is told how many offsets each step covered."""
        while f"from:{self._key}" in (state := self._store.state()).fields:
            term = state.live_terms.get(self._key)
            if not term:
                raise SentuitError("the term was removed while it was being counted back")
            if self._topic.id != state["topic_id"]:
                raise SentuitError(
                    f"these counts were not made from today's {self._topic.name}: check "
                    "SENTUIT_OUTPUT_TOPIC and SENTUIT_NAMESPACE"
                )
            if term.status == "counting":
                self._change_term(state, status="counting back")
            elif ranges := self._ranges(state):
                partition, (cursor, end) = ranges.popitem()
                with closing(open_consumer(self._cluster.settings)) as consumer:
                    self._count(consumer, state, partition, range(cursor, end), advance)
            else:
                # Whole from the start or, if retention got there first, from what was left.
                gone = [int(moment) for moment in state.under(f"{self._back}:gone").values()]
                gone += [loss.before for loss in state.losses]
                notes = [f"{self._back}:{name}" for name in state.under(self._back)]
                since = min(max(gone), term.since or 0) if gone else None
                self._change_term(
                    state, f"from:{self._key}", *notes, status="counting", since=since
                )

    def _ranges(self, state: State) -> dict[int, tuple[int, int]]:
        ends = map(int, state[f"from:{self._key}"].split(","))
        return {
            partition: (cursor, end)
            for partition, end in enumerate(ends)
            if (cursor := int(state[f"{self._back}:{partition}"])) < end
        }

    def _change_term(self, state: State, *dropped: str, **fields: object) -> None:
        changed = state.terms[self._key].model_copy(update=fields).model_dump_json()
        self._store.apply(
            Change(state.guard(self._term_field), {self._term_field: changed}, drop=dropped)
        )

    def _count(
        self,
        consumer: KafkaConsumer,
        state: State,
        number: int,
        offsets: range,
        advance: Callable[[int], None],
    ) -> None:
        partition, name = TopicPartition(self._topic.name, number), f"{self._back}:{number}"
        cursor, first = offsets.start, self._cluster.offsets(self._topic, "start")[number]
        consumer.assign([partition])
        consumer.seek(partition, max(cursor, first))
        while cursor < offsets.stop:
            records = consumer.poll(1000, MOST_RECORDS).get(partition, [])
            reached = min(offsets.stop, consumer.position(partition))
            self._cluster.confirm(self._topic)
            tally = Tally(Matcher([self._key]), with_all_tweets=False)
            for record in records:
                if record.offset in offsets:
                    tally.add(record.value, record.timestamp / 1000)
            expect = state.guard(self._term_field) | {name: str(cursor)}
            change = Change(expect, {name: reached}, scopes=tally.scopes)
            if cursor < first:
                oldest_kept = records[0].timestamp // 1000 if records else int(time.time())
                change.set[f"{self._back}:gone:{number}"] = oldest_kept
            if not self._store.apply(change):
                return
            advance(reached - cursor)
            cursor = reached
