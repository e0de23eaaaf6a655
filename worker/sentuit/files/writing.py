"""Results as JSON Lines, and CSV that is safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec

from sentuit.polarity import POLARITIES

_RESULT_COLUMNS = (
    *("id", "text", "created_at", "polarity", "confidence", *POLARITIES),
    *("variant", "variant_source", "variant_confidence", "retweet", "url", "model"),
    *("author", "reply", "platform", "edit_of"),
)
_LIKE_A_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")


def json_lines(results: Iterable[Mapping[str, Any]]) -> bytes:
    return msgspec.json.Encoder().encode_lines(results)


def result_header(keep: Sequence[str] = ()) -> bytes:
    """A kept field's column is its path, after `extra.` if a result's own column has that name."""
    kept = [f"extra.{path}" if path in _RESULT_COLUMNS else path for path in keep]
    return csv_lines([[*_RESULT_COLUMNS, *kept]])


def result_rows(results: Iterable[Mapping[str, Any]], keep: Sequence[str] = ()) -> bytes:
    return csv_lines(
        [
            *map({**result, **result.get("scores", {})}.get, _RESULT_COLUMNS),
            *map(result.get("extra", {}).get, keep),
        ]
        for result in results
    )


def csv_lines(rows: Iterable[Iterable[object]]) -> bytes:
    lines = io.StringIO()
    csv.writer(lines).writerows(map(_cell, row) for row in rows)
    return lines.getvalue().encode()


def without_formula_guard(cell: str) -> str:
    """The text as it was before `csv_lines` wrote it."""
    return cell[1:] if cell.startswith("'") and _LIKE_A_FORMULA.match(cell, 1) else cell


def _cell(value: object) -> object:
    """A leading apostrophe keeps a spreadsheet from running a text as a formula."""
    if isinstance(value, str):
        return f"'{value}" if _LIKE_A_FORMULA.match(value) else value
    return msgspec.json.encode(value).decode() if isinstance(value, dict | list) else value
