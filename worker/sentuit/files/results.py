"""Results as JSON Lines or CSV, and back."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any, get_args, get_origin, get_type_hints

import msgspec
from msgspec.structs import asdict

from sentuit.files.writing import csv_lines
from sentuit.results import (
    POLARITIES,
    RESULT_FIELDS,
    Delete,
    Polarity,
    Result,
    json_as,
    read_result,
)
from sentuit.tweets.decoding import deserialized
from sentuit.tweets.fields import normalized
from sentuit.tweets.messages import MessageReader
from sentuit.tweets.post import Json, Line, Post, Unreadable
from sentuit.tweets.values import is_true


def plain_type(hint: Any) -> type:
    """The type of a field's values, None aside. A choice of words is a string."""
    if type(None) in get_args(hint):
        hint = get_args(hint)[0]
    kind: type = get_origin(hint) or hint
    return kind if kind in (bool, int, float, list) else str


_HINTS = get_type_hints(Result)
COLUMNS = {
    column: float if name == "scores" else plain_type(hint)
    for name, hint in _HINTS.items()
    if name not in ("source", "extra")
    for column in (POLARITIES if name == "scores" else [name])
}
"""A table's columns, with their types: the result's fields, and one for each score."""

_BY_SPELLING = {normalized(column): column for column in COLUMNS}


class _Listed(msgspec.Struct):
    """A line of `sentuit tweets --term`. Its `polarity` is the target's; `tone` is the tweet's."""

    tone: Polarity
    target: str | None


def json_lines(records: Iterable[Result | Delete]) -> bytes:
    return msgspec.json.Encoder().encode_lines(records)


def result_columns(keep: Sequence[str] = ()) -> list[str]:
    """A kept field's column is its path, after `extra.` if a result's own column has that name."""
    return [*COLUMNS, *(f"extra.{path}" if path in COLUMNS else path for path in keep)]


def result_cells(result: Result | Delete, keep: Sequence[str] = ()) -> list[object]:
    """A delete's row has its `id`, `platform` and `author_id`, and is marked `deleted`."""
    if isinstance(result, Delete):
        return [*map((asdict(result) | {"deleted": True}).get, COLUMNS), *[None] * len(keep)]
    fields: Mapping[str, object] = {**result, **result.get("scores", {})}
    return [*map(fields.get, COLUMNS), *map(result.get("extra", {}).get, keep)]


def result_header(keep: Sequence[str] = ()) -> bytes:
    return csv_lines([result_columns(keep)])


def result_rows(results: Iterable[Result | Delete], keep: Sequence[str] = ()) -> bytes:
    return csv_lines(result_cells(result, keep) for result in results)


def read_record(line: Line, reader: MessageReader) -> Result | Delete | str | None:
    """The result or delete on a line that sentuit wrote, or a frame's `reject`, or else None."""
    if not isinstance(content := line.content, bytes):
        return None
    if not (result := read_result(content)):
        item, row = reader.read(content)[0], json_as(Json, content) or {}
        reason = row["reject"] if type(row.get("reject")) is str else None
        if "variant_source" not in row:  # the header was retyped, perhaps in capitals
            row = {_BY_SPELLING.get(normalized(name), name): cell for name, cell in row.items()}
        if row and isinstance(item, Post):
            # A spreadsheet may have respelled the time, and rounded the id.
            row |= {"id": item.id or f"line-{line.number}", "created_at": item.created_at}
        if not (result := _result_of_row(row)):
            return item if isinstance(item, Delete) else reason or None
    if b'"tone"' in content and (listed := json_as(_Listed, content)):
        result["polarity"] = listed.tone
    return result


def _result_of_row(row: Json) -> Result | None:
    """Undoes `result_cells`. Any further columns are kept fields. None if it is no result."""
    fields: Json = {"id": None, "text": "", "created_at": None, "retweet": False, "extra": {}}
    for name, cell in row.items():
        if cell is None or cell == "":
            if type(None) in get_args(_HINTS.get(name)):
                fields[name] = None
        elif name in COLUMNS:
            fields[name] = typed_cell(cell, COLUMNS[name])
        elif name in RESULT_FIELDS and type(cell) is dict:
            fields[name] = cell
        elif not name.startswith("sentuit:"):
            fields["extra"][name.removeprefix("extra.")] = _decoded(cell)
    if all(name in fields for name in POLARITIES):
        fields["scores"] = {name: fields[name] for name in POLARITIES}
    fields["polarity"] = str(fields.get("polarity")).strip().upper()  # as a person may type it
    try:  # a program may have saved a number as "0.8" or 15.0
        return read_result(msgspec.json.encode(msgspec.convert(fields, Result, strict=False)))
    except (msgspec.ValidationError, RecursionError):
        return None


def typed_cell(cell: object, kind: type) -> object:
    """A cell as a value of its column's type, if it can be one."""
    if kind is bool:
        return is_true(cell)
    if kind is float:
        with suppress(ValueError):
            return float(str(cell).replace(",", "."))
    return _decoded(cell) if kind is list else str(cell)


def _decoded(cell: object) -> object:
    """A table holds a list or an object as JSON or, if pandas wrote it, as Python prints it."""
    if isinstance(cell, str) and cell.startswith(("[", "{")):
        with suppress(ValueError, RecursionError):
            return msgspec.json.decode(cell)
        with suppress(Unreadable):
            return deserialized(cell) or cell
    return cell
