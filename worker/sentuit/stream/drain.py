"""Stops the worker once all the input that was present at the start is labelled and counted.

Progress is read from Kafka and Redis, so it covers the work of every worker in the group.
"""

import threading
from collections.abc import Sequence

from sentuit.clock import Timer
from sentuit.errors import SentuitError, Unavailable
from sentuit.kafka.cluster import Cluster, Topic
from sentuit.store.client import Store
from sentuit.store.snapshot import Snapshot
from sentuit.store.state import Field
from sentuit.stream.loop import Loop

_WAIT_FOR_REDIS_SECONDS = 15


class DrainLoop(Loop):
    name = "drain"

    def __init__(self, cluster: Cluster, loops: Sequence[Loop], stopping: threading.Event) -> None:
        super().__init__(cluster.settings, stopping)
        self.drained = False
        self._loops = {loop.name: loop for loop in loops}
        self._store, self._wait_for_redis = Store(self.settings), Timer(_WAIT_FOR_REDIS_SECONDS)
        self._ends: dict[tuple[str, str], dict[int, int]] = {}
        if "label" in self._loops:
            self._reached(cluster, cluster.topic(self.settings.input_topic), {})  # notes its end

    def session(self, cluster: Cluster) -> None:
        if "label" in self._loops:
            cluster.group(self.settings.group)  # waits for its coordinator
        finished = {"label": self._labelled, "count": self._counted}
        while not self.stopping.wait(0.2):
            if not all(finished[name](cluster) for name in self._loops):
                continue
            # A loop checks for a clash with another pipeline before its first work: wait for that.
            if all(loop.worked_at for loop in self._loops.values()):
                self.drained = True
                self.stopping.set()

    def _labelled(self, cluster: Cluster) -> bool:
        source = cluster.topic(self.settings.input_topic)
        committed = source.owned(cluster.committed(self.settings.group, source))
        reached = cluster.offsets(source, "start") | committed
        written = map(cluster.topic, self.settings.topics[1:])
        # An open transaction, even a dead worker's, hides later results from subscribers.
        return self._reached(cluster, source, reached) and all(
            self._reached(cluster, topic, cluster.offsets(topic, "stable")) for topic in written
        )

    def _counted(self, cluster: Cluster) -> bool:
        try:
            snapshot = Snapshot(self._store)
        except Unavailable as fault:
            if self._wait_for_redis.expired and not self._loops["count"].worked_at:
                raise SentuitError(str(fault)) from None
            return False
        state = snapshot.state
        output = cluster.topic(self.settings.output_topic)
        deletes = cluster.topic(self.settings.delete_topic)
        intact = state.ready and not snapshot.total_vanished and state.topic_id == output.id
        intact = intact and not state.has(Field.REFILL_UNTIL)
        counted = self._reached(cluster, output, state.cursors)
        applied = state.delete_cursors(deletes.id, deletes.partitions)
        return self._reached(cluster, deletes, applied) and counted and intact

    def _reached(self, cluster: Cluster, topic: Topic, offsets: dict[int, int]) -> bool:
        """Whether the offsets have reached the topic's end, as it was at the first call for it."""
        if (key := (topic.name, topic.id)) not in self._ends:
            self._ends[key] = cluster.offsets(topic, "end")
        return all(offsets.get(number, 0) >= end for number, end in self._ends[key].items())
