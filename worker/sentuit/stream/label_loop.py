"""The labeller: input records become results and rejects, committed with their offsets."""

import logging
import threading
import time
import uuid
from collections import Counter
from typing import get_args

from kafka import TopicPartition

from sentuit.errors import SentuitError
from sentuit.kafka import ownership
from sentuit.kafka.cluster import Cluster, Topic
from sentuit.kafka.offsets import StableOffsets
from sentuit.kafka.reader import Batch, Reader
from sentuit.kafka.records import Outgoing
from sentuit.kafka.writer import Writer
from sentuit.labelling import Labeller, Message
from sentuit.polarity import POLARITIES
from sentuit.settings import Settings
from sentuit.stream import metrics
from sentuit.stream.loop import Loop
from sentuit.stream.records import Destinations
from sentuit.tweets.messages import read_message
from sentuit.tweets.post import Reason

log = logging.getLogger(__name__)

_SECONDS_PER_BATCH = 0.5
_CHECK_OWNER_SECONDS, _RENEW_CLAIM_SECONDS = 2, 3600


class LabelLoop(Loop):
    name = "label"

    def __init__(self, settings: Settings, stopping: threading.Event) -> None:
        super().__init__(settings, stopping)
        self.labeller = Labeller(settings)
        self._transactional_id = f"{settings.group}.{uuid.uuid4().hex}"
        self._most_records = min(16, settings.batch_size)
        self._claimed_at = self._checked_at = 0.0
        metrics.MODEL.info(
            {"model": self.labeller.model_id, "device": self.labeller.classifier.runtime.device}
        )
        # A series that first appears above zero hides its first increase from Prometheus.
        for polarity in POLARITIES:
            metrics.RESULTS.labels(polarity)
        for reason in get_args(Reason):
            metrics.REJECTS.labels(reason)

    def session(self, cluster: Cluster) -> None:
        settings = self.settings
        topics = self.topics(
            cluster, settings.input_topic, settings.output_topic, settings.reject_topic
        )
        source, output, _ = topics
        destinations = _destinations(cluster)
        ownership.check_group(cluster)
        ownership.claim_output(cluster, output)
        self._claimed_at = time.monotonic()
        limits = (destinations.output_limit, destinations.rejects_limit)
        with (
            Reader(
                cluster, source, settings.group, client_id=ownership.member_name(settings)
            ) as reader,
            Writer(settings, self._transactional_id, limits) as writer,
        ):
            committed = StableOffsets(cluster, reader.consumer, source)
            while self.going_on():
                batch = reader.read(committed, self._most_records, settings.batch_wait_ms)
                if batch:
                    cluster.confirm(*topics)
                    self._keep_claim(cluster, output)
                    if batch.ends != batch.starts:
                        self._commit(batch, source, destinations, writer)
                    metrics.LAG.labels(self.name).set(sum(batch.behind.values()))
                    self.worked()

    def _commit(
        self, batch: Batch, source: Topic, destinations: Destinations, writer: Writer
    ) -> None:
        began = time.monotonic()
        records, polarities, reasons, skipped = self._label(batch, destinations)
        self._pace(len(batch.records), time.monotonic() - began)
        offsets = {
            TopicPartition(source.name, partition): source.offset(end)
            for partition, end in batch.ends.items()
            if end != batch.starts[partition]
        }
        writer.commit(records, offsets, batch.group)

        for polarity, count in polarities.items():
            metrics.RESULTS.labels(polarity).inc(count)
        for reason, count in reasons.items():
            metrics.REJECTS.labels(reason).inc(count)
        metrics.SKIPPED.inc(skipped)
        if batch.records:
            metrics.BATCH_SIZE.observe(len(batch.records))
            oldest = min(record.timestamp for record in batch.records)
            metrics.LATENCY.observe(max(0, time.time() - oldest / 1000))
        for partition, resumed in batch.jumps.items():
            metrics.LOST_INPUT.inc(abs(resumed - batch.starts[partition]))
            log.error(
                "input is lost: %s no longer holds offset %d of partition %d, so labelling went on "
                "from %d",
                source.name,
                batch.starts[partition],
                partition,
                resumed,
            )

    def _label(
        self, batch: Batch, destinations: Destinations
    ) -> tuple[list[Outgoing], Counter[str], Counter[str], int]:
        messages = [
            Message(
                read_message(each.value), each.topic, each.partition, each.offset, each.timestamp
            )
            for each in batch.records
        ]
        outcomes = self.labeller.outcomes(messages)
        records: list[Outgoing] = []
        polarities: Counter[str] = Counter()
        reasons: Counter[str] = Counter()
        for outcome in outcomes:
            if outcome.value is not None:
                record, reject = destinations.record(outcome, batch.records[outcome.message])
                records.append(record)
                if reject:
                    reasons[reject.reason] += 1
                elif isinstance(outcome.value, dict):
                    polarities[outcome.value["polarity"]] += 1
        return records, polarities, reasons, len(outcomes) - len(records)

    def _pace(self, records: int, seconds: float) -> None:
        """A slow model or full pages get smaller batches, so that stopping stays quick."""
        if seconds > _SECONDS_PER_BATCH:
            self._most_records = max(1, int(records * _SECONDS_PER_BATCH / seconds))
        elif records == self._most_records and seconds < _SECONDS_PER_BATCH / 2:
            self._most_records = min(2 * records, self.settings.batch_size)

    def _keep_claim(self, cluster: Cluster, output: Topic) -> None:
        now = time.monotonic()
        if now - self._claimed_at > _RENEW_CLAIM_SECONDS:
            ownership.claim_output(cluster, output)
            self._claimed_at = now
        elif now - self._checked_at > _CHECK_OWNER_SECONDS:
            ownership.check_writer(cluster, output)
            ownership.check_group(cluster, joined=True)
            self._checked_at = now


def _destinations(cluster: Cluster) -> Destinations:
    output, rejects = cluster.settings.output_topic, cluster.settings.reject_topic
    configs = cluster.config(output), cluster.config(rejects)
    if "compact" in configs[0]["cleanup.policy"]:
        raise SentuitError(
            f"{output} is compacted, which would delete results that share a key: set its "
            "cleanup.policy to delete"
        )
    output_limit, rejects_limit = (int(config["max.message.bytes"]) for config in configs)
    return Destinations(output, output_limit, rejects, rejects_limit)
