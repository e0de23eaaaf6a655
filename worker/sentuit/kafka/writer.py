"""Writes records and input offsets in one Kafka transaction."""

import time
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

from kafka import TopicPartition, errors

from sentuit.errors import Unavailable
from sentuit.kafka import workarounds
from sentuit.kafka.clients import in_background
from sentuit.kafka.cluster import Topic
from sentuit.kafka.reader import Batch
from sentuit.kafka.records import Outgoing
from sentuit.kafka.sender import Producer, partition_of
from sentuit.settings import Settings


class Writer(Producer):
    """Discard it after any error: the client would add a failed commit's offsets to the next."""

    def __init__(
        self, settings: Settings, transactional_id: str, limits: Mapping[Topic, int]
    ) -> None:
        """`limits` has each topic that it will write, with its max.message.bytes."""
        timeout_ms = max(5000, settings.session_timeout_ms)
        self._timeout = timeout_ms / 1000 + 1
        self._partitions = {topic.name: topic.partitions for topic in limits}
        super().__init__(
            settings,
            limits.values() or [2**20],
            transactional_id=transactional_id,
            transaction_timeout_ms=timeout_ms,
            # Short, because a new transaction is retried until the last one's markers are written.
            retry_backoff_ms=10,
        )
        try:
            # This also ends whatever transaction this process's last producer left open.
            self.client.init_transactions()
        except BaseException:
            self.close()
            raise

    def commit(
        self, records: Sequence[Outgoing], batch: Batch, moved: set[int], check: Callable[[], None]
    ) -> None:
        """Commits the records with the batch's ends in the `moved` partitions, or nothing at all.

        Nothing is committed if `check` raises. After any other error the outcome is unknown: only
        the group's stable offsets can tell.
        """
        transaction = in_background(lambda: self._transact(records, batch, moved, check))
        try:
            transaction.result(self._timeout)  # the client's own transaction calls have no timeout
        except Exception as error:
            with suppress(errors.KafkaError, TimeoutError):
                in_background(self.client.abort_transaction).result(2)
            if isinstance(error, TimeoutError):
                raise Unavailable(f"a transaction had no answer in {self._timeout:g} s") from None
            raise

    def _transact(
        self, records: Sequence[Outgoing], batch: Batch, moved: set[int], check: Callable[[], None]
    ) -> None:
        """The order of a commit. It takes four round trips: one each in 2 and 6, and two in 4."""
        # 1. Start the caller's check. It runs beside steps 2 to 4, on another connection.
        checked = in_background(check)

        # 2. Open the transaction, and name all its partitions to the coordinator.
        places = defaultdict(list)
        for record in records:
            number = partition_of(record.key or b"", self._partitions[record.topic])
            places[record.topic, number].append(record)
        runs = {TopicPartition(*place): run for place, run in places.items()}
        self.client.begin_transaction()
        workarounds.add_to_transaction(self.client, runs)

        # 3. Send the records. They are confirmed during step 4, which must not overtake them.
        for partition, run in runs.items():
            self.send(run, partition)
        while workarounds.has_unsent(self.client):
            if checked.done():
                checked.result()  # raises if a topic was deleted: its records would wait for ever
            time.sleep(0.002)

        # 4. Send the input offsets. The broker refuses them if the group has rebalanced since
        #    the records were read, because another member may be labelling those by now.
        source = batch.topic
        offsets = {TopicPartition(source.name, n): source.offset(batch.ends[n]) for n in moved}
        self.client.send_offsets_to_transaction(offsets, batch.generation)

        # 5. Make sure that the check has passed, and that every record has arrived.
        checked.result()
        self.flush()

        # 6. Commit. The records and the offsets take effect together.
        self.client.commit_transaction()
