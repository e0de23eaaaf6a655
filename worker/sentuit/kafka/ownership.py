"""Keeps two pipelines from sharing an output topic, or a group, unnoticed.

The group that writes a topic is noted as the metadata of an offset, in a group that has no members.
Kafka drops that offset along with the topic.
"""

from kafka import TopicPartition, errors
from kafka.structs import OffsetAndMetadata

from sentuit.clock import Timer
from sentuit.errors import SentuitError
from sentuit.kafka.cluster import Cluster, Topic
from sentuit.settings import Settings

_CHECK_SECONDS, _RENEW_SECONDS = 2, 3600


class Claim:
    """A labeller's hold on its output topic and its group. Raises if another pipeline has them."""

    def __init__(self, cluster: Cluster, output: Topic) -> None:
        self._cluster, self._output = cluster, output
        self._renewal = self.next_check = Timer(0)
        check_group(cluster)
        self._hold_output()

    def keep(self) -> None:
        """Call this often. It asks the cluster only when a check is due."""
        if self.next_check.expired:
            check_group(self._cluster, joined=True)
            self._hold_output()
            self.next_check = Timer(_CHECK_SECONDS)

    def _hold_output(self) -> None:
        cluster, group = self._cluster, writer_group(self._cluster.settings)
        check_writer(cluster, self._output)
        if self._renewal.expired:  # Kafka forgets the offsets of an empty group after a week
            first = TopicPartition(self._output.name, 0)
            note = {first: OffsetAndMetadata(0, cluster.settings.group)}
            (error,) = cluster.admin.alter_group_offsets(group, note).values()
            if error is not errors.NoError:
                raise error(group)
            self._renewal = Timer(_RENEW_SECONDS)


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


def check_group(cluster: Cluster, joined: bool = False) -> None:
    """Raises if the group labels the same input into another topic.

    Once both pipelines have `joined`, only the one whose name sorts later raises.
    """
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
