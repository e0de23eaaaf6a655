"""The audit sheet: random tweets for a person to label, as a file to write and to read back.

Each row ends in a code, which holds the model's label and what the sheet was drawn from. So the
person does not see that label, and rows may be sorted or deleted.
"""

import base64
import codecs
import io
import re
import zlib
from collections.abc import Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import orjson
from pydantic import BaseModel, TypeAdapter

from sentuit.errors import SentuitError
from sentuit.files.formats import read_file
from sentuit.files.labelled import polarity_of
from sentuit.files.writing import csv_lines
from sentuit.polarity import POLARITIES, Polarity
from sentuit.settings.files import FileSettings
from sentuit.tweets.fields import normalized
from sentuit.tweets.post import Reject

_COLUMNS = ("id", "text", "label", "url", "code")
_LONGEST_CELL = 32_000  # Excel's limit is a little more
_CODE_PREFIX = "S1"
# A spreadsheet rounds a long number, drops leading zeros, and takes 3-1 for a date.
_CHANGED_BY_SPREADSHEETS = re.compile(r"(?![1-9]\d{0,10}$)\d")


class Draw(BaseModel, frozen=True):
    """The tweets that a sheet was drawn from."""

    options: dict[str, str]
    """The filter, under the names of its command-line options."""
    query: str | None
    start: datetime | None
    end: datetime | None
    models: list[str]
    counts: dict[Polarity, int]
    seed: int


class Code(NamedTuple):
    position: int
    """In the order of drawing, from 1."""
    polarity: Polarity
    """The model's label."""
    draw: Draw


class Row(NamedTuple):
    id: str
    text: str
    url: str | None
    code: Code


_CODE = TypeAdapter(Code)


def sheet_csv(rows: Sequence[Row]) -> bytes:
    """With a byte order mark, without which Excel misreads the accents."""
    guarded = [
        row._replace(id=f"'{row.id}") if _CHANGED_BY_SPREADSHEETS.match(row.id) else row
        for row in rows
    ]
    return codecs.BOM_UTF8 + csv_lines([_COLUMNS, *map(_cells, guarded)])


def sheet_workbook(rows: Sequence[Row]) -> bytes:
    """An Excel workbook whose cells are all text, with the labels to choose from a list."""
    from xlsxwriter import Workbook

    file = io.BytesIO()
    with Workbook(file, {"in_memory": True}) as workbook:
        sheet = workbook.add_worksheet()
        text = workbook.add_format({"num_format": "@", "valign": "top"})
        wrapped = workbook.add_format({"num_format": "@", "valign": "top", "text_wrap": True})
        for column, width in enumerate((22, 90, 10, 30, 10)):
            sheet.set_column(column, column, width, wrapped if _COLUMNS[column] == "text" else text)
        for number, cells in enumerate([_COLUMNS, *map(_cells, rows)]):
            for column, cell in enumerate(cells):
                if cell:
                    sheet.write_string(number, column, cell)
        label = _COLUMNS.index("label")
        choices = {"validate": "list", "source": list(POLARITIES)}
        sheet.data_validation(1, label, len(rows), label, choices)
        sheet.freeze_panes(1, 0)
    return file.getvalue()


def filled_rows(path: Path) -> Iterator[tuple[str, Code, Polarity]]:
    """For each row that has a label: its place in the file, its code, and the person's label."""
    # The settings of the environment describe the user's tweets, not this file.
    for number, content in read_file(path, FileSettings.model_construct()):
        place = f"{path}, line {number}"
        if isinstance(content, Reject):
            raise SentuitError(f"{place}: {content.detail}")
        try:
            cells = {normalized(name): cell for name, cell in orjson.loads(content).items()}
        except (ValueError, AttributeError):
            raise SentuitError(
                f"{path} is not a table: use a sheet from `sentuit sample`"
            ) from None
        if cells.get("label") is None or not (spelling := str(cells["label"]).strip()):
            continue
        if not cells.get("code"):
            raise SentuitError(f"{place} has no code: use a sheet from `sentuit sample`")
        if not (label := polarity_of(spelling)):
            raise SentuitError(
                f"{place}: the label {spelling[:40]!r} is not N, NEU, NONE or P: mend it, or "
                "leave it blank"
            )
        yield place, _decoded(str(cells["code"]), place), label


def _cells(row: Row) -> tuple[str, ...]:
    # Base 32 has nothing that a spreadsheet would change or run.
    code = base64.b32encode(zlib.compress(_CODE.dump_json(row.code))).decode().rstrip("=")
    return row.id, row.text[:_LONGEST_CELL], "", row.url or "", _CODE_PREFIX + code


def _decoded(cell: str, place: str) -> Code:
    code = cell.strip().upper().removeprefix(_CODE_PREFIX)
    try:
        packed = base64.b32decode(code + "=" * (-len(code) % 8))
        return _CODE.validate_json(zlib.decompressobj().decompress(packed, _LONGEST_CELL))
    except (ValueError, zlib.error):
        raise SentuitError(
            f"{place}: the code is not as `sentuit sample` wrote it: restore it, or delete the row"
        ) from None
