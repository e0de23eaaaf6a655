"""Reads a record of the input topic into posts, deletes and rejects. It needs no model."""

import logging
from collections.abc import Sequence

import msgspec

from sentuit.errors import SentuitError, is_machine_fault
from sentuit.kafka.records import Record
from sentuit.results import json_as
from sentuit.settings import Settings
from sentuit.tweets.messages import Item, MessageReader
from sentuit.tweets.post import Reject, Unreadable

log = logging.getLogger(__name__)

SCHEMA_HEADER = "__value_schema_id"
_MOST_COPIED_BYTES = 16 * 2**20


class RecordReader:
    def __init__(self, settings: Settings) -> None:
        self.messages, self._topic = MessageReader(settings), settings.input_topic
        self.registry = None
        if settings.schema_registry_url:
            from sentuit.stream.registry import Registry  # needs the `registry` extra

            self.registry = Registry(settings)

    def read(self, record: Record) -> Sequence[Item]:
        if record.refusal:
            return [Reject("too_large", record.refusal, b"")]
        try:
            value = self._decoded(record) if self.registry or record.headers else record.value
            items = self.messages.read(value)
        except Unreadable as problem:
            return [Reject(problem.reason, problem.detail, record.value or b"")]
        except Exception as error:
            return [self.failure(record, error)]
        if len(items) > 1 and len(items) * key_and_header_bytes(record) > _MOST_COPIED_BYTES:
            detail = f"a key and headers for each post would take over {_MOST_COPIED_BYTES:,} bytes"
            return [Reject("too_large", detail, record.value or b"")]
        return items

    def failure(self, record: Record, error: Exception) -> Reject:
        """Rejects a record that caused an unforeseen error, so that it stops no partition.

        Raises the error if the record is not to blame.
        """
        if isinstance(error, SentuitError) or is_machine_fault(error):
            raise error
        place = f"offset {record.offset} of partition {record.partition} of {self._topic}"
        log.error("%s cannot be labelled, and is rejected", place, exc_info=error)
        return Reject("failed", f"labelling it raised {type(error).__name__}", record.value or b"")

    def _decoded(self, record: Record) -> bytes | None:
        value, header = record.value, dict(record.headers).get(SCHEMA_HEADER)
        if value and self.registry:
            return self.registry.decode(value, header)
        if value and header and json_as(msgspec.Raw, value) is None:
            detail = "a header names its schema: set SENTUIT_SCHEMA_REGISTRY_URL"
            raise Unreadable("bad_schema", detail)
        return value


def key_and_header_bytes(record: Record) -> int:
    return record.size - len(record.value or b"")
