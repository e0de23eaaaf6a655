"""Net sentiment and its confidence interval."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from sentuit.results import POLARITIES

ByLabel = Mapping[str, int]

Z_95 = 1.96
VALUES: dict[str, ByLabel] = {
    **{f"share_{name}": {each: int(each == name) for each in POLARITIES} for name in POLARITIES},
    "net": {"N": -1, "NEU": 0, "NONE": 0, "P": 1},
}
"""Each of these figures is a mean over tweets. This is what a tweet of each label adds to it."""


class Sample(NamedTuple):
    positive: int
    negative: int
    total: int

    @property
    def net(self) -> float:
        return (self.positive - self.negative) / self.total

    def smoothed(self) -> tuple[float, float]:
        """The net's mean and variance with one tweet added to each side (Bonett and Price, 2012).

        Without those two, eleven positive tweets would have no uncertainty at all.
        """
        size = self.total + 2
        mean = (self.positive - self.negative) / size
        return mean, ((self.positive + self.negative + 2) / size - mean**2) / size

    def interval(self) -> tuple[float, float]:
        mean, variance = self.smoothed()
        margin = Z_95 * math.sqrt(variance)
        return max(-1.0, mean - margin), min(1.0, mean + margin)


def mean(values: ByLabel, counts: ByLabel) -> float:
    return sum(values[label] * count for label, count in counts.items()) / sum(counts.values())
