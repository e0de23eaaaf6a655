"""Tables for people, CSV for spreadsheets, and rejects for standard error."""

import csv
import io
import json
import sys
from collections.abc import Iterable, Sequence

from sentuit.tweets.post import Reject

_STARTS_FORMULA = ("=", "+", "-", "@")
_ORIGINAL_SHOWN = 2000


def write(data: bytes) -> None:
    """Output is UTF-8 whatever the locale, and reaches a pipe at once."""
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def table(rows: Sequence[Sequence[object]], left: Iterable[int] = (0,)) -> str:
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    pads = [str.ljust if column in left else str.rjust for column in range(len(widths))]
    return "\n".join(
        "  ".join(
            pad(cell, width) for pad, cell, width in zip(pads, row, widths, strict=True)
        ).rstrip()
        for row in cells
    )


def csv_lines(rows: Iterable[Iterable[object]]) -> bytes:
    lines = io.StringIO()
    csv.writer(lines).writerows(map(_as_text, row) for row in rows)
    return lines.getvalue().encode()


def report_reject(reject: Reject, offset: int, index: int = 0) -> None:
    original = reject.original[:_ORIGINAL_SHOWN].decode(errors="backslashreplace")
    fields = {"reason": reject.reason, "detail": reject.detail, "offset": offset, "index": index}
    print(json.dumps(fields | {"original": original}, ensure_ascii=False), file=sys.stderr)


def _as_text(cell: object) -> object:
    """A leading apostrophe keeps a spreadsheet from running a text as a formula."""
    if isinstance(cell, str) and (
        cell.lstrip().startswith(_STARTS_FORMULA) or cell[:1] in ("\t", "\r")
    ):
        return f"'{cell}"
    return cell
