"""A file or standard input as a stream of messages, whatever its format.

A pause in a pipe must not change the format, nor hold up a tweet. So each test here reads a fixed
part of the input: the first line, and the second only if the first cannot be a tweet.
"""

import codecs
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, count, dropwhile, islice
from pathlib import Path

from sentuit.errors import SentuitError
from sentuit.files import containers, headers, streams, x_archive
from sentuit.files.dates import with_date_order
from sentuit.files.json_documents import MAX_DOCUMENT_BYTES, json_values, unfolded
from sentuit.files.streams import Lines, Progress, coming
from sentuit.files.tables import HEADER_WITHIN_LINES, NoHeader, has_header, text_table
from sentuit.settings import FileSettings
from sentuit.tweets.decoding import is_json_string
from sentuit.tweets.messages import MessageReader
from sentuit.tweets.post import MAX_RECORD_BYTES, Line, Reject, Unreadable

_START_BYTES = 4096
_ENOUGH_FOR_A_SIGNATURE = re.compile(rb".{5}|.*\n")
_FIRST_LINE = re.compile(rb"\s*+[^\r\n]{1,%d}[\r\n]?" % _START_BYTES)
_TABLE_NAME = re.compile(r"\.[ct]sv(\.gz|\.xz)?$", re.IGNORECASE)
_JSON_OBJECT = re.compile(rb"""\s*(?:b?["'])?\{\s*\\*["']""")  # also encoded twice, or by Python
_JSON_DOCUMENT = re.compile(
    rb"""\s*(?:
        \[ \s* (?: \{\s*["}]                  # an array of objects,
                | \[\s*(?:"|\d+,)             # of rows,
                | ".*"\s*[,\]] | ".{4000}     # of strings,
                | [\[{\]]?\s*$ )              # or of whatever the next line starts
      | \{ \s* (?: ".*[\[{,]\s* )? [\r\n]     # an object that goes on below
    )""",
    re.VERBOSE,
)
_X_ARCHIVE_SCRIPT = re.compile(rb"\s*(?:window\.YTD|Grailbird\.data)\.[\w.]+\s*=")
_QUOTATION = re.compile(rb' *"([^"\\\0-\x1f]+)" *')
_COMMENT = re.compile(r"```|//|# ")
_JSON_START = re.compile(r'\s*(?:\[\s*$|\[?\s*\{\s*(?:"|$))')
_EVENT_FIELD = re.compile(r"event: ?[\w.]+\s*$|data: ?\{|:thump\s*$")
# Mastodon's stream opens with ":)", which could also be a tweet.
_OPENING_COMMENT = re.compile(r":(?:\)| [a-z]+)\s*$")
# Empty rows, Excel's hint, and a short title with the empty cells that a spreadsheet adds to it.
_PADDING = re.compile(r'[\s,;]*$|"?sep=.|[^,;\t@]{,60}[,;\t]{2,}\s*$')
_CONTROL_BYTE = re.compile(rb"[\x01-\x08\x0e-\x1a]")
_MOST_CONTROL_BYTES = 20
_IS_BINARY = "is binary, not text. For UTF-16 without a byte order mark, give --encoding utf-16-le"
_REFUSED = {
    rb"\s*<(?:\?xml|tweets)": "is XML, which only `evaluate` and `train` read: save it as CSV",
    rb"(?i)\s*<(?:!doctype|html|table|rss)": "is a web page: save its tweets as CSV",
    rb"HTTP/[\d.]+ \d{3}\b": "starts with HTTP headers: run curl without -i",
    rb"\{\\rtf": "is rich text: save it as plain text",
    rb"\x28\xb5\x2f\xfd|BZh\d1AY|7z\xbc\xaf|Rar!\x1a": "is compressed: unpack it, or use gzip",
    rb"%PDF-|.{1,3}PNG\r|(?:.*?[\0-\x08\x0e-\x1a]){2}": _IS_BINARY,
}


def read_file(
    path: Path | None, settings: FileSettings | None = None, progress: Progress | None = None
) -> Iterator[Line]:
    """Each message of the file, or of standard input if `path` is None."""
    name, size = str(path or "standard input"), streams.file_size(path)
    progress = progress or (lambda done, total: None)
    settings = settings or FileSettings.load()
    reader = MessageReader(settings)
    read_text = partial(_read_text, settings, reader, size is None)
    try:
        with streams.opened(path) as file:
            chunks = streams.unpacked_chunks(file, size, progress)
            start, chunks = streams.look_ahead(chunks, _ENOUGH_FOR_A_SIGNATURE.match)
            if start.startswith(containers.SIGNATURES):
                lines = containers.container_lines(file, chunks, reader, read_text, progress)
            else:
                lines = read_text(chunks, name)
            if path and x_archive.TWEETS.search(path.name):  # an archive that was unpacked
                notes = path.parent.glob("note-tweet*.js")
                lines = x_archive.with_notes(lines, ([note.read_bytes()] for note in notes))
            yield from with_date_order(map(_within_limit, lines), reader)
    except NoHeader:
        raise SentuitError(
            f"{name} has no header with a column named {reader.paths.get('text', 'text')}: name "
            "the column with --text-column, or number it with --field text=2 if there is no "
            "header. If each line is a tweet, give --format lines"
        ) from None


