"""Keeps two pipelines from sharing an output topic, or a group, unnoticed.

The group that writes a topic is noted as the metadata of an offset, in a group that has no members.
Kafka drops that offset along with the topic.
"""

import time

from kafka import TopicPartition, errors
from kafka.structs import OffsetAndMetadata

from sentuit.clock import Clock, Timer
from sentuit.errors import SentuitError
from sentuit.kafka.cluster import Cluster, Topic
from sentuit.settings import Settings

_CHECK_SECONDS, _RENEW_SECONDS = 2, 3600


class Claim:
    """A labeller's hold on its output topic and its group. Raises if another pipeline has them."""

    def __init__(self, cluster: Cluster, output: Topic, clock: Clock = time.monotonic) -> None:
        self._cluster, self._output, self._clock = cluster, output, clock
        check_group(cluster)
        claim_output(cluster, output)
        self._check, self._renewal = Timer(0, clock), Timer(_RENEW_SECONDS, clock)

    @property
    def due(self) -> bool:
        return self._check.expired

    def keep(self) -> None:
        """Call this often. It asks the cluster only when a check is due."""
        if not self.due:
            return
        check_group(self._cluster, joined=True)
        if self._renewal.expired:  # Kafka forgets the offsets of an empty group after a week
            claim_output(self._cluster, self._output)
            self._renewal.restart()
        else:
            check_writer(self._cluster, self._output)
        self._check = Timer(_CHECK_SECONDS, self._clock)


def writer_group(settings: Settings) -> str:
    return f"sentuit.writer.{settings.output_topic}"


def member_name(settings: Settings) -> str:
    return f"sentuit:{settings.input_topic}:{settings.output_topic}"


def check_writer(cluster: Cluster, output: Topic) -> None:
    settings = cluster.settings
    noted = cluster.committed(writer_group(settings), output).get(0)
    if noted and noted.metadata != settings.group:
        raise SentuitError(
            f"the group {noted.metadata} writes {output.name}, and a second group could double its "
            "tweets: set another SENTUIT_OUTPUT_TOPIC, or delete the consumer group "
            f"{writer_group(settings)} to hand the topic over"
        )


def claim_output(cluster: Cluster, output: Topic) -> None:
    check_writer(cluster, output)
    note = {TopicPartition(output.name, 0): OffsetAndMetadata(0, cluster.settings.group)}
    for error in cluster.admin.alter_group_offsets(writer_group(cluster.settings), note).values():
        if error is not errors.NoError:
            raise error(writer_group(cluster.settings))


def check_group(cluster: Cluster, joined: bool = False) -> None:
    """If two pipelines joined at once, only the one whose name sorts later gives way."""
    settings, own = cluster.settings, member_name(cluster.settings)
    for member in cluster.group(settings.group)["members"]:
        name = member["client_id"]
        if name.startswith(f"sentuit:{settings.input_topic}:") and (
            name < own if joined else name != own
        ):
            raise SentuitError(
                f"the group {settings.group} already labels {settings.input_topic} into "
                f"{name.rpartition(':')[2]}, and each pipeline would get only part of it: set "
                "another SENTUIT_GROUP"
            )
