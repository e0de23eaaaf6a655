"""Labelled texts as what a network learns from, encoded by the worker's own code."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sentuit.model.encoding import Encoder, vocabulary_encoder
from sentuit.model.tokens import TokenReader
from sentuit.model.vocabulary import Lexicon, Vocabulary
from sentuit.model.windows import Integers, Windows
from sentuit_training.data.labels import NAME_CLASSES, LabelledTexts

_TEXTS_AT_ONCE = 10_000


@dataclass(frozen=True)
class Examples:
    """A row for each text, with its tone and variant, and a distribution for each span."""

    windows: Windows
    tones: NDArray[np.float32]
    judged: NDArray[np.float32]
    variants: Integers
    offsets: Integers
    """Where each span starts and ends in its text."""

    def take(self, rows: Integers) -> "Examples":
        windows, spans = self.windows.take(rows)
        return Examples(
            windows, self.tones[rows], self.judged[spans], self.variants[rows], self.offsets[spans]
        )

    def marked(self) -> "Examples":
        """Without the spans that have no label, which would only cost time."""
        kept = self.judged.any(axis=1)
        windows = Windows(self.windows.ids, self.windows.lengths, self.windows.spans[kept])
        return Examples(windows, self.tones, self.judged[kept], self.variants, self.offsets[kept])

    @classmethod
    def joined(cls, parts: Sequence["Examples"]) -> "Examples":
        firsts = np.cumsum([0, *(len(part.windows) for part in parts[:-1])])
        columns = (
            (
                p.windows.ids,
                p.windows.lengths,
                np.add(p.windows.spans, [first, 0, 0]),
                p.tones,
                p.judged,
                p.variants,
                p.offsets,
            )
            for p, first in zip(parts, firsts, strict=True)
        )
        ids, lengths, spans, *labels = map(np.concatenate, zip(*columns, strict=True))
        return cls(Windows(ids, lengths, spans), *labels)


Encode = Callable[[LabelledTexts], Examples]


def small_encoding(vocabulary: Vocabulary, window: int, lexicon: Lexicon | None = None) -> Encode:
    return encoding(TokenReader(vocabulary, lexicon), vocabulary_encoder(window, bool(lexicon)))


def encoding(reader: TokenReader, encoder: Encoder) -> Encode:
    """Training reads only the first window of the rare text that has more."""

    def encode_some(labelled: LabelledTexts) -> Examples:
        windows, counts, names = encoder(reader.read(labelled.texts))
        windows, spans = windows.take(np.cumsum(counts) - counts)
        judged = labels_of(names[spans], labelled)
        return Examples(
            windows, labelled.tones, judged, np.zeros(len(labelled), np.int64), names[spans, 1:]
        )

    def encode(labelled: LabelledTexts) -> Examples:
        rows, starts = range(len(labelled)), range(0, len(labelled), _TEXTS_AT_ONCE)
        parts = (labelled.rows(rows[start : start + _TEXTS_AT_ONCE]) for start in starts)
        return Examples.joined(list(map(encode_some, parts)))

    return encode


def labels_of(names: Integers, labelled: LabelledTexts) -> NDArray[np.float32]:
    """For each candidate, the label of the mark that overlaps it most, or zeros."""
    labels = np.zeros((len(names), len(NAME_CLASSES)), np.float32)
    for place, (row, start, end) in enumerate(names.tolist()):
        most = 0
        for mark in labelled.marks[row]:
            if (overlap := min(end, mark.end) - max(start, mark.start)) > most:
                labels[place], most = mark.scores, overlap
    return labels
