"""The variant detector: each word and pair of words adds its evidence for each country.

docs/detectors.md gives the method.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from sentuit.errors import SentuitError
from sentuit.model.windows import Integers
from sentuit.results import UNKNOWN_VARIANT


@dataclass(frozen=True)
class Evidence:
    """What the detector knows. Row 0 of both tables is zero: it stands for anything unlisted."""

    countries: NDArray[np.str_]
    """The tables' columns. One may be `unknown`: the evidence that a tweet shows no dialect."""
    words: NDArray[np.uint8]  # UTF-8, one a line; the first line is row 1
    word_scores: NDArray[np.float16]
    pairs: NDArray[np.int64]  # sorted; see `pair_keys`
    pair_scores: NDArray[np.float16]
    prior: NDArray[np.float32]
    threshold: NDArray[np.float32]
    """The least probability at which a country is named, if the user has listed the countries."""
    open_threshold: NDArray[np.float32]
    """The same when a tweet may come from anywhere, also from a country that has no column."""

    @classmethod
    def read(cls, path: Path) -> "Evidence":
        with np.load(path, allow_pickle=False) as arrays:
            return cls(**{"open_threshold": arrays["threshold"], **arrays})

    def write(self, path: Path) -> None:
        np.savez(path, **vars(self))


def evidence_sums(
    words: Integers,
    sizes: Integers,
    pairs: Integers,
    word_scores: NDArray[np.float32],
    pair_scores: NDArray[np.float32],
) -> NDArray[np.float32]:
    """(tweets, columns). `words` has each tweet's rows and then a 0, so that no pair spans two."""
    # A binary search is much quicker for keys that are sorted and distinct.
    keys, positions = np.unique(pair_keys(words), return_inverse=True)
    found = np.searchsorted(pairs, keys, side="right") - 1
    found[pairs[found] != keys] = 0
    scores = word_scores.take(words, axis=0)
    scores += pair_scores.take(found[positions], axis=0)
    totals = np.add.reduceat(scores, np.cumsum(sizes) - sizes)
    # A tweet's words are correlated, so a plain sum would make long tweets too certain.
    return np.asarray(totals / (sizes[:, None] + 8) ** 0.5, np.float32)


def pair_keys(rows: NDArray[np.int64]) -> NDArray[np.int64]:
    """One key for each word with the next; 0 where either is unlisted."""
    following = np.roll(rows, -1)
    return np.where((rows > 0) & (following > 0), rows << 32 | following, 0)


class VariantDetector:
    def __init__(
        self, evidence: Evidence, allowed: Sequence[str] = (), threshold: float | None = None
    ) -> None:
        classes: list[str] = evidence.countries.tolist()
        known = [name for name in classes if name != UNKNOWN_VARIANT]
        if unsupported := sorted(set(allowed) - set(known)):
            raise SentuitError(
                f"SENTUIT_VARIANTS names {', '.join(unsupported)}, but the bundle detects only "
                + ", ".join(known)
            )
        self.countries = [country for country in known if not allowed or country in allowed]
        default = evidence.threshold if allowed else evidence.open_threshold
        self.threshold = round(float(default), 4) if threshold is None else threshold
        columns = [
            classes.index(name) for name in [*self.countries, UNKNOWN_VARIANT] if name in classes
        ]
        self.rows = dict(zip(evidence.words.tobytes().decode().split(), count(1)))
        self._pairs = evidence.pairs
        self._word_scores = evidence.word_scores[:, columns].astype(np.float32, order="C")
        self._pair_scores = evidence.pair_scores[:, columns].astype(np.float32, order="C")
        self._prior = evidence.prior[columns]

    def probabilities(self, words: Integers, sizes: Integers) -> NDArray[np.float32]:
        """(tweets, countries). What a row lacks of 1 is the probability of `unknown`."""
        tables = self._pairs, self._word_scores, self._pair_scores
        logits = evidence_sums(words, sizes, *tables) + self._prior
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return np.asarray(odds[:, : len(self.countries)] / odds.sum(axis=1, keepdims=True))

    def detect(self, words: Integers, sizes: Integers) -> list[tuple[str, float]]:
        """For each tweet: a country or `unknown`, and the likeliest's probability."""
        probabilities = self.probabilities(words, sizes)
        best = probabilities.argmax(axis=1).tolist()
        confidences = probabilities.max(axis=1).astype(float).round(4).tolist()
        return [
            (self.countries[index] if confidence >= self.threshold else UNKNOWN_VARIANT, confidence)
            for index, confidence in zip(best, confidences, strict=True)
        ]
