"""A file or standard input as a stream of messages, whatever its layout."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, count, islice
from pathlib import Path
from typing import IO, Literal, cast

from sentuit.errors import SentuitError
from sentuit.files.json_values import json_values
from sentuit.files.tables import TableOptions, find_header, table_messages
from sentuit.tweets.post import MAX_RECORD_BYTES, Line, Reject

Layout = Literal["auto", "lines", "json", "table"]

_HEADER_WITHIN_LINES = 20
_JSON_DOCUMENT = re.compile(rb'\s*(?:\[\s*(?:\{\s*["}]|\{?\s*$|\]\s*$|"[^\n]*"\s*[,\]])|\{\s*\n)')
_JSON_UNDER_A_NOTE = re.compile(rb'\s*(?:```|//|# )[^\n]*\n\s*(?:\[\s*)?\{\s*"')
_OTHER_FILES = {
    (b"<?xml", b"<tweets"): "is XML, which only `evaluate` and `train` read: save it as CSV",
    (b"window.YTD",): "is a script from X's archive: save each `tweet` object as a line of JSON",
    (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE): "is UTF-16: save it as UTF-8",
    (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"): "is a workbook or a zip archive: save it as CSV UTF-8",
    (b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"BZh9"): "is compressed, and not with gzip: unpack it",
}


def read_file(
    path: Path | None, layout: Layout = "auto", options: TableOptions | None = None
) -> Iterator[Line]:
    """None reads standard input."""
    name = str(path or "standard input")
    with opened(path) as file:
        start = file.peek(4096)
        if start.startswith(codecs.BOM_UTF8):
            start = start[len(file.read(len(codecs.BOM_UTF8))) :]
        for marks, problem in _OTHER_FILES.items():
            if start.startswith(marks):
                raise SentuitError(f"{name} {problem}")
        if layout == "auto" and _JSON_UNDER_A_NOTE.match(start):
            raise SentuitError(f"{name} has a comment or a code fence above its JSON: remove it")
        if layout == "auto" and re.search(r"\.[ct]sv(\.gz)?$", name, re.IGNORECASE):
            layout = "table"
        if layout == "json" or (layout == "auto" and _JSON_DOCUMENT.match(start)):
            yield from _json_document(file, name)
        else:
            yield from _by_lines(file, name, layout, options or TableOptions(), start.count(b"\n"))


@contextmanager
def opened(path: Path | None) -> Iterator[io.BufferedReader]:
    """The file's bytes, unzipped. Any failure to read them becomes one line."""
    try:
        # Not `sys.stdin`: Python aborts at exit if a thread is still waiting on that one.
        with open(path or 0, "rb", closefd=bool(path)) as file:
            zipped = file.peek(2).startswith(b"\x1f\x8b")
            yield cast(io.BufferedReader, gzip.GzipFile(fileobj=file)) if zipped else file
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise SentuitError(f"cannot read {path or 'standard input'}: {cause}") from error


def _json_document(file: io.BufferedReader, name: str) -> Iterator[Line]:
    try:
        yield from map(Line, count(1), json_values(iter(partial(file.read1, 2**18), b"")))
    except OverflowError:
        raise SentuitError(
            f"{name}: a JSON value does not end within {MAX_RECORD_BYTES:,} bytes: mend it, or "
            "save one post a line"
        ) from None


def _by_lines(
    file: IO[bytes], name: str, layout: Layout, options: TableOptions, lines_at_hand: int
) -> Iterator[Line]:
    lines = _numbered_lines(file)
    is_table = layout == "table"
    # Unless it is known to be a table, never wait for more lines: the input may be a live pipe.
    reach = _HEADER_WITHIN_LINES if is_table else min(lines_at_hand, _HEADER_WITHIN_LINES)
    top = [] if layout == "lines" else list(islice(lines, reach))
    contents = [line.content if isinstance(line.content, bytes) else b"" for line in top]
    if header := find_header(contents, options, is_table or options.text_column is not None):
        yield from table_messages(chain(top[header.line + 1 :], lines), header, options)
    elif top and (is_table or (options.text_column and not contents[0].startswith(b"{"))):
        raise SentuitError(
            f"{name} has no header with a column named {options.text_column or 'text'}: add one, "
            "name the column with --text-column, or give --format lines"
        )
    else:
        for line in chain(top, lines):
            if isinstance(line.content, Reject):
                yield line
            elif line.content.strip():
                yield Line(line.number, line.content.rstrip(b"\r\n"))


def _numbered_lines(file: IO[bytes]) -> Iterator[Line]:
    # Latin-1 keeps every byte as it is, and the wrapper knows all three kinds of line end.
    read = partial(io.TextIOWrapper(file, "latin-1").readline, MAX_RECORD_BYTES + 1)
    for number, line in enumerate(iter(read, ""), 1):
        if len(line) <= MAX_RECORD_BYTES or line.endswith("\n"):
            yield Line(number, line.encode("latin-1"))
            continue
        detail = f"the line has over {MAX_RECORD_BYTES:,} bytes"
        yield Line(number, Reject("too_large", detail, line[:1000].encode("latin-1")))
        while line and not line.endswith("\n"):
            line = read()
