"""What the worker asks of the cluster: topics, their identity, and offsets."""

import logging
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from typing import Any, Literal, NamedTuple

from kafka import KafkaAdminClient, TopicPartition, errors
from kafka.admin import ConfigResource, OffsetSpec
from kafka.structs import OffsetAndMetadata, OffsetAndTimestamp

from sentuit.errors import SentuitError, Unavailable
from sentuit.kafka import workarounds
from sentuit.kafka.clients import connect, explained
from sentuit.settings import Settings
from sentuit.tweets.post import MAX_RECORD_BYTES

log = logging.getLogger(__name__)

PARTITIONS = 6
_LONG_RETENTION = {"retention.ms": str(90 * 86_400_000), "retention.bytes": "-1"}
# What is assumed of a setting that a hosted broker does not list.
_UNLISTED = {
    "cleanup.policy": "delete",
    "max.message.bytes": "1048588",
    "retention.ms": "-1",
    "retention.bytes": "-1",
    "segment.ms": "604800000",
}
_ID_PREFIX, _NO_ID = "topic:", "none"


class Topic(NamedTuple):
    """A topic as it is now. Once it is re-created or enlarged, it no longer compares equal."""

    name: str
    id: str
    partitions: int

    def offset(self, number: int) -> OffsetAndMetadata:
        """An offset to commit. It carries this topic's id, for `owned` to check."""
        return OffsetAndMetadata(number, "" if self.id == _NO_ID else _ID_PREFIX + self.id)

    def owned(self, offsets: Mapping[int, OffsetAndMetadata]) -> dict[int, int]:
        """A group's offsets, except those committed for a deleted topic of the same name."""
        return {
            number: entry.offset
            for number, entry in offsets.items()
            if entry.metadata == _ID_PREFIX + self.id or not entry.metadata.startswith(_ID_PREFIX)
        }


class TopicChanged(Unavailable):
    """A topic was deleted, re-created or given more partitions while it was in use."""


