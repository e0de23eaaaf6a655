"""The audit sheet: random tweets for a person to label, as a file to write and to read back.

Each row ends in a code, which holds the model's label and what the sheet was drawn from. So the
person does not see that label, and rows may be sorted or deleted.
"""

import base64
import codecs
import io
import re
import zlib
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from pydantic import BaseModel, TypeAdapter

from sentuit.counting.scope import Measure
from sentuit.errors import SentuitError
from sentuit.files.labelled import label_in, read_rows
from sentuit.files.writing import csv_lines
from sentuit.results import POLARITIES, Polarity, Result
from sentuit.settings import FileSettings
from sentuit.text import unescape

SheetRow = dict[str, str]
"""A row's cells by column. `id`, `text` and `label` are among them."""

_LONGEST_CELL = 32_000  # Excel's limit is a little more
_CODE_PREFIX = "S1"
# A spreadsheet rounds a long number, drops leading zeros, and takes 3-1 for a date.
_CHANGED_BY_SPREADSHEETS = re.compile(r"^(?![1-9]\d{0,10}$)(?=\d)")


class Draw(BaseModel, frozen=True):
    """The tweets that a sheet was drawn from."""

    options: dict[str, str]
    """The filter, under the names of its command-line options."""
    query: str | None
    start: datetime | None
    end: datetime | None
    models: list[str]
    counts: dict[str, int]
    seed: int
    measure: Measure = "tone"
    """Which polarity `counts` are by."""


class Code(NamedTuple):
    position: int
    """In the order of drawing, from 1."""
    polarity: Polarity
    """The model's label."""
    draw: Draw


class Sheet(NamedTuple):
    """One that a person has filled in."""

    path: Path
    draw: Draw
    labels: dict[int, tuple[Polarity, Polarity]]
    """The model's and the person's label, by position."""


_CODE = TypeAdapter(Code)


def sheet_row(tweet: Result, code: Code) -> SheetRow:
    # Base 32 has nothing that a spreadsheet would change or run.
    encoded = base64.b32encode(zlib.compress(_CODE.dump_json(code))).decode().rstrip("=")
    return {
        "id": tweet["id"],
        "text": unescape(tweet["text"])[:_LONGEST_CELL],
        "subject": code.draw.options.get("term", "") if code.draw.measure == "towards" else "",
        "name": unescape(str(tweet.get("target", ""))),
        "label": "",
        "url": tweet.get("url") or "",
        "code": _CODE_PREFIX + encoded,
    }


def sheet_bytes(rows: Sequence[SheetRow], path: Path | None) -> bytes:
    """A workbook if `path` ends in .xlsx, and otherwise CSV."""
    if path and path.suffix.lower() == ".xlsx":
        return _workbook(rows)
    guarded = [row | {"id": _CHANGED_BY_SPREADSHEETS.sub("'", row["id"])} for row in rows]
    # Without a byte order mark, Excel misreads the accents.
    return codecs.BOM_UTF8 + csv_lines([rows[0], *map(dict.values, guarded)])


def _workbook(rows: Sequence[SheetRow]) -> bytes:
    """Every cell is text, and the labels can be chosen from a list."""
    from xlsxwriter import Workbook  # slow to import

    file, columns = io.BytesIO(), list(rows[0])
    with Workbook(file, {"in_memory": True}) as workbook:
        sheet = workbook.add_worksheet()
        for column, name in enumerate(columns):
            style = {"num_format": "@", "valign": "top", "text_wrap": name == "text"}
            sheet.set_column(
                column, column, 90 if name == "text" else 22, workbook.add_format(style)
            )
            for number, cell in enumerate([name, *(row[name] for row in rows)]):
                if cell:
                    sheet.write_string(number, column, cell)
        label = columns.index("label")
        choices = {"validate": "list", "source": list(POLARITIES)}
        sheet.data_validation(1, label, len(rows), label, choices)
        sheet.freeze_panes(1, 0)
    return file.getvalue()


def read_sheet(path: Path) -> Sheet:
    """Skips the rows with no label. A row that is there twice counts once."""
    sheet = None
    # The settings of the environment describe the user's tweets, not this file.
    for place, _, cells in read_rows(path, FileSettings.model_construct()):
        if not cells:
            raise SentuitError(f"{path} is not a table: use a sheet from `sentuit sample`")
        if not (label := label_in(cells, place)):
            continue
        position, by_model, draw = _decoded(str(cells.get("code") or ""), place)
        sheet = sheet or Sheet(path, draw, {})
        if draw != sheet.draw:
            raise SentuitError(f"{place} is from another sheet than the rows above: use one sheet")
        if sheet.labels.setdefault(position, (by_model, label)) != (by_model, label):
            raise SentuitError(f"{place}: this tweet has another label above: keep one of the two")
    if not sheet:
        raise SentuitError(
            f"{path} has no labels yet: write N, NEU, NONE or P in the `label` column of a sheet "
            "from `sentuit sample`"
        )
    return sheet


def _decoded(cell: str, place: str) -> Code:
    if not cell:
        raise SentuitError(f"{place} has no code: use a sheet from `sentuit sample`")
    code = cell.strip().upper().removeprefix(_CODE_PREFIX)
    try:
        packed = base64.b32decode(code + "=" * (-len(code) % 8))
        return _CODE.validate_json(zlib.decompressobj().decompress(packed, _LONGEST_CELL))
    except (ValueError, zlib.error):
        raise SentuitError(
            f"{place}: the code is not as `sentuit sample` wrote it: restore it, or delete the row"
        ) from None
