"""Texts with soft labels: a distribution for each one's tone, and for each name marked in it."""

import hashlib
import math
import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from sentuit.files.labelled import Labelled, Mark
from sentuit.model.scoring import indices_of
from sentuit.model.windows import Floats, Integers
from sentuit.results import POLARITIES

NAME_CLASSES = (*POLARITIES, "X")
"""X is a candidate that is no name."""
_MARK = re.compile(r"⟦([^⟦⟧]*)\|([^⟦⟧|]*)⟧")
_SHARE_IN_DOUBT = 0.7


class SoftMark(NamedTuple):
    start: int
    end: int
    scores: tuple[float, ...]


Marks = Sequence[SoftMark]


class LabelledTexts:
    """A distribution's sum is its weight in the loss, so a row of zeros teaches no tone."""

    def __init__(
        self, texts: Sequence[str], tones: Floats, marks: Sequence[Marks] | None = None
    ) -> None:
        self.texts, self.tones = texts, tones.reshape(-1, len(POLARITIES)).astype(np.float32)
        self.marks = [()] * len(texts) if marks is None else marks

    def __len__(self) -> int:
        return len(self.texts)

    @classmethod
    def joined(cls, parts: Sequence["LabelledTexts"]) -> "LabelledTexts":
        texts = [text for part in parts for text in part.texts]
        marks = [marks for part in parts for marks in part.marks]
        return cls(texts, np.vstack([part.tones for part in parts]), marks)

    def key(self) -> str:
        """A checksum of the texts and their labels."""
        names = [(start, end, *scores) for marks in self.marks for start, end, scores in marks]
        content = "\n".join(self.texts).encode(), self.tones.tobytes(), np.array(names).tobytes()
        return hashlib.sha256(b"".join(content)).hexdigest()

    def rows(self, rows: Iterable[int]) -> "LabelledTexts":
        rows = list(rows)
        texts, marks = [self.texts[row] for row in rows], [self.marks[row] for row in rows]
        return LabelledTexts(texts, self.tones[rows], marks)

    def each(self, change: Callable[[str, Marks], tuple[str, Marks]]) -> "LabelledTexts":
        changed = list(map(change, self.texts, self.marks))
        return LabelledTexts([text for text, _ in changed], self.tones, [m for _, m in changed])

    def without(self, texts: set[str]) -> "LabelledTexts":
        return self.rows(row for row, text in enumerate(self.texts) if text not in texts)

    def weighted(self, tone: float) -> "LabelledTexts":
        return LabelledTexts(self.texts, self.tones * tone, self.marks)


def rewritten(
    text: str,
    marks: Marks,
    between: Callable[[str], str] = str,
    name: Callable[[str, SoftMark], str] = lambda name, _mark: name,
    opening: str = "",
) -> tuple[str, Marks]:
    """The text with its names, or the parts between them, changed. The marks move along."""
    written, moved, done = opening, [], 0
    for mark in marks:
        written += between(text[done : mark.start])
        new = name(text[mark.start : mark.end], mark)
        moved.append(SoftMark(len(written), len(written) + len(new), mark.scores))
        written, done = written + new, mark.end
    return written + between(text[done:]), moved


def truth_of(tweets: Sequence[Labelled]) -> Integers:
    return indices_of([str(tweet.label) for tweet in tweets])


def soft_labels(tweets: Sequence[Labelled]) -> LabelledTexts:
    """A result teaches its scores, and any other tweet its labels."""
    no_tone = (0,) * len(POLARITIES)
    tones = [
        tweet.scores or (_of_label(tweet.label, POLARITIES) if tweet.label else no_tone)
        for tweet in tweets
    ]
    return LabelledTexts([t.text for t in tweets], np.array(tones), list(map(_marks_of, tweets)))


def _marks_of(tweet: Labelled) -> Marks:
    marks = list(tweet.targets)
    if tweet.has_all_targets:  # what lies between them is no name
        edges = [0, *(edge for mark in marks for edge in mark[:2]), len(tweet.text)]
        marks += [Mark(start, end, "X") for start, end in zip(edges[::2], edges[1::2], strict=True)]
    shares = (mark.confidence or (_SHARE_IN_DOUBT if mark.doubtful else 1) for mark in marks)
    return [
        SoftMark(mark.start, mark.end, _of_label(mark.label, NAME_CLASSES, share))
        for mark, share in zip(marks, shares, strict=True)
    ]


def unmarked(texts: Sequence[str], tones: Sequence[str]) -> LabelledTexts:
    """Reads texts such as `Gracias ⟦Olmedo|P⟧`. Logits may stand in place of any label."""
    plain, marks = [], []
    for text in texts:
        before, *parts = _MARK.split(text)
        own = []
        for name, label, after in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
            scores = distribution(label, NAME_CLASSES)
            own.append(SoftMark(len(before), len(before) + len(name), scores))
            before += name + after
        plain.append(before)
        marks.append(own)
    return LabelledTexts(plain, np.array([distribution(tone, POLARITIES) for tone in tones]), marks)


def distribution(label: str, classes: tuple[str, ...]) -> tuple[float, ...]:
    if " " not in label:
        return _of_label(label.rstrip("?"), classes, _SHARE_IN_DOUBT if "?" in label else 1)
    odds = [math.exp(float(logit)) for logit in label.split()]
    total = sum(odds)
    return tuple(each / total for each in odds)


@lru_cache(maxsize=1024)
def _of_label(label: str, classes: tuple[str, ...], share: float = 1) -> tuple[float, ...]:
    """What a label in doubt lacks goes to NONE. What NONE and NEU lack goes to N and P."""
    scores = [0.0] * len(classes)
    scores[classes.index(label)] = share
    others = ["N", "P"] if label in ("NONE", "NEU") else ["NONE"]
    for other in others:
        scores[classes.index(other)] = (1 - share) / len(others)
    return tuple(scores)
