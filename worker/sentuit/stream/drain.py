"""Tells when all the input that was present at the start has been labelled and counted.

It asks Kafka and Redis, not this process, so it speaks for the whole group.
"""

from sentuit.counts.store import Store
from sentuit.stream.cluster import Cluster, Topic


class Drain:
    def __init__(self, cluster: Cluster, labels: bool, store: Store | None) -> None:
        self._cluster, self._labels, self._store = cluster, labels, store
        self._noted_ends: dict[str, dict[int, int]] = {}
        if labels:
            self._ends(cluster.topic(cluster.settings.input_topic))

    def labelled(self) -> bool:
        if not self._labels:
            return True
        cluster, settings = self._cluster, self._cluster.settings
        source = cluster.topic(settings.input_topic)
        committed = cluster.committed(settings.group, source)
        reached = cluster.offsets(source, "start") | {
            partition: found.offset for partition, found in committed.items() if source.owns(found)
        }
        written = map(cluster.topic, (settings.output_topic, settings.reject_topic))
        # An open transaction, even a dead worker's, hides later results from subscribers.
        return self._reached(source, reached) and all(
            self._reached(topic, cluster.offsets(topic, "stable")) for topic in written
        )

    def counted(self) -> bool:
        """Ask only once all is labelled: the first call notes the output's end."""
        if not self._store:
            return True
        output = self._cluster.topic(self._cluster.settings.output_topic)
        state, (total,) = self._store.snapshot([("HGETALL", self._store.keys.total)])
        cursors = {number: int(state[f"cursor:{number}"]) for number in range(output.partitions)}
        intact = (
            state.ready
            and state["topic_id"] == output.id
            and (total or "started:" not in state.fields)
        )
        return self._reached(output, cursors) and bool(intact)

    def _reached(self, topic: Topic, offsets: dict[int, int]) -> bool:
        return all(offsets[partition] >= end for partition, end in self._ends(topic).items())

    def _ends(self, topic: Topic) -> dict[int, int]:
        if topic.id not in self._noted_ends:
            self._noted_ends[topic.id] = self._cluster.offsets(topic, "end")
        return self._noted_ends[topic.id]
