"""Sends records outside any transaction, and holds only a few megabytes of them."""

from collections.abc import Iterable

from sentuit.kafka.records import Outgoing
from sentuit.kafka.writer import close_producer, open_producer
from sentuit.settings import Settings

_UNCONFIRMED_BYTES = 4 * 2**20
_DELIVERY_SECONDS = 30


class Sender:
    def __init__(self, settings: Settings, limit: int) -> None:
        """`limit` is the topic's max.message.bytes."""
        self._settings, self._limit = settings, limit
        self._failures: list[Exception] = []
        self.confirmed = 0

    def send(self, records: Iterable[Outgoing]) -> None:
        """Returns when the broker has confirmed them all, or raises at the first failure."""
        producer = open_producer(
            self._settings,
            [self._limit],
            linger_ms=10,
            delivery_timeout_ms=1000 * _DELIVERY_SECONDS,
        )
        unconfirmed = 0
        try:
            for record in records:
                producer.send(*record[:3], list(record.headers)).add_both(self._note)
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

    def _note(self, outcome: object) -> None:
        if isinstance(outcome, Exception):
            self._failures.append(outcome)
        else:
            self.confirmed += 1
