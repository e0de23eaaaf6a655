"""Writes records and input offsets in one Kafka transaction."""

import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Self

from kafka import TopicPartition, errors

from sentuit.kafka import workarounds
from sentuit.kafka.clients import in_background
from sentuit.kafka.cluster import Topic, partitions_of
from sentuit.kafka.reader import Progress
from sentuit.kafka.records import Outgoing
from sentuit.kafka.sender import Producer, partition_of
from sentuit.settings import Settings


class Writer:
    """Replace it after any error: the client would add a failed commit's offsets to the next."""

    def __init__(
        self, settings: Settings, transactional_id: str, limits: Mapping[Topic, int]
    ) -> None:
        """`limits` has each topic that it will write, with its max.message.bytes."""
        timeout_ms = max(5000, settings.session_timeout_ms)
        self._timeout = timeout_ms / 1000
        self._partitions = {topic.name: partitions_of(topic) for topic in limits}
        self._open = False
        self._producer = Producer(
            settings,
            limits.values() or [2**20],
            transactional_id=transactional_id,
            transaction_timeout_ms=timeout_ms,
            # Also the pause before the next transaction, while the last one's markers are written.
            retry_backoff_ms=10,
        )

    def __enter__(self) -> Self:
        try:
            # This also ends whatever transaction this process's last producer left open.
            self._producer.client.init_transactions()
        except BaseException:
            self._producer.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        if self._open:
            with suppress(errors.KafkaError):
                _within(2, self._producer.client.abort_transaction)
        self._producer.close()

    def commit(
        self, records: Sequence[Outgoing], progress: Progress, check: Callable[[], None]
    ) -> None:
        """Commits all or nothing, and nothing if `check` raises.

        After an error the outcome is unknown: only the group's stable offsets can tell.
        """
        self._open = True
        _within(self._timeout + 1, partial(self._transact, records, progress, check))
        self._open = False

    def _transact(
        self, records: Sequence[Outgoing], progress: Progress, check: Callable[[], None]
    ) -> None:
        """The order of a commit. It takes four round trips: one each in 2 and 6, and two in 4."""
        client = self._producer.client
        # 1. Start the caller's check. It runs beside steps 2 to 4, on another connection.
        checked = in_background(check)

        # 2. Open the transaction, and name all its partitions to the coordinator.
        partitions = [self._partition(record) for record in records]
        client.begin_transaction()
        workarounds.add_to_transaction(client, set(partitions))

        # 3. Send the records. They are confirmed during step 4, which must not overtake them.
        for record, partition in zip(records, partitions, strict=True):
            self._producer.send(record, partition)
        while workarounds.has_unsent(client):
            if checked.done():
                checked.result()  # records for a deleted topic would never leave
            time.sleep(0.002)

        # 4. Send the input offsets. The broker refuses them if the group has rebalanced since
        #    the records were read, because another member may be labelling those by now.
        source = progress.topic
        offsets = {
            TopicPartition(source.name, number): source.offset(offset)
            for number, offset in progress.offsets.items()
        }
        client.send_offsets_to_transaction(offsets, progress.generation)

        # 5. Make sure that the check has passed, and that every record has arrived.
        checked.result()
        self._producer.flush()

        # 6. Commit. The records and the offsets take effect together.
        client.commit_transaction()

    def _partition(self, record: Outgoing) -> TopicPartition:
        partitions = self._partitions[record.topic]
        return partitions[partition_of(record.key or b"", len(partitions))]


def check_transactions(settings: Settings) -> None:
    """Raises unless this user may write transactions. Writes nothing."""
    with Writer(settings, f"{settings.group}.{uuid.uuid4().hex}", {}):
        pass


def _within(seconds: float, call: Callable[[], object]) -> None:
    """The client's transaction calls have no timeout of their own."""
    try:
        in_background(call).result(seconds)
    except TimeoutError:
        raise errors.KafkaTimeoutError(f"the transaction had no answer in {seconds:g} s") from None
