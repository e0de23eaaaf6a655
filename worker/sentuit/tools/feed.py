"""`sentuit feed`: messages into the input topic."""

from collections.abc import Callable, Iterable

from sentuit.kafka.cluster import Cluster
from sentuit.kafka.writer import Outgoing, close_producer, open_producer
from sentuit.tweets.post import Line, Reject

_UNCONFIRMED_BYTES = 4 * 2**20
_DELIVERY_SECONDS = 30


class Feed:
    def __init__(self, cluster: Cluster, report: Callable[[Reject, int], None]) -> None:
        """`report` is told of each line that cannot be sent, with its number."""
        self._settings, self._report = cluster.settings, report
        self._topic = cluster.ensure(cluster.settings.input_topic)[0].name
        self._limit = int(cluster.config(self._topic)["max.message.bytes"])
        self._failures: list[Exception] = []
        self.confirmed = self.refused = 0

    def send(self, lines: Iterable[Line]) -> None:
        producer = open_producer(
            self._settings,
            [self._limit],
            linger_ms=10,
            delivery_timeout_ms=1000 * _DELIVERY_SECONDS,
        )
        unconfirmed = 0
        try:
            for record in filter(None, map(self._record, lines)):
                producer.send(*record).add_both(self._note)
                unconfirmed += record.size
                # The client would otherwise hold a whole file in memory for a slow broker.
                if unconfirmed > _UNCONFIRMED_BYTES:
                    producer.flush(_DELIVERY_SECONDS + 5)
                    unconfirmed = 0
                if self._failures:
                    break
        finally:
            try:
                producer.flush(_DELIVERY_SECONDS + 5)
            finally:
                close_producer(producer)
        if self._failures:
            raise self._failures[0]

    def _record(self, line: Line) -> Outgoing | None:
        number, content = line
        if isinstance(content, bytes):
            record = Outgoing(self._topic, content, None, [])
            if record.size <= self._limit:
                return record
            detail = f"the message is over the max.message.bytes of {self._topic}"
            content = Reject("too_large", detail, content)
        self.refused += 1
        self._report(content, number)
        return None

    def _note(self, outcome: object) -> None:
        if isinstance(outcome, Exception):
            self._failures.append(outcome)
        else:
            self.confirmed += 1
