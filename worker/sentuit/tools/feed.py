"""`sentuit feed`: messages into the input topic."""

from collections.abc import Callable, Iterable

from sentuit.kafka.cluster import Cluster
from sentuit.kafka.records import Outgoing
from sentuit.kafka.sender import Sender
from sentuit.tweets.messages import MessageReader
from sentuit.tweets.post import Line, Reject


class Feed:
    def __init__(self, cluster: Cluster, report: Callable[[Reject, int], None]) -> None:
        """`report` is told of each line that cannot be sent, with its number."""
        self._reader, self._report = MessageReader(cluster.settings), report
        self._topic = cluster.ensure(cluster.settings.input_topic)[0].name
        self._limit = int(cluster.config(self._topic)["max.message.bytes"])
        self._sender = Sender(cluster.settings, self._limit)
        self.refused = 0

    @property
    def confirmed(self) -> int:
        return self._sender.confirmed

    def send(self, lines: Iterable[Line]) -> None:
        self._sender.send(filter(None, map(self._record, lines)))

    def _record(self, line: Line) -> Outgoing | None:
        number, content = line
        if isinstance(content, bytes):
            record = Outgoing(self._topic, self._reader.with_settings(content))
            if record.size <= self._limit:
                return record
            detail = f"the message is over the max.message.bytes of {self._topic}"
            content = Reject("too_large", detail, content)
        self.refused += 1
        self._report(content, number)
        return None
