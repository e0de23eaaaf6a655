"""A file or a pipe as chunks of bytes, then as UTF-8, then as lines, in bounded memory."""

import codecs
import gzip
import io
import lzma
import os
import stat
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, tee
from pathlib import Path
from typing import Any, Literal, TypeVar

from sentuit.errors import SentuitError
from sentuit.tweets.post import MAX_RECORD_BYTES, Line, Unreadable

Progress = Callable[[int, int | None], None]
"""A callback that takes how much is done, and the total if it is known."""
Lines = Iterator[tuple[int, bytes]]
"""Lines with their numbers and their ends, in an iterator that is `peekable`."""
InputName = Path | Literal["frame"] | None
"""A file, a DataFrame, or standard input."""
Element = TypeVar("Element")

MAX_EXPANSION = 500
EXPANSION_CHECKED_FROM = 64 * 2**20

_CHUNK_BYTES = 2**18
_NON_ASCII = bytes(range(128, 256))
# Given more encodings to choose from, chardet mistakes a few Spanish accents for other letters.
_ENCODINGS = "utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 windows-1252".split()
_ZIP_ERRORS = (zipfile.BadZipFile, NotImplementedError)
_READ_ERRORS = (OSError, EOFError, UnicodeError, zlib.error, lzma.LZMAError, *_ZIP_ERRORS)


def file_size(path: Path | None) -> int | None:
    """None for a pipe or a terminal, where the next line may be long in coming."""
    with suppress(OSError):
        status = os.stat(path or 0)
        return status.st_size if stat.S_ISREG(status.st_mode) else None
    return 0


@contextmanager
def opened(path: Path | None) -> Iterator[io.BufferedReader]:
    """The file, or standard input. Any failure to read it becomes a one-line error."""
    try:
        # Not `sys.stdin`: Python aborts at exit if a thread is still waiting on that one.
        with open(path or 0, "rb", closefd=bool(path)) as file:
            yield file
    except (Unreadable, *_READ_ERRORS) as error:
        cause = getattr(error, "strerror", None) or error
        raise SentuitError(f"cannot read {path or 'standard input'}: {cause}") from error


def unpacked_chunks(
    file: Any, size: int | None, progress: Progress | None = None
) -> Iterator[bytes]:
    """The bytes of a buffered file, as they arrive, with gzip or xz undone."""
    unpackers: dict[bytes, Callable[..., Any]] = {b"\x1f": gzip.open, b"\xfd": lzma.open}
    unpack = unpackers.get(file.peek(1)[:1])  # a pipe may not have sent a second byte yet
    unpacked, total = unpack(file) if unpack else file, 0
    while chunk := unpacked.read1(_CHUNK_BYTES):
        total += len(chunk)
        if size:
            check_expansion(total, size)
        if progress:
            progress(file.tell() if size else total, size)
        yield chunk


def check_expansion(unpacked: int, packed: int) -> None:
    if unpacked > max(EXPANSION_CHECKED_FROM, MAX_EXPANSION * packed):
        raise OSError(f"it unpacks to over {MAX_EXPANSION} times its size: unpack it, or use CSV")


def as_utf8(chunks: Iterator[bytes], encoding: str | None) -> Iterator[bytes]:
    """The first chunk that is more than ASCII decides the encoding, however late it comes.

    Binary data and broken UTF-8 pass unchanged, so that only their own records are rejected.
    """
    chunks = _not_cut_after(_NON_ASCII, chunks)  # half a UTF-8 character looks like Windows-1252
    while not encoding and (chunk := next(chunks, b"")):
        if chunk.isascii():
            yield chunk
        else:
            import chardet  # slow to start, and ASCII does not need it

            detected = chardet.detect(
                chunk, max_bytes=len(chunk), include_encodings=_ENCODINGS, no_match_encoding="utf-8"
            )
            encoding, chunks = detected["encoding"] or "utf-8", chain([chunk], chunks)
    if encoding and not codecs.lookup(encoding).name.startswith("utf-8"):
        texts = codecs.iterdecode(chunks, encoding, "replace")
        chunks = (text.encode(errors="replace") for text in texts)
    yield from chunks


def _not_cut_after(ends: bytes, chunks: Iterable[bytes]) -> Iterator[bytes]:
    """The same bytes. Any of `ends` that a chunk ends with are moved to the next chunk."""
    held = b""
    for chunk in chunks:
        held += chunk
        end = len(held) if len(held) > MAX_RECORD_BYTES else len(held.rstrip(ends))
        if end:
            yield held[:end]
        held = held[end:]
    if held:
        yield held


def look_ahead(
    chunks: Iterator[bytes], is_enough: Callable[[bytes], object]
) -> tuple[bytes, Iterator[bytes]]:
    """The first bytes, once there are enough of them, and then all the chunks again."""
    start = b""
    while not is_enough(start) and len(start) < MAX_RECORD_BYTES:
        if (chunk := next(chunks, None)) is None:
            break
        start += chunk
    return start, chain([start], chunks)


def split_lines(chunks: Iterable[bytes], limit: int = MAX_RECORD_BYTES) -> Iterator[bytes]:
    """Lines with their ends: LF, CR LF or CR. One over the limit may be cut just past it."""
    unfinished = bytearray()
    for chunk in _not_cut_after(b"\r", chunks):
        lines = chunk.splitlines(keepends=True)
        rest = b"" if chunk[-1] in b"\r\n" else lines.pop()
        if lines:
            lines[0], unfinished = bytes(unfinished + lines[0])[: limit + 1], bytearray()
            yield from lines
        if len(unfinished) <= limit:
            unfinished += rest
    if unfinished:
        yield bytes(unfinished)


def peekable(values: Iterable[Element]) -> Iterator[Element]:
    """An iterator that `ahead` can look into."""
    return tee(values, 1)[0]


def ahead(values: Iterator[Element]) -> Iterator[Element]:
    """The coming values of a `peekable` iterator, which stays where it is."""
    return tee(values)[1]


def coming(lines: Lines) -> Iterator[str]:
    """The coming lines as text, without taking them."""
    return (line.decode(errors="replace").removeprefix("\ufeff") for _, line in ahead(lines))


def renumbered(parts: Iterable[Iterable[Line]]) -> Iterator[Line]:
    """Joins parts that each count from 1. A post without an id is known by its number."""
    last = 0
    for part in parts:
        base = last
        for number, content in part:
            yield Line(last := base + number, content)
