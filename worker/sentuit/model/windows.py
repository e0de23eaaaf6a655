"""What a network reads: rows of ids, and the candidate names in them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

PADDING = -1
Integers = NDArray[np.int64]
Floats = NDArray[np.floating[Any]]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Windows:
    ids: Integers
    """All the rows, end to end."""
    lengths: Integers
    spans: Integers = field(default_factory=lambda: np.empty((0, 3), np.int64))
    """For each candidate, its row and its first and last place there. Sorted by row."""

    @classmethod
    def of(cls, rows: Sequence[Sequence[int]]) -> "Windows":
        ids = np.fromiter(chain.from_iterable(rows), np.int64)
        return cls(ids, np.fromiter(map(len, rows), np.int64))

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def starts(self) -> Integers:
        """Where each row begins in `ids`, and then where the last one ends."""
        return np.concatenate([[0], np.cumsum(self.lengths)])

    @cached_property
    def first_spans(self) -> Integers:
        """Where each row's spans begin, and then where the last row's end."""
        return np.searchsorted(self.spans[:, 0], np.arange(len(self) + 1))

    def marked(self, firsts: Integers, lasts: Integers) -> "Windows":
        """With candidates at these places of `ids`. Each is cut at the end of its first row."""
        rows = np.searchsorted(self.starts, firsts, side="right") - 1
        starts = self.starts[rows]
        lasts = np.minimum(lasts - starts, self.lengths[rows] - 1)
        return Windows(self.ids, self.lengths, np.stack([rows, firsts - starts, lasts], axis=1))

    def take(self, rows: Integers) -> tuple["Windows", Integers]:
        """Those rows in that order, and which of the spans they hold."""
        lengths, counts = self.lengths[rows], self.first_spans[rows + 1] - self.first_spans[rows]
        which = _ranges(self.first_spans[rows], counts)
        spans = self.spans[which]
        spans[:, 0] = np.arange(len(rows)).repeat(counts)
        return Windows(self.ids[_ranges(self.starts[rows], lengths)], lengths, spans), which

    def between(self, rows: slice) -> tuple[Integers, Integers]:
        """The ids and the spans of consecutive rows, with the rows counted from the first."""
        ids = self.ids[self.starts[rows.start] : self.starts[rows.stop]]
        spans = self.spans[self.first_spans[rows.start] : self.first_spans[rows.stop]].copy()
        spans[:, 0] -= rows.start
        return ids, spans

    def padded(self, length: int | None = None) -> Integers:
        filled = np.arange(length or self.lengths.max(initial=0)) < self.lengths[:, None]
        ids = np.full(filled.shape, PADDING, np.int64)
        ids[filled] = self.ids
        return ids


def _ranges(starts: Integers, sizes: Integers) -> Integers:
    """The ranges with these starts and sizes, end to end."""
    shifts: Integers = starts - (np.cumsum(sizes) - sizes)
    return np.arange(int(sizes.sum())) + shifts.repeat(sizes)
