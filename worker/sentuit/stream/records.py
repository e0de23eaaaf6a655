"""Results and rejects as Kafka records that the broker will take. Pure."""

from dataclasses import dataclass

import orjson
from kafka.consumer.fetcher import ConsumerRecord

from sentuit.kafka.records import Headers, Outgoing
from sentuit.labelling import Outcome
from sentuit.results import Source, position_id
from sentuit.tweets.post import Reject, as_bytes

MAX_KEY_AND_HEADER_BYTES = 2**16


@dataclass(frozen=True)
class Destinations:
    output: str
    output_limit: int
    rejects: str
    rejects_limit: int

    def record(self, outcome: Outcome, origin: ConsumerRecord) -> tuple[Outgoing, Reject | None]:
        """The record to send and, if it is a reject, which. `outcome` is not a skipped event."""
        value = outcome.value
        # The client cannot send a null header value.
        headers = [(name, content or b"") for name, content in origin.headers]
        if isinstance(value, dict) and outcome.post:
            key = value["id"].encode() if origin.key is None else origin.key
            result = Outgoing(self.output, orjson.dumps(value), key, headers)
            if len(key) + origin.serialized_header_size > MAX_KEY_AND_HEADER_BYTES:
                detail = f"the key and headers have over {MAX_KEY_AND_HEADER_BYTES:,} bytes"
            elif result.size > self.output_limit:
                detail = f"the result is over the max.message.bytes of {self.output}"
            else:
                return result, None
            value = Reject("too_large", detail, as_bytes(outcome.post.original))
        assert isinstance(value, Reject)
        return self._reject(value, outcome.source, origin.key, headers), value

    def _reject(
        self, reject: Reject, source: Source, key: bytes | None, passed: Headers
    ) -> Outgoing:
        notes = {"reason": reject.reason, "detail": reject.detail}
        notes |= {f"source.{name}": str(part) for name, part in source.items()}
        own = [(name, note.encode()) for name, note in notes.items()]
        position = position_id(source).encode()
        kept = [header for header in passed if header[0] not in notes]
        record = Outgoing(self.rejects, b"", position if key is None else key, kept + own)
        room = self.rejects_limit - len(reject.original)
        if record.size <= min(room, 2 * MAX_KEY_AND_HEADER_BYTES):
            return record._replace(value=reject.original)
        # The whole of it is still in the input topic, at the source position.
        cut = Outgoing(self.rejects, b"", position, [*own, ("truncated", b"true")])
        return cut._replace(value=reject.original[: max(0, self.rejects_limit - cut.size)])
