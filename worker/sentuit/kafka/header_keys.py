"""Keeps a header whose name is not UTF-8 from stopping a partition.

Brokers accept such a record, but kafka-python then fails on its whole batch, for ever, and offers
no hook. Importing this module makes it read the name with `?` for each bad byte.
"""

from typing import Any

from kafka.record.default_records import DefaultRecordBatch
from kafka.record.util import decode_varint

_read_record = DefaultRecordBatch._read_msg


def _read_record_leniently(batch: Any) -> Any:
    while True:
        try:
            return _read_record(batch)
        except UnicodeDecodeError as error:
            length, start = decode_varint(batch._buffer, batch._pos)
            at = batch._buffer.rindex(error.object, start, start + length)
            mended = bytes(byte if byte < 128 else ord("?") for byte in error.object)
            batch._buffer[at : at + len(mended)] = mended


DefaultRecordBatch._read_msg = _read_record_leniently
