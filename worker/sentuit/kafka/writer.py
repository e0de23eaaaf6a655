"""Writes records and input offsets in one Kafka transaction."""

import threading
import uuid
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, Self

from kafka import KafkaProducer, TopicPartition, errors
from kafka.structs import ConsumerGroupMetadata, OffsetAndMetadata

from sentuit.kafka.clients import connect
from sentuit.kafka.records import Outgoing
from sentuit.settings import Settings


def open_producer(settings: Settings, limits: Iterable[int], **options: Any) -> KafkaProducer:
    """`limits` are the largest record batches that its topics take."""
    limits = list(limits)
    return connect(
        KafkaProducer,
        settings,
        allow_auto_create_topics=False,
        metrics_enabled=False,
        max_block_ms=15_000,
        max_request_size=max(limits),
        batch_size=min(2**18, min(limits) // 2),
        **options,
    )


def close_producer(producer: KafkaProducer) -> None:
    try:
        producer.close(timeout=0.5)
    except errors.KafkaError:
        # `close` flushes first; if that fails, it leaves its thread sending for ever.
        producer._sender.force_close()
        producer._closed = True


class Writer:
    """Good for one failure only: an aborted transaction's offsets would ride along in the next."""

    def __init__(self, settings: Settings, transactional_id: str, limits: Iterable[int]) -> None:
        timeout_ms = max(5000, settings.session_timeout_ms)
        self._timeout = timeout_ms / 1000
        self._open = False
        self.producer = open_producer(
            settings,
            limits,
            transactional_id=transactional_id,
            transaction_timeout_ms=timeout_ms,
            # The commit flushes. Until then, waiting makes for fewer and fuller requests.
            linger_ms=200,
            # Also the pause before the next transaction, while the last one's markers are written.
            retry_backoff_ms=20,
        )

    def __enter__(self) -> Self:
        try:
            # This also ends whatever transaction this process's last producer left open.
            self.producer.init_transactions()
        except BaseException:
            close_producer(self.producer)
            raise
        return self

    def __exit__(self, *_: object) -> None:
        if self._open:
            with suppress(errors.KafkaError):
                _within(2, self.producer.abort_transaction)
        close_producer(self.producer)

    def commit(
        self,
        records: Iterable[Outgoing],
        offsets: dict[TopicPartition, OffsetAndMetadata],
        group: ConsumerGroupMetadata,
    ) -> None:
        """After an error the outcome is unknown: only the group's stable offsets can tell."""
        self.producer.begin_transaction()
        self._open = True
        sent = [self.producer.send(*record[:3], list(record.headers)) for record in records]

        def finish() -> None:
            self.producer.flush(self._timeout)
            for delivery in sent:  # a flush returns when records have failed, too
                if not delivery.succeeded():
                    raise delivery.exception or errors.KafkaTimeoutError(
                        "a record was not delivered"
                    )
            self.producer.send_offsets_to_transaction(offsets, group)
            self.producer.commit_transaction()

        _within(self._timeout + 1, finish)
        self._open = False


def check_transactions(settings: Settings) -> None:
    """Raises unless this user may write transactions. Writes nothing."""
    with Writer(settings, f"{settings.group}.{uuid.uuid4().hex}", [2**20]):
        pass


def _within(seconds: float, call: Callable[[], object]) -> None:
    """The client's transaction calls have no timeout of their own."""
    outcome: Future[object] = Future()

    def run() -> None:
        try:
            outcome.set_result(call())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, name="transaction", daemon=True).start()
    try:
        outcome.result(seconds)
    except TimeoutError:
        raise errors.KafkaTimeoutError(f"the transaction had no answer in {seconds:g} s") from None