class Cluster:
    """Safe to use from several threads."""

    def __init__(self, settings: Settings, permissions: bool = False) -> None:
        """`access` and `may_join` need `permissions`, which asks what this user may do."""
        self.settings = settings
        self.admin = connect(KafkaAdminClient, settings)
        self.scanners: dict[Topic, Any] = {}
        """The consumers that `scan` keeps from one call to the next."""
        if not permissions:
            workarounds.ask_no_permissions(self.admin)

    def close(self) -> None:
        for client in (*self.scanners.values(), self.admin):
            client.close()

    def id(self) -> str:
        return str(self.admin.describe_cluster()["cluster_id"])

    def brokers(self) -> int:
        return len(self.admin.describe_cluster()["brokers"])

    def access(self, name: str) -> tuple[list[str] | None, int]:
        """What this user may do with the topic, if the broker says, and its replication factor."""
        (described,) = self.admin.describe_topics([name])
        copies = min(len(partition["replica_nodes"]) for partition in described["partitions"])
        return described.get("authorized_operations"), copies

    def may_join(self, group: str) -> bool:
        try:
            return "READ" in (self.group(group).get("authorized_operations") or ["READ"])
        except errors.GroupAuthorizationFailedError:
            return False

    def find(self, *names: str) -> list[Topic | None]:
        described = {topic["name"]: topic for topic in self.admin.describe_topics(names)}
        return [_topic(described[name]) for name in names]

    def topic(self, name: str) -> Topic:
        if topic := self.find(name)[0]:
            return topic
        raise Unavailable(f"the topic {name} does not exist: `sentuit run` creates it")

    def confirm(self, *topics: Topic) -> None:
        """Raises if a topic has changed. The client knows topics by name, and would not notice."""
        for topic, now in zip(topics, self.find(*(topic.name for topic in topics)), strict=True):
            if topic != now:
                raise TopicChanged(f"the topic {topic.name} was deleted, re-created or enlarged")

    def ensure(self, *names: str) -> list[Topic]:
        """The topics, after creating any that are missing."""
        for attempt in range(50):
            topics = self.find(*names)
            if all(topics):
                return list(filter(None, topics))
            if attempt == 0:
                copies = self.settings.replication_factor or min(3, self.brokers())
                for name in (name for name, topic in zip(names, topics, strict=True) if not topic):
                    self._create(name, copies)
            time.sleep(0.1)
        return [self.topic(name) for name in names]

    def enlarge(self, topic: Topic, partitions: int) -> bool:
        """Adds partitions to a topic that sentuit seems to have created, if this user may."""
        as_created = _LONG_RETENTION.items() <= self.config(topic.name).items()
        if topic.partitions < PARTITIONS or not as_created:
            return False
        try:
            with suppress(errors.InvalidPartitionsError):  # another worker was quicker
                self.admin.create_partitions({topic.name: partitions})
        except (errors.AuthorizationError, errors.PolicyViolationError):
            return False
        return True

    def config(self, topic: str) -> dict[str, str]:
        resource = ConfigResource("topic", topic)
        entries = self.admin.describe_configs([resource], config_filter="all")["topic"][topic]
        if not entries:
            self.topic(topic)
            raise Unavailable(f"cannot read the settings of {topic}: grant DescribeConfigs on it")
        return _UNLISTED | {name: each["value"] for name, each in entries.items() if each["value"]}

    def offsets(self, topic: Topic, where: Literal["start", "end", "stable"]) -> dict[int, int]:
        """`stable` stops at the first open transaction; `end` does not."""
        spec = OffsetSpec.EARLIEST if where == "start" else OffsetSpec.LATEST
        listed = self.admin.list_partition_offsets(
            dict.fromkeys(partitions_of(topic), spec),
            "read_committed" if where == "stable" else "read_uncommitted",
        )
        return {partition.partition: entry.offset for partition, entry in listed.items()}

    def offsets_since(self, topic: Topic, timestamp_ms: int) -> dict[int, int]:
        """Each partition's first offset with this timestamp or a later one, or its stable end."""
        ends, firsts = self.offsets(topic, "stable"), self.first_since(topic, timestamp_ms)
        return ends | {number: entry.offset for number, entry in firsts.items()}

    def first_since(self, topic: Topic, timestamp_ms: int) -> dict[int, OffsetAndTimestamp]:
        since = dict.fromkeys(partitions_of(topic), max(0, timestamp_ms))
        listed = self.admin.list_partition_offsets(since, "read_committed")
        return {key.partition: entry for key, entry in listed.items() if entry.offset >= 0}

    def committed(self, group: str, topic: Topic) -> dict[int, OffsetAndMetadata]:
        listed = self.admin.list_group_offsets({group: partitions_of(topic)})[group]
        return {key.partition: entry for key, entry in listed.items() if entry.offset >= 0}

    def group(self, name: str) -> dict[str, Any]:
        """Waits for a coordinator: a new cluster elects them when it is first asked for one."""
        for _ in range(50):
            with suppress(errors.CoordinatorNotAvailableError):
                described: dict[str, Any] = self.admin.describe_groups([name])[name]
                if "Coordinator" not in (described["error"] or ""):
                    return described
            time.sleep(0.2)
        raise Unavailable(
            f"the group {name} has no coordinator: check that there are as many brokers as "
            "offsets.topic.replication.factor asks for"
        )

    def _create(self, name: str, copies: int) -> None:
        configs = {
            "cleanup.policy": "delete",
            "max.message.bytes": str(MAX_RECORD_BYTES),  # the most that hosted services allow
        }
        partitions = PARTITIONS
        if name != self.settings.input_topic:
            configs["message.timestamp.type"] = "LogAppendTime"  # a worker's clock may be wrong
        if name in (self.settings.output_topic, self.settings.delete_topic):
            configs |= _LONG_RETENTION  # the counts are rebuilt from these two
        if name == self.settings.output_topic:
            with suppress(errors.AuthorizationError):  # a counter may lack access to the input
                (source,) = self.find(self.settings.input_topic)
                partitions = max(partitions, source.partitions if source else 0)
        shape = {"num_partitions": partitions, "replication_factor": copies}
        try:
            with suppress(errors.TopicAlreadyExistsError):
                try:
                    safe = configs | {"min.insync.replicas": str(max(1, copies - 1))}
                    self.admin.create_topics({name: shape | {"configs": safe}})
                except (errors.InvalidConfigurationError, errors.PolicyViolationError):
                    # MSK Serverless chooses that setting itself.
                    self.admin.create_topics({name: shape | {"configs": configs}})
                log.info("created the topic %s, with %d copies of each partition", name, copies)
        except errors.InvalidReplicationFactorError:
            raise SentuitError(
                f"cannot create {name} with {copies} copies: start the missing brokers, or lower "
                "SENTUIT_REPLICATION_FACTOR"
            ) from None


@contextmanager
def open_cluster(settings: Settings, permissions: bool = False) -> Iterator[Cluster]:
    """Within it, every client's errors become SentuitError or Unavailable."""
    with explained(), closing(Cluster(settings, permissions)) as cluster:
        yield cluster


def partitions_of(topic: Topic, numbers: Iterable[int] | None = None) -> list[TopicPartition]:
    numbers = range(topic.partitions) if numbers is None else numbers
    return [TopicPartition(topic.name, number) for number in numbers]


def _topic(described: dict[str, Any]) -> Topic | None:
    error = errors.for_code(described["error_code"])
    if error is errors.UnknownTopicOrPartitionError:
        return None
    if error is not errors.NoError:
        raise error(described["name"])
    topic_id = described.get("topic_id") or _NO_ID  # brokers before Kafka 2.8 have none
    return Topic(described["name"], str(topic_id), len(described["partitions"]))
