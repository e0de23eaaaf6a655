"""Records as they are read from Kafka and written to it."""

from collections.abc import Sequence
from typing import NamedTuple

_BATCH_OVERHEAD, _HEADER_OVERHEAD = 200, 10

Headers = Sequence[tuple[str, bytes]]


class Record(NamedTuple):
    partition: int
    offset: int
    timestamp: int
    """Milliseconds since 1970, or -1."""
    key: bytes | None
    value: bytes | None
    headers: Headers


class Outgoing(NamedTuple):
    topic: str
    value: bytes
    key: bytes | None = None
    headers: Headers = ()

    @property
    def size(self) -> int:
        """No less than the broker will count for this record alone."""
        size = len(self.value) + len(self.key or b"") + _BATCH_OVERHEAD
        for name, value in self.headers:
            size += len(name.encode()) + len(value) + _HEADER_OVERHEAD
        return size
