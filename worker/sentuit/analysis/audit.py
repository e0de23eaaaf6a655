"""Shares and net sentiment, corrected by a person's labels for a random sample of the tweets.

The estimate is post-stratified: the model's label splits the tweets into four strata of known
size, and the sample shows what a person makes of each. docs/methods.md gives the method.
"""

import math
from collections.abc import Mapping
from datetime import datetime
from statistics import NormalDist

from pydantic import BaseModel

from sentuit.analysis.sentiment import VALUES, Z_95, ByLabel
from sentuit.results import POLARITIES

Confusion = Mapping[str, ByLabel]
"""For each of the model's labels, how many sampled tweets the person gave each label."""

_PSEUDO_COUNT_IN_ALL, _PSEUDO_COUNT_IN_EACH = 1.0, 0.1


class Estimate(BaseModel):
    value: float
    low: float
    high: float


class Audit(BaseModel):
    """What a person would have found on labelling all `total` tweets, with 95% intervals."""

    start: datetime | None
    end: datetime | None
    total: int
    labelled: int
    agreement: float
    """The share of the labelled tweets that the model had given the same label."""
    shares: dict[str, Estimate]
    net: Estimate
    notices: list[str]


class Rank(BaseModel):
    term: str
    net: Estimate
    surely_above: list[str]
    """The subjects whose corrected net is lower by more than chance."""


def ranking(nets: Mapping[str, Estimate]) -> list[Rank]:
    """The subjects by corrected net, the highest first.

    Each difference's margin is made from the two intervals (Zou and Donner's MOVER). It is widened
    by Bonferroni's rule, so that 95% of rankings call no difference sure by chance.
    """
    pairs = max(1, math.comb(len(nets), 2))
    widening = NormalDist().inv_cdf(1 - 0.025 / pairs) / Z_95

    def is_above(one: Estimate, other: Estimate) -> bool:
        margin = math.hypot(one.value - one.low, other.high - other.value)
        return one.value - other.value > widening * margin

    ordered = sorted(nets.items(), key=lambda each: -each[1].value)
    return [
        Rank(term=term, net=net, surely_above=[name for name, x in ordered if is_above(net, x)])
        for term, net in ordered
    ]


def corrected(figure: str, counts: ByLabel, confusion: Confusion) -> Estimate:
    """A figure such as `net` or `share_N`, had the person labelled every tweet."""
    import numpy as np  # slow to import, and only an audit needs it

    value = np.array([VALUES[figure][label] for label in POLARITIES])
    table = np.array([[confusion[row].get(each, 0) for each in POLARITIES] for row in POLARITIES])
    # Each array has an element for each stratum.
    sizes = np.array([counts[label] for label in POLARITIES])
    sampled, summed, squares = table.sum(axis=1), table @ value, table @ value**2
    total, unlabelled = sizes.sum(), sizes - sampled
    # A stratum that the sample missed is taken to be like the whole sample.
    means = np.where(sampled, summed / sampled.clip(1), summed.sum() / sampled.sum())
    pseudo = _PSEUDO_COUNT_IN_ALL * sizes / total + _PSEUDO_COUNT_IN_EACH

    def bound(extreme: int, z: float) -> float:
        """One end of the interval for the sum over the unlabelled tweets.

        It adds a pseudo-count of the value `extreme` to the sample. Otherwise a small sample in
        which the model made no error would give an interval of zero width.
        """
        weight = sampled + pseudo
        mean = (summed + pseudo * extreme) / weight
        spread = ((squares + pseudo * extreme**2) / weight - mean**2).clip(0)
        variance = unlabelled * spread * (unlabelled + weight) / (weight + 1)
        return float(unlabelled @ mean + z * math.sqrt(variance.sum()))

    # The sum is a whole number, between the least and the most that the unlabelled tweets allow.
    low = max(math.floor(bound(value.min(), -Z_95)), unlabelled.sum() * value.min())
    high = min(math.ceil(bound(value.max(), Z_95)), unlabelled.sum() * value.max())
    return Estimate(
        value=round(sizes @ means / total, 4),
        low=round((summed.sum() + low) / total, 4),
        high=round((summed.sum() + high) / total, 4),
    )
