"""Net sentiment, how sure it is, and whether it has shifted. Pure."""

import math
from collections.abc import Sequence
from statistics import NormalDist
from typing import Literal, NamedTuple

Shift = Literal["up", "down"]

_BASELINE_BUCKETS = 12
_FEWEST_TO_COMPARE = 20


class Sample(NamedTuple):
    positive: int
    negative: int
    total: int

    @property
    def net(self) -> float:
        return (self.positive - self.negative) / self.total

    def smoothed(self) -> tuple[float, float]:
        """Mean and variance with one tweet added to each side (Bonett and Price, 2012).

        Without those two, eleven positive tweets would have no uncertainty at all.
        """
        size = self.total + 2
        mean = (self.positive - self.negative) / size
        return mean, ((self.positive + self.negative + 2) / size - mean**2) / size

    def interval(self) -> tuple[float, float]:
        mean, variance = self.smoothed()
        margin = 1.96 * math.sqrt(variance)
        return max(-1.0, mean - margin), min(1.0, mean + margin)


def shifts(samples: Sequence[Sample | None]) -> list[Shift | None]:
    """Where net sentiment differs from that of the buckets before, since the last shift.

    The bar rises with the number of buckets, so that a steady series shows a false mark about one
    time in twenty, however long it is.
    """
    tested = sum(1 for sample in samples if sample and sample.total >= _FEWEST_TO_COMPARE)
    bar = NormalDist().inv_cdf(1 - 0.025 / max(1, tested))
    marks: list[Shift | None] = []
    earlier: list[Sample] = []
    for sample in samples:
        mark = _shift(sample, earlier[-_BASELINE_BUCKETS:], bar) if sample and earlier else None
        marks.append(mark)
        if mark:
            earlier.clear()
        if sample and sample.total:
            earlier.append(sample)
    return marks


def _shift(sample: Sample, earlier: list[Sample], bar: float) -> Shift | None:
    baseline = Sample(*map(sum, zip(*earlier, strict=True)))
    if min(sample.total, baseline.total) < _FEWEST_TO_COMPARE:
        return None
    both = Sample(*map(sum, zip(sample, baseline, strict=True)))
    tweet_variance = both.smoothed()[1] * (both.total + 2)
    spread = math.sqrt(tweet_variance * (1 / sample.total + 1 / baseline.total))
    if abs(sample.net - baseline.net) < bar * spread:
        return None
    return "up" if sample.net > baseline.net else "down"