def _read_text(
    settings: FileSettings, reader: MessageReader, is_live: bool, chunks: Iterator[bytes], name: str
) -> Iterator[Line]:
    """Any format that is text: JSON, a table, or a message on each line."""
    _, chunks = streams.look_ahead(streams.as_utf8(chunks, settings.encoding), _has_first_line)
    start = next(chunks).removeprefix(codecs.BOM_UTF8)
    first = match[0] if (match := _FIRST_LINE.match(start)) else b""
    layout = settings.format
    if layout != "lines":
        for pattern, problem in _REFUSED.items():
            if re.match(pattern, first):
                raise SentuitError(f"{name} {problem}")
        # Binary data may start with a short line. A file, unlike a pipe, can show what follows it.
        if not is_live and len(_CONTROL_BYTE.findall(start[:_START_BYTES])) > _MOST_CONTROL_BYTES:
            raise SentuitError(f"{name} {_IS_BINARY}")
    if script := _X_ARCHIVE_SCRIPT.match(first):
        layout, start = "json", start[script.end() :]
    elif layout == "auto" and _TABLE_NAME.search(name) and not _JSON_OBJECT.match(first):
        layout = "table"
    elif layout == "auto" and _JSON_DOCUMENT.match(first):
        layout = "json"
    chunks = chain([start], chunks)
    limit = MAX_RECORD_BYTES if is_live else MAX_DOCUMENT_BYTES
    if layout == "json":
        return unfolded(map(Line, count(1), json_values(chunks, limit)), reader)
    if layout != "table" and _JSON_OBJECT.match(first):
        return unfolded(_each_line(enumerate(streams.split_lines(chunks, limit), 1)), reader)
    numbered = enumerate(streams.split_lines(chunks), 1)
    lines = streams.peekable(dropwhile(lambda line: line[1].isspace(), numbered))
    if layout == "table":
        return _table(lines, reader)
    messages = _each_line(lines) if layout == "lines" else _text_or_table(lines, reader, is_live)
    is_json_strings = is_json_string(first.decode(errors="replace").strip())
    return messages if is_json_strings else map(_as_quotation, messages)


def _table(lines: Lines, reader: MessageReader) -> Iterator[Line]:
    if not any(map(str.strip, islice(coming(lines), HEADER_WITHIN_LINES))):
        return _each_line(lines)
    return text_table(lines, headers.table_header(lines, reader))


def _text_or_table(lines: Lines, reader: MessageReader, is_live: bool) -> Iterator[Line]:
    """For input whose name and options do not say which it is."""
    first = next(coming(lines), "")
    if _EVENT_FIELD.match(headers.second_line(lines) if _OPENING_COMMENT.match(first) else first):
        yield from _events(lines)
        return
    if _COMMENT.match(first) and _JSON_START.match(headers.second_line(lines)):
        raise Unreadable("bad_json", "it has a comment or code fence above its JSON: remove it")
    # A header may be under a title. On a pipe, the lines above it cannot wait to find out.
    above: list[tuple[int, bytes]] = []
    is_first = True  # whether only padding has come so far
    for _ in range(HEADER_WITHIN_LINES):
        if has_header(reader) and (header := headers.header_here(lines, reader, is_first)):
            yield from _titles(above)
            yield from text_table(lines, header)
            return
        is_padding = bool(_PADDING.match(next(coming(lines), "")))
        is_text_located = "text" in reader.paths
        if is_first and (is_text_located or (not is_padding and headers.looks_like_a_table(lines))):
            yield from _table(lines, reader)
            return
        above += islice(lines, 1)
        is_first &= is_padding
        if is_live and not is_padding:
            yield from _each_line(above)
            above = []
    yield from _each_line(chain(above, lines))


def _has_first_line(start: bytes) -> bool:
    start = start.removeprefix(codecs.BOM_UTF8).lstrip()
    return len(start) > _START_BYTES or b"\n" in start or b"\r" in start


def _within_limit(line: Line) -> Line:
    content = line.content if isinstance(line.content, bytes) else line.content.original
    if len(content) <= MAX_RECORD_BYTES:
        return line
    detail = f"the line has over {MAX_RECORD_BYTES:,} bytes"
    return Line(line.number, Reject("too_large", detail, content[:1000]))


def _each_line(lines: Iterable[tuple[int, bytes]]) -> Iterator[Line]:
    return (Line(number, line.rstrip(b"\r\n")) for number, line in lines if not line.isspace())


def _as_quotation(line: Line) -> Line:
    """Wraps a quoted line in a JSON string, so that it keeps the quotes that its author typed."""
    if type(line.content) is bytes and (quotation := _QUOTATION.fullmatch(line.content)):
        return Line(line.number, rb'"\"%s\""' % quotation[1])
    return line


def _titles(lines: Iterable[tuple[int, bytes]]) -> Iterator[Line]:
    """Lines above a header may be a title or tweets, so they are neither labelled nor dropped."""
    detail = "the line is above a table's header: if each line is a tweet, give --format lines"
    for number, line in lines:
        if not _PADDING.match(line.decode(errors="replace")):
            yield Line(number, Reject("bad_row", detail, line.rstrip(b"\r\n")))


def _events(lines: Lines) -> Iterator[Line]:
    """Server-sent events, as Mastodon streams them. A message is an event's name and its data."""
    name = b""
    for number, line in lines:
        content = line.rstrip(b"\r\n")
        if content.startswith(b"event:"):
            name = content + b"\n"
        elif content.startswith(b"data:"):
            yield Line(number, name + content)
            name = b""
        elif content.strip() and not content.startswith((b":", b"id:", b"retry:")):
            yield Line(number, Reject("bad_row", "the line is no part of an event", content))
