"""Adds results up by scope and by time."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from typing import Any, NamedTuple, Self

import msgspec

from sentuit.counting.matcher import Match
from sentuit.counting.periods import DAY, FIRST_DAY, SECONDS, Bucket
from sentuit.counting.scope import Scope
from sentuit.results import POLARITIES, Polarity, Result

DETECTED = "detected"  # the tweet's variant was guessed from its text
FELL_BACK = "fell_back"  # it counts by its tone, because its model could not find targets
UNKNOWN_MODEL = "unknown"

Matches = Mapping[Scope | None, Match]
"""The scopes that a result counts for."""


class Labels(msgspec.Struct, frozen=True, gc=False):
    """All that the counts keep of a tweet, apart from its time."""

    polarity: Polarity
    variant: str
    retweet: bool
    detected: bool
    model: str | None
    fell_back: bool


class Figure(NamedTuple):
    """Names one number of a Totals."""

    kind: str
    """A polarity, DETECTED or FELL_BACK."""
    variant: str | None
    """None means all variants. Only a polarity has such a figure."""
    only_retweets: bool


@dataclass
class Totals:
    """The counts of some tweets. They can be read for one variant or all, with retweets or not."""

    figures: Counter[Figure] = field(default_factory=Counter)
    by_model: Counter[str] = field(default_factory=Counter)

    def __bool__(self) -> bool:
        return bool(self.figures)

    def __iadd__(self, other: "Totals") -> Self:
        self.figures.update(other.figures)
        self.by_model.update(other.by_model)
        return self

    def add(self, labels: Labels, tweets: int = 1) -> None:
        for figure in _figures_of(labels):
            self.figures[figure] = self.figures.get(figure, 0) + tweets
        if labels.model:
            self.by_model[labels.model] += tweets

    def polarities(self, variant: str | None = None, retweets: bool = True) -> dict[str, int]:
        return {name: self.count(name, variant, retweets) for name in POLARITIES}

    def variants(self) -> list[str]:
        return sorted({figure.variant for figure in self.figures if figure.variant})

    def models(self) -> list[str]:
        """The models that labelled the tweets. The first release did not record them."""
        some_unknown = self.by_model.total() < sum(self.polarities().values())
        return sorted({*self.by_model, UNKNOWN_MODEL} if some_unknown else self.by_model)

    def count(self, kind: str, variant: str | None, retweets: bool) -> int:
        if not variant and kind not in POLARITIES:
            return sum(self.count(kind, each, retweets) for each in self.variants())
        figures: Mapping[Any, int] = self.figures  # a plain tuple is a much quicker key to make
        left_out = 0 if retweets else figures.get((kind, variant, True), 0)
        return figures.get((kind, variant, False), 0) - left_out


def tally(
    results: Iterable[tuple[Result, int | None, Matches]],
) -> dict[tuple[Scope | None, Bucket | None], Totals]:
    """Takes results with their minutes. One with no minute counts only in the total, bucket None.

    A scope's total comes before its days, and a day before its hours and minutes.
    """
    alike = Counter(
        (scope, minute, labels_of(result, match))
        for result, minute, matches in results
        for scope, match in matches.items()
    )
    minutes: defaultdict[tuple[Scope | None, int | None], Totals] = defaultdict(Totals)
    for (scope, minute, labels), tweets in alike.items():
        minutes[scope, minute].add(labels, tweets)
    buckets: defaultdict[tuple[Scope | None, Bucket | None], Totals] = defaultdict(Totals)
    for (scope, minute), totals in minutes.items():
        buckets[scope, None] += totals
        if minute:
            for grain, size in reversed(SECONDS.items()):
                buckets[scope, (grain, minute - minute % size)] += totals
    return buckets


def labels_of(result: Result, match: Match) -> Labels:
    detected, model = result["variant_source"] == "detected", result.get("model")
    return Labels(
        match.polarity, result["variant"], result["retweet"], detected, model, match.fell_back
    )


def minute_of(result: Result, written_at: float) -> int | None:
    """The start of the minute that a result counts in. None for a time that cannot be true."""
    minute = _epoch_seconds(result["created_at"][:16]) if result["created_at"] else 0
    return minute if FIRST_DAY <= minute <= written_at + DAY else None


@lru_cache(maxsize=4096)
def _epoch_seconds(minute: str) -> int:
    try:
        return int(datetime.fromisoformat(f"{minute}Z").timestamp())
    except ValueError:
        return 0


@lru_cache(maxsize=4096)
def _figures_of(labels: Labels) -> list[Figure]:
    kinds = [labels.polarity, *[DETECTED] * labels.detected, *[FELL_BACK] * labels.fell_back]
    counted = [(labels.polarity, None), *((kind, labels.variant) for kind in kinds)]
    return [Figure(*each, only) for only in {False, labels.retweet} for each in counted]
