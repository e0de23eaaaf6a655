"""CSV and TSV as spreadsheets save them: each row becomes a JSON message."""

import csv
import re
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import orjson

from sentuit.tweets.countries import country_of, plain
from sentuit.tweets.messages import decoded
from sentuit.tweets.post import MAX_RECORD_BYTES, Line, Reject, Unreadable
from sentuit.tweets.times import DateOrder, read_time

COLUMNS = {
    "text": "fulltext text texto tweettext tweetcontent tweet tuit content contenido "
    "message mensaje comment comentario",
    "id": "idstr id tweetid statusid",
    "created_at": "createdat datetime timestamp date fecha",
    "time": "time hora",
    "variant": "variant variante",
    "country": "country countrycode pais",
    "lang": "lang",
    "label": "label polarity sentiment etiqueta polaridad sentimiento class clase",
    "retweet": "retweet isretweet",
    "url": "url",
}
_NO_SEPARATOR = "\x1f"
_MOST_LINES_IN_A_CELL = 500
_ROUNDED_ID = re.compile(r"\d[.,]?\d*E\+\d+", re.IGNORECASE)

csv.field_size_limit(MAX_RECORD_BYTES)


@dataclass(frozen=True)
class TableOptions:
    text_column: str | None = None
    date_order: DateOrder | None = None
    reads_posts: bool = True
    """Off for labelled tweets, whose ids and times do not matter."""


class Header(NamedTuple):
    line: int
    separator: str
    cells: list[str]
    columns: dict[str, int]

    @property
    def width(self) -> int:
        return len(self.cells)


def find_header(lines: Sequence[bytes], options: TableOptions, is_table: bool) -> Header | None:
    """Of the lines that name a text column, the one that names most: a title may say "Tweet"."""
    texts = [line.decode(errors="replace").strip("\r\n") for line in lines]
    found = []
    for number, text in enumerate(texts):
        if text.lstrip().startswith("{") or "\0" in text:
            continue
        for separator in sorted("\t,;|", key=text.count, reverse=True):
            cells = _cells(text, separator)
            if "text" in (columns := columns_of(cells, options)):
                header = Header(
                    number, separator if len(cells) > 1 else _NO_SEPARATOR, cells, columns
                )
                if len(columns) > 1 or _heads_its_rows(header, texts, is_table):
                    found.append(header)
                break
    return max(found, key=lambda header: len(header.columns), default=None)


def columns_of(names: Sequence[str], options: TableOptions) -> dict[str, int]:
    """Where each field is. Of several names for one field, the first in COLUMNS wins."""
    wanted = {field: spellings.split() for field, spellings in COLUMNS.items()}
    if options.text_column:
        wanted["text"] = [_squeezed(options.text_column)]
    squeezed = [_squeezed(name) for name in names]
    return {
        field: squeezed.index(found[0])
        for field, spellings in wanted.items()
        if (found := [name for name in spellings if name in squeezed])
    }


def _heads_its_rows(header: Header, texts: list[str], is_table: bool) -> bool:
    """One known name proves little: a row, or a plain tweet, may have "mensaje" between commas."""
    rows = [_cells(text, header.separator) for text in texts]
    if not is_table:
        return header.line == 0 and header.width > 1 and [*map(len, rows[1:2])] == [header.width]
    above = (sum(map(bool, row)) for row in rows[: header.line])
    return header.width == 1 or max(above, default=0) < header.width


def _cells(text: str, separator: str) -> list[str]:
    return next(csv.reader([text], delimiter=separator), [])


def table_messages(lines: Iterator[Line], header: Header, options: TableOptions) -> Iterator[Line]:
    ahead: deque[Line] = deque()
    while line := (ahead.popleft() if ahead else next(lines, None)):
        if isinstance(line.content, Reject):
            yield line
            continue
        original, cells = _row(line.content, ahead, lines, header)
        if not "".join(cells).strip() or cells == header.cells:  # as when files are joined
            continue
        try:
            decoded(original)
            yield Line(line.number, _message(cells, header, options))
        except Unreadable as error:
            yield Line(line.number, Reject(error.reason, error.detail, original.rstrip(b"\r\n")))


def _row(
    first: bytes, ahead: deque[Line], lines: Iterator[Line], header: Header
) -> tuple[bytes, list[str]]:
    """A row's bytes and cells. A stray quote is text: it never swallows the rows below."""
    taken = [first]

    def quoted_lines() -> Iterator[str]:
        yield first.decode(errors="replace")
        for index in range(_MOST_LINES_IN_A_CELL):
            if index == len(ahead) and (line := next(lines, None)):
                ahead.append(line)
            if index == len(ahead) or not isinstance(content := ahead[index].content, bytes):
                return
            if header.separator == "\t" and has_all_tabs(content) and has_all_tabs(first):
                return
            taken.append(content)
            yield content.decode(errors="replace")

    def has_all_tabs(line: bytes) -> bool:
        return line.count(b"\t") == header.width - 1

    try:
        reader = csv.reader(quoted_lines(), delimiter=header.separator, strict=True)
        cells = next(reader, [])
    except csv.Error:
        return first, first.decode(errors="replace").rstrip("\r\n").split(header.separator)
    for _ in taken[1:]:
        ahead.popleft()
    return b"".join(taken), cells


def _message(cells: Sequence[str], header: Header, options: TableOptions) -> bytes:
    if "".join(cells[header.width :]).strip():
        raise Unreadable(
            "bad_row",
            f"the row has {len(cells)} cells and the header {header.width}: "
            f"put quotes around a text that holds {header.separator!r}",
        )
    row = {name: cells[at].strip() for name, at in header.columns.items() if at < len(cells)}
    if not options.reads_posts:
        return orjson.dumps(row)
    moment, time = row.get("created_at", ""), row.get("time", "")
    if ":" in time and ":" not in moment and not moment.isdigit():
        moment += f" {time}"
    if _ROUNDED_ID.fullmatch(row.get("id", "")):
        raise Unreadable(
            "bad_field", "a spreadsheet has rounded the id: save that column as text, or drop it"
        )
    return orjson.dumps(
        {
            **{name: row[name] for name in ("text", "id", "url") if name in row},
            "created_at": read_time(moment.strip(), options.date_order),
            "variant": row.get("variant") or country_of(row.get("country", "")),
            "retweet": plain(row.get("retweet", "")) in ("true", "verdadero", "1", "yes", "si"),
        }
    )


def _squeezed(name: str) -> str:
    return re.sub(r"[\s_\-\"]", "", plain(name)) or name.strip()
