"""JSON that is not a message a line: an array, indented objects, or a table in one value."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, count, islice
from typing import Any

from sentuit.files.streams import renumbered
from sentuit.files.tables import Cells, cell_table
from sentuit.tweets.decoding import loads
from sentuit.tweets.messages import WRAPPERS, MessageReader, row_message
from sentuit.tweets.post import MAX_RECORD_BYTES, Line, Reject, Unreadable

MAX_DOCUMENT_BYTES = 64 * 2**20
"""The limit of a file's first JSON value, which may be a whole table and not one message."""

_MAX_VALUES = 5_000_000
# A line break also ends a string, so that one missing quote spoils only its own line.
_STRING = rb'"(?:[^"\\\n]++|\\[^\n])*+(?:"|\\?\n)'
_TO_BRACKET = re.compile(rb'(?:[^"\[\]{}]++|%s)*+([\[\]{}]?)' % _STRING)
_TO_BRACKET_OR_COMMA = re.compile(rb'(?:[^"\[\]{},]++|%s)*+([\[\]{},]?)' % _STRING)


def json_values(chunks: Iterable[bytes], first_limit: int = MAX_RECORD_BYTES) -> Iterator[bytes]:
    """Cuts the elements apart without parsing them. The first may have `first_limit` bytes.

    A streaming parser would give up at one bad byte, and lose the bytes that a reject must hold.
    """
    held, in_array, limit = bytearray(), False, first_limit
    scanned = depth = 0
    for chunk in chunks:
        held += chunk
        start = 0
        while match := (_TO_BRACKET if depth else _TO_BRACKET_OR_COMMA).match(held, scanned):
            mark, scanned = match[1], match.end()
            if not mark:
                break
            if depth or mark == b"{" or (mark == b"[" and in_array):
                depth += 1 if mark in b"[{" else -1
                if depth:
                    continue
                end = scanned
            else:
                in_array = mark == b"[" or (in_array and mark == b",")
                end = scanned - 1
            yield from _message(held[start:end])
            start, limit = scanned, MAX_RECORD_BYTES
        del held[:start]
        scanned -= start
        if len(held) - scanned > MAX_RECORD_BYTES:  # only a table may be larger, not one string
            limit = MAX_RECORD_BYTES
        if len(held) > limit:
            problem = f"a JSON value does not end within {limit:,} bytes"
            raise Unreadable("too_large", f"{problem}: mend it, or save one post a line")
    yield from _message(held)


def _message(part: bytearray) -> Iterator[bytes]:
    if element := bytes(part).strip(b" \t\r\n;"):  # a script ends its array with a semicolon
        yield b'{"text":%s}' % element if element.startswith(b'"') else element


def unfolded(lines: Iterator[Line], reader: MessageReader) -> Iterator[Line]:
    """A message for each row, if the first value is a table or a row. Else the same messages."""
    first = list(islice(lines, 1))
    content = first[0].content if first else None
    if isinstance(content, bytes) and content.startswith(b"["):
        value = _parsed(content)
        if isinstance(value, list) and not _all_are(dict, value):
            return cell_table(map(_cells, chain(first, lines)), reader)
    elif isinstance(content, bytes) and _all_are(Reject, reader.read(content)):
        value = _parsed(content)
        if isinstance(value, dict) and (rows := _rows(value, reader)):
            return renumbered([map(Line, count(1), map(row_message, rows)), lines])
    return chain(first, lines)


def _rows(table: dict[str, Any], reader: MessageReader) -> Iterable[dict[str, Any]] | None:
    def has_text(names: Iterable[str]) -> bool:
        return "text" in reader.columns(names)

    values = list(table.values())
    for name, rows in table.items():
        # A page with `includes` must stay whole: its posts refer to them.
        is_named = (name in WRAPPERS or len(table) == 1) and "includes" not in table
        if is_named and _all_are(dict, rows):
            return list(rows)
    names, rows = table.get("columns"), table.get("data")
    if isinstance(names, list) and _all_are(list, rows):  # orient="split"
        return (dict(zip(map(str, names), row, strict=False)) for row in table["data"])
    if _all_are(str, values) and all(map(str.isdecimal, table)):  # a Series
        return ({"text": text} for text in values)
    if _all_are(list, values) and has_text(table) and len(set(map(len, values))) == 1:
        return (dict(zip(table, row, strict=True)) for row in zip(*values, strict=True))
    if _all_are(dict, values) and all(value.keys() == values[0].keys() for value in values):
        if has_text(table):  # orient="columns"
            return ({name: table[name][index] for name in table} for index in values[0])
        if has_text(values[0]):  # orient="index"
            return values
    return None


def _all_are(kind: type, values: object) -> bool:
    return isinstance(values, list) and set(map(type, values)) == {kind}


def _cells(line: Line) -> Cells:
    if not (isinstance(line.content, bytes) and type(cells := _parsed(line.content)) is list):
        raise OSError(f"row {line.number} is not a JSON array, as the first row is")
    return line.number, cells, line.content


def _parsed(content: bytes) -> object:
    if sum(map(content.count, b",[{")) > _MAX_VALUES:  # parsed, each takes some 100 bytes
        return None
    try:
        return loads(content)
    except (ValueError, RecursionError, Unreadable):
        return None
