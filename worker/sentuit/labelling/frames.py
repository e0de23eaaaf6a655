"""A DataFrame's rows through the Labeller, and back as a frame of the same library."""

from collections.abc import Iterator
from typing import Any, get_type_hints

import narwhals.stable.v2 as nw
from tqdm import tqdm

from sentuit.files.batching import full_batches
from sentuit.files.frames import as_frame, frame_lines
from sentuit.files.results import COLUMNS, plain_type, result_cells, result_columns
from sentuit.labelling.file import delete_keys, marked
from sentuit.labelling.labeller import Labeller, Message
from sentuit.results import Delete, Result, Target
from sentuit.settings import ReadingSettings
from sentuit.tweets.messages import Item, MessageReader
from sentuit.tweets.post import Reject

Rows = list[list[object]]

# The types are fixed, so that batches, and Dask's partitions, agree whatever rows each has.
_TYPES = COLUMNS | {"reject": str}
# In pandas, a plain bool cannot be missing, and typed lists would need pyarrow.
_PANDAS_DTYPES: dict[type, object] = {bool: "boolean", list: object}


def label_frame(labeller: Labeller, native: Any, settings: ReadingSettings, progress: bool) -> Any:
    frame, names = as_frame(native), [*result_columns(settings.keep), "reject"]
    library, parts = nw.get_native_namespace(frame), []
    is_polars = frame.implementation.is_polars()
    part_of = _polars_part if is_polars else _pandas_part
    with tqdm(None, "Labelling", len(frame), unit=" rows", delay=1, disable=not progress) as bar:
        for rows in _batches(labeller, frame, settings):
            parts.append(part_of(library, rows, names))
            bar.update(len(rows))
    if is_polars:
        return library.concat(parts, how="vertical_relaxed")
    return library.concat(parts).set_axis(nw.maybe_get_index(frame))


def _polars_part(polars: Any, rows: Rows, names: list[str]) -> Any:
    target = {name: plain_type(hint) for name, hint in get_type_hints(Target).items()}
    dtypes: dict[str, object] = {name: _TYPES.get(name) for name in names}  # None is inferred
    dtypes["targets"] = polars.List(polars.Struct(target))
    return polars.DataFrame(rows, dtypes, orient="row", infer_schema_length=None)


def _pandas_part(pandas: Any, rows: Rows, names: list[str]) -> Any:
    dtypes = {name: _PANDAS_DTYPES.get(kind, kind) for name, kind in _TYPES.items()}
    columns = {
        name: pandas.Series([row[at] for row in rows], dtype=dtypes.get(name))
        for at, name in enumerate(names)
    }
    return pandas.DataFrame(columns)


def _batches(labeller: Labeller, frame: Any, settings: ReadingSettings) -> Iterator[Rows]:
    reader, blank = MessageReader(settings), [None] * len(result_columns(settings.keep))
    keys = delete_keys(lambda: frame_lines(frame, settings), reader)

    def row_of(value: Result | Delete | Reject | None) -> list[object]:
        if isinstance(value, dict):
            value["deleted"] = False
            return [*result_cells(marked(value, keys), settings.keep), None]
        if isinstance(value, Delete):
            return [*result_cells(value, settings.keep), "delete"]
        return [*blank, value.reason if value else "skipped"]

    for lines in full_batches(frame_lines(frame, settings)):
        messages = [Message([_only(reader, row)], "frame", 0, number) for number, row in lines]
        yield [row_of(outcome.value) for outcome in labeller.outcomes(messages)]


def _only(reader: MessageReader, row: bytes | Reject) -> Item:
    items = reader.read(row)
    return items[0] if len(items) == 1 else Reject("bad_row", "the row has several posts", b"")
