"""Net sentiment and its confidence interval."""

import math
from typing import NamedTuple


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
        margin = 1.96 * math.sqrt(variance)
        return max(-1.0, mean - margin), min(1.0, mean + margin)
