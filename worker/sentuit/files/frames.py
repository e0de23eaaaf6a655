"""A DataFrame of any library that narwhals knows, as the messages that a file of it would give."""

from collections.abc import Iterator
from itertools import count
from typing import Any

import narwhals.stable.v2 as nw
from narwhals.exceptions import DuplicateError

from sentuit.errors import SentuitError
from sentuit.files.dates import with_date_order
from sentuit.settings import ReadingSettings
from sentuit.tweets.messages import MessageReader, row_message
from sentuit.tweets.post import Json, Line

_ROWS_AT_ONCE = 1000


def as_frame(native: Any) -> nw.DataFrame[Any]:
    """A lone column is taken for the text."""
    try:
        frame = nw.from_native(native, eager_only=True, allow_series=True, pass_through=True)
    except DuplicateError:
        raise SentuitError("two columns of the frame have one name: rename one") from None
    if not isinstance(frame, nw.DataFrame | nw.Series) or frame.implementation.is_pyarrow():
        raise TypeError(
            f"expected a pandas or Polars DataFrame in memory, not a {type(native).__name__}: "
            "collect a lazy frame first, or use Dask's map_partitions"
        )
    return frame.alias("text").to_frame() if isinstance(frame, nw.Series) else frame


def frame_lines(native: Any, settings: ReadingSettings) -> Iterator[Line]:
    """A message for each row, numbered from 0. A named index counts as a column."""
    frame = as_frame(native)
    columns = {str(name): frame.get_column(name) for name in frame.columns}
    if (index := nw.maybe_get_index(frame)) is not None:
        for name in filter(None, index.names):
            level = index.get_level_values(name).to_series()
            columns.setdefault(str(name), nw.from_native(level, series_only=True))
    reader = MessageReader(settings)
    if "text" not in reader.columns(columns):
        raise SentuitError(
            f"the frame has no column named {settings.paths.get('text', 'text')}: give one of "
            f"its columns ({', '.join(columns)[:200]}) as text_column"
        )
    return with_date_order(_lines(columns, len(frame)), reader)


def _lines(columns: dict[str, nw.Series[Any]], rows: int) -> Iterator[Line]:
    # Null cells are left out, since an event is known by which keys it has. A result keeps them.
    has_results = "variant_source" in columns
    for start in range(0, rows, _ROWS_AT_ONCE):
        part: list[Json] = [{} for _ in range(start, min(start + _ROWS_AT_ONCE, rows))]
        for name, column in columns.items():
            cells = column[start : start + _ROWS_AT_ONCE]
            for row, cell, is_null in zip(
                part, cells.to_list(), cells.is_null().to_list(), strict=True
            ):
                if not is_null:
                    row[name] = cell.tolist() if hasattr(cell, "tolist") else cell
                elif has_results or name == "deleted_at":  # it marks a delete record
                    row[name] = None
        yield from map(Line, count(start), map(row_message, part))
