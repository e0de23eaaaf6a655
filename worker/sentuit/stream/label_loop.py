"""The labeller: input records become results, rejects and deletes, committed with their offsets.

While one batch is committed, in the background, the next is read and labelled. Its own commit
starts only once that one has succeeded. `Writer` has the steps of a commit.
"""

import logging
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import closing
from functools import partial

from sentuit.clock import Timer
from sentuit.errors import SentuitError
from sentuit.kafka import ownership
from sentuit.kafka.cluster import Cluster, Topic, TopicChanged
from sentuit.kafka.reader import Batch, Reader
from sentuit.kafka.records import Record
from sentuit.kafka.writer import Writer
from sentuit.labelling.labeller import Labeller
from sentuit.labelling.summary import Summary
from sentuit.settings import Settings
from sentuit.stream import metrics
from sentuit.stream.loop import Loop
from sentuit.stream.pacing import Pacer
from sentuit.stream.records import Output, RecordLabeller, route
from sentuit.stream.rejects import FEWEST_TO_JUDGE, mostly_rejected
from sentuit.stream.resume import resume_offsets

log = logging.getLogger(__name__)

_WARN_EVERY_SECONDS = 60


class LabelLoop(Loop):
    name = "label"

    def __init__(self, settings: Settings, stopping: threading.Event) -> None:
        super().__init__(settings, stopping)
        labeller = Labeller(settings)
        self.labeller = RecordLabeller(labeller, settings)
        self.pacer = Pacer(settings.batch_size)
        self.transactional_id = f"{settings.group}.{uuid.uuid4().hex}"
        self.summary, self._recent, self._quiet = Summary(), Summary(), Timer(0)
        self._last_failed: set[tuple[int, int]] = set()
        metrics.start_labelling(labeller.model_id, labeller.classifier.runtime.device)

    def session(self, cluster: Cluster) -> None:
        session = _Session(self, cluster)
        try:
            session.run()
        except Exception:
            if session.uncommitted and (batch := session.uncommitted[0]).records:
                failed = {(record.partition, record.offset) for record in batch.records}
                if failed & self._last_failed:
                    log.error("these records keep failing: %s", str(batch))
                self._last_failed = failed
                self.pacer.failed(len(failed))
            raise

    def committed(self, summary: Summary) -> None:
        """Adds up what was committed, and warns while most of it is rejects."""
        self.summary.add(summary)
        (recent := self._recent).add(summary)
        posts = recent.rejected.total() + recent.id_fields.total()
        if posts >= FEWEST_TO_JUDGE and self._quiet.expired:
            if warning := mostly_rejected(recent):
                log.warning("%s: see `sentuit tail --rejects --since 1h`", warning)
                self._quiet = Timer(_WARN_EVERY_SECONDS)
            self._recent = Summary()
        self.worked()


class _Session:
    """The Reader's Handler. Labels with one set of clients, until a stop or any failure."""

    def __init__(self, loop: LabelLoop, cluster: Cluster) -> None:
        self._loop, self._cluster, settings = loop, cluster, loop.settings
        self.going_on = loop.going_on
        self._topics = loop.topics(cluster, *settings.topics)
        self._source, self._output, *_ = self._topics
        self._limits = {topic: _size_limit(cluster, topic) for topic in self._topics[1:]}
        self._claim = ownership.Claim(cluster, self._output)
        _follow_partitions(cluster, self._source, self._output)
        self._offsets: dict[int, int] = {}  # the group's offsets after the commit under way
        self._resumed: dict[int, int] = {}
        self.uncommitted: list[Batch] = []

    def run(self) -> None:
        settings, member = self._loop.settings, ownership.member_name(self._loop.settings)
        group, wait_ms = settings.group, settings.batch_wait_ms
        # The writer starts first: that ends this worker's last transaction, and can be slow.
        with (
            closing(Writer(settings, self._loop.transactional_id, self._limits)) as self._writer,
            closing(
                Reader(self._cluster, self._source, group, self, wait_ms, client_id=member)
            ) as self._reader,
        ):
            for batch in self._reader:
                self._label(batch)

    def cursors(self, partitions: list[int]) -> dict[int, int] | None:
        if (committed := self._reader.committed(partitions)) is None:
            return None
        self._offsets = committed
        # The search can be long, so what it finds is kept through a rebalance.
        if unknown := sorted(set(partitions) - committed.keys() - self._resumed.keys()):
            self._resumed |= resume_offsets(
                self._cluster, self._source, self._output, unknown, self._loop.labeller.results
            )
        return {n: at for n, at in (self._resumed | committed).items() if n in partitions}

    def take(self, records: Iterator[Record]) -> list[Record]:
        taken, self._messages = self._loop.labeller.read(records, self._loop.pacer.most)
        return taken

    def _label(self, batch: Batch) -> None:
        self.uncommitted.append(batch)
        in_hand = sum(len(each.records) for each in tuple(self.uncommitted))
        metrics.LAG.labels("label").set(sum(batch.behind.values()) + in_hand)
        output, began = Output(), time.monotonic()
        if items := sum(len(message.items) for message in self._messages):
            with self._reader.staying_in_group(batch):
                outcomes = self._loop.labeller.outcomes(batch.records, self._messages)
                output = route(outcomes, batch.records, self._limits)
                self._loop.pacer.took(time.monotonic() - began, items)
        moved = {number for number, end in batch.ends.items() if end != self._offsets.get(number)}
        if self._reader.store(batch, partial(self._commit, batch, output, moved)):
            self._offsets |= batch.ends
        else:
            self.uncommitted.clear()  # the partitions' new owner reads it again

    def _commit(self, batch: Batch, output: Output, moved: set[int]) -> None:
        if moved:
            self._writer.commit(output.records, batch, moved, self._check)
        elif self._claim.next_check.expired:
            self._check()
        self.uncommitted.pop(0)
        metrics.count_batch(batch, output)
        for number, resumed in batch.jumps.items():
            lost = f"offset {batch.starts[number]} of partition {number} of {self._source.name}"
            log.error("input is lost: %s is gone, so labelling went on from %d", lost, resumed)
        self._loop.committed(output.summary)

    def _check(self) -> None:
        self._cluster.confirm(*self._topics)
        self._claim.keep()


def _size_limit(cluster: Cluster, topic: Topic) -> int:
    config = cluster.config(topic.name)
    if topic.name == cluster.settings.output_topic and "compact" in config["cleanup.policy"]:
        raise SentuitError(
            f"{topic.name} is compacted, which would delete results that share a key: set its "
            "cleanup.policy to delete"
        )
    return int(config["max.message.bytes"])


def _follow_partitions(cluster: Cluster, source: Topic, output: Topic) -> None:
    """Gives the output as many partitions as the input, since each counter needs one."""
    if output.partitions >= source.partitions:
        return
    if cluster.enlarge(output, source.partitions):
        raise TopicChanged(f"{output.name} now has {source.partitions} partitions, as its input")
    advice = f"give {output.name} {source.partitions} partitions, as its input has"
    log.warning("only %d counters can work at once: %s", output.partitions, advice)
