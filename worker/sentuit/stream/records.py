"""Turns input records into the records that the labeller writes, within the broker's limits."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import msgspec

from sentuit.kafka.cluster import Topic
from sentuit.kafka.records import Outgoing, Record
from sentuit.labelling.labeller import Labeller, Message, Outcome
from sentuit.labelling.summary import Summary
from sentuit.results import Delete, Result
from sentuit.settings import Settings
from sentuit.stream.reading import SCHEMA_HEADER, RecordReader, key_and_header_bytes
from sentuit.stream.rejects import MAX_KEY_AND_HEADER_BYTES, reject_record
from sentuit.tweets.post import Post, Reject, as_bytes

_MOST_BATCH_TEXT = 1_000_000
_to_json = msgspec.json.Encoder().encode


class RecordLabeller:
    def __init__(self, labeller: Labeller, settings: Settings) -> None:
        self._labeller, self._reader = labeller, RecordReader(settings)
        self._topic = settings.input_topic

    def read(
        self, records: Iterable[Record], most_items: int
    ) -> tuple[list[Record], list[Message]]:
        """Reads records until a batch is full. One record may expand to many long posts."""
        taken, messages, count, text = [], [], 0, 0
        for record in records:
            items = self._reader.read(record)
            taken.append(record)
            messages.append(
                Message(items, self._topic, record.partition, record.offset, record.timestamp)
            )
            for item in items:
                text += len(item.text) if type(item) is Post else 0
            count += len(items) or 1
            if count >= most_items or text >= _MOST_BATCH_TEXT:
                break
        return taken, messages

    def outcomes(self, records: Sequence[Record], messages: Sequence[Message]) -> list[Outcome]:
        """After an error each record is tried alone, and only one that fails again is rejected."""
        try:
            return self._labeller.outcomes(messages)
        except Exception:
            self._labeller.label(["hola"])  # if this fails too, no record is to blame
        return [
            msgspec.structs.replace(outcome, message=place)
            for place, message in enumerate(messages)
            for outcome in self._alone(records[place], message)
        ]

    def results(self, record: Record) -> list[Result]:
        outcomes = self.outcomes(*self.read([record], 1))
        return [outcome.value for outcome in outcomes if isinstance(outcome.value, dict)]

    def _alone(self, record: Record, message: Message) -> list[Outcome]:
        try:
            return self._labeller.outcomes([message])
        except Exception as error:
            failure = self._reader.failure(record, error)
        items = [
            Reject(failure.reason, failure.detail, as_bytes(item.original))
            if isinstance(item, Post)
            else item
            for item in message.items
        ]
        return self._labeller.outcomes([message._replace(items=items)])


@dataclass
class Output:
    """A batch's records, and what the metrics and the log say of them."""

    records: list[Outgoing] = field(default_factory=list)
    summary: Summary = field(default_factory=Summary)
    results: list[Result] = field(default_factory=list)


def route(outcomes: list[Outcome], origins: list[Record], limits: Mapping[Topic, int]) -> Output:
    """`limits` has the output, reject and delete topics, each with its max.message.bytes."""
    (results, result_limit), (rejects, reject_limit), (deletes, _) = limits.items()
    output, items = Output(), list[object]()
    for outcome in outcomes:
        origin, value, post = origins[outcome.message], outcome.value, outcome.post
        if origin.headers and not (isinstance(value, Reject) and value.original == origin.value):
            # The input's schema does not describe what is written.
            headers = [header for header in origin.headers if header[0] != SCHEMA_HEADER]
            origin = msgspec.structs.replace(origin, headers=headers)
        if isinstance(value, dict) and post:
            record = _result_record(value, post, origin, results.name, result_limit)
            if isinstance(record, Outgoing):
                output.records.append(record)
                output.results.append(value)
            else:
                value, post = record, None
        if type(value) is Reject:  # isinstance is slow for a Mapping
            record = reject_record(value, outcome.source, origin, rejects.name, reject_limit)
            output.records.append(record)
        elif isinstance(value, Delete):
            output.records.append(Outgoing(deletes.name, _to_json(value), value.id.encode()))
        items.append(post or value)
    output.summary.count(items)
    return output


def _result_record(
    result: Result, post: Post, origin: Record, topic: str, limit: int
) -> Outgoing | Reject:
    key = result["id"].encode() if origin.key is None else origin.key
    record = Outgoing(topic, _to_json(result), key, origin.headers)
    if key_and_header_bytes(origin) > MAX_KEY_AND_HEADER_BYTES:
        detail = f"the key and headers have over {MAX_KEY_AND_HEADER_BYTES:,} bytes"
    elif record.size > limit:
        detail = f"the result is over the max.message.bytes of {topic}"
    else:
        return record
    return Reject("too_large", detail, as_bytes(post.original))
