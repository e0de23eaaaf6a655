"""Cuts a JSON array, or a run of indented objects, into its elements without parsing them.

A streaming parser would give up on the whole file at one bad byte, and lose the bytes that a
reject must hold.
"""

import re
from collections.abc import Iterable, Iterator

from sentuit.tweets.post import MAX_RECORD_BYTES

# A string ends with its line at the latest, so a lost quote does not invert all that follows.
_STRING = rb'"(?:[^"\\\n]++|\\[^\n])*+(?:"|\\?\n)'
_TO_BRACKET = re.compile(rb'(?:[^"\[\]{}]++|%s)*+([\[\]{}])' % _STRING)
_TO_BRACKET_OR_COMMA = re.compile(rb'(?:[^"\[\]{},]++|%s)*+([\[\]{},])' % _STRING)


def json_values(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Raises OverflowError at an element whose end cannot be found."""
    held, in_array = b"", False
    scanned = depth = 0
    for chunk in chunks:
        held, start = held + chunk, 0
        while found := (_TO_BRACKET if depth else _TO_BRACKET_OR_COMMA).match(held, scanned):
            mark, scanned = found[1], found.end()
            if depth or mark == b"{" or (mark == b"[" and in_array):
                depth += 1 if mark in b"[{" else -1
                if depth:
                    continue
                end = scanned
            else:
                in_array = mark == b"[" or (in_array and mark == b",")
                end = scanned - 1
            yield from _message(held[start:end].strip())
            start = scanned
        held, scanned = held[start:], scanned - start
        if len(held) > MAX_RECORD_BYTES:
            raise OverflowError
    yield from _message(held.strip())


def _message(element: bytes) -> Iterator[bytes]:
    if element:
        yield b'{"text":%s}' % element if element.startswith(b'"') else element
