"""Finds spikes in volume, shifts in net sentiment and changes of model in a series of buckets.

Each bucket is judged by the buckets before it. `python -m benchmarks.marks` measures how often
the marks are wrong.
"""

import math
from collections import Counter, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC
from itertools import pairwise
from statistics import NormalDist, median_high, median_low
from typing import Literal

from sentuit.analysis.sentiment import Sample
from sentuit.counting.periods import DAY, FIRST_DAY, HOUR, MINUTE, SECONDS, Grain, Period, split

Shift = Literal["up", "down"]

LEAST_TWEETS = 10
"""A bucket with fewer is never a spike or a shift."""

_LOOK_BACK_DAYS: dict[Grain, int] = {"minute": 3, "hour": 7, "day": 28}
# The chance of a false mark of each kind in a range. A range of under 100 buckets counts as 100.
_FALSE_MARKS, _LEAST_BUCKETS = 0.05, 100

_SHIFT_LEAST_TWEETS = 20
_BASELINE_BUCKETS, _BASELINE_TWEETS, _BASELINE_MOST_RATIO = 12, 50, 3

_SPIKE_LEAST_RATIO, _FIRST_DAY_LEAST_RATIO = 2, 4
_RECENT_BUCKETS: dict[Grain, int] = {"minute": 30, "hour": 5, "day": 7}

# How much the rate (as a fraction of itself) and the net vary beyond chance: (first guess, least).
_RATE_SPREAD, _NET_SPREAD = (0.2, 0.1), (0.05, 0.02)
_FIRST_GUESS_BUCKETS, _REMEMBERED_BUCKETS = 10, 120


@dataclass(slots=True)
class Observation:
    """One bucket of a series, with the marks that `mark` gives it."""

    period: Period
    sample: Sample
    models: Sequence[str] = ()
    spike: bool = False
    expected: float | None = None
    shift: Shift | None = None
    model_changed: bool = False


def look_back(start: int, grain: Grain) -> list[Period]:
    """The stored UTC buckets before a range, by which its first buckets are judged.

    A range in minutes gets at least 30 minute buckets, and hour buckets for the days before those.
    """
    end = start - start % SECONDS[grain]
    if grain == "minute":
        hour = (end - _RECENT_BUCKETS[grain] * MINUTE) // HOUR * HOUR
        periods = split(Period(hour - _LOOK_BACK_DAYS[grain] * DAY, hour), "hour", UTC)
        periods += split(Period(hour, end), grain, UTC)
    else:
        periods = split(Period(end - _LOOK_BACK_DAYS[grain] * DAY, end), grain, UTC)
    return [period for period in periods if period.start >= FIRST_DAY]


def mark(series: Sequence[Observation], grain: Grain, shown: int) -> None:
    """The thresholds rise with the number of buckets `shown`."""
    level = _FALSE_MARKS / max(shown, _LEAST_BUCKETS)
    _mark_spikes(series, grain, NormalDist().inv_cdf(1 - level))
    _mark_shifts(series, NormalDist().inv_cdf(1 - level / 2))
    for previous, bucket in pairwise(each for each in series if each.models):
        bucket.model_changed = not set(bucket.models).issubset(previous.models)


def _mark_shifts(series: Sequence[Observation], threshold: float) -> None:
    """A bucket's baseline has only buckets that the same model labelled, since the last shift."""
    earlier: dict[str, list[Sample]] = {}
    burstiness = _Burstiness(*_NET_SPREAD)
    for bucket in series:
        if not (sample := bucket.sample).total or len(bucket.models) > 1:
            continue
        comparable = earlier.setdefault("".join(bucket.models), [])
        if sample.total >= _SHIFT_LEAST_TWEETS and (baseline := _baseline(comparable)):
            both = _pooled([sample, baseline])
            chance = both.smoothed()[1] * (both.total + 2) * (1 / sample.total + 1 / baseline.total)
            limit = threshold * math.sqrt(chance + burstiness.variance(threshold))
            change = sample.net - baseline.net
            if abs(change) >= limit and not _went_against(change, sample, comparable[-1]):
                bucket.shift = "up" if change > 0 else "down"
                comparable.clear()
            burstiness.add(min(abs(change), limit) ** 2, chance)
        comparable.append(sample)


def _went_against(change: float, sample: Sample, previous: Sample) -> bool:
    """Whether, since the previous bucket, the net clearly moved against the sign of `change`."""
    net, variance = previous.smoothed()
    return (sample.net - net) * math.copysign(1, change) < -math.sqrt(variance)


def _baseline(earlier: list[Sample]) -> Sample | None:
    """The last dozen buckets with tweets, and more of them if they are small.

    A burst is scaled down to a few times the median bucket, so that it cannot outweigh the others.
    """
    sizes = [each.total for each in earlier[-_BASELINE_BUCKETS:]]
    while sum(sizes) < _BASELINE_TWEETS and len(sizes) < len(earlier):
        sizes.append(earlier[-len(sizes) - 1].total)
    if sum(sizes) < _SHIFT_LEAST_TWEETS:
        return None
    most = max(_SHIFT_LEAST_TWEETS, _BASELINE_MOST_RATIO * median_low(sizes))
    buckets = earlier[-len(sizes) :]
    if max(sizes) > most:
        buckets = [Sample(*(round(n * min(1, most / b.total)) for n in b)) for b in buckets]
    return _pooled(buckets)


def _pooled(samples: Iterable[Sample]) -> Sample:
    return Sample(*map(sum, zip(*samples, strict=True)))


def _mark_spikes(series: Sequence[Observation], grain: Grain, threshold: float) -> None:
    """A count is taken to be negative binomial, with variance `mean + burstiness * mean**2`."""
    size, burstiness = SECONDS[grain], _Burstiness(*_RATE_SPREAD)
    rhythm = _daily_rhythm(series) if grain != "day" else {}
    # A rate is in tweets a bucket, plus one so that it is never zero. `habit` is the rate at this
    # time on earlier days, and `growth` holds each recent bucket's rate divided by its habit.
    recent: deque[float] = deque(maxlen=_RECENT_BUCKETS[grain])
    growth: deque[float] = deque(maxlen=_RECENT_BUCKETS[grain])
    for bucket in series:
        count, length = bucket.sample.total, bucket.period.seconds / size
        if length < 1 / 2:  # the range holds too little of this bucket to judge it
            continue
        rate, habit = count / length + 1, rhythm.get(bucket.period.start // HOUR)
        habit = None if habit is None else habit * size + 1
        if len(recent) >= 2 and length <= 2:  # a longer one is an hour before a range of minutes
            usual_rate, least_ratio = median_high(recent), _SPIKE_LEAST_RATIO
            if habit:
                level = median_high(growth) if growth else usual_rate / habit
                usual_rate = habit * max(1, level)
            elif grain == "hour":  # with no earlier day, an ordinary morning must not be a spike
                usual_rate, least_ratio = max(usual_rate, recent[-1]), _FIRST_DAY_LEAST_RATIO
            usual = (usual_rate - 1) * length
            limit = _upper_limit(usual + 0.5, burstiness.variance(threshold), threshold)
            limit = max(limit, least_ratio * usual)
            if count >= max(limit, LEAST_TWEETS):
                bucket.spike, bucket.expected = True, round(usual, 1)
            # Learn only from rises. `usual` errs high on purpose, so most counts fall below it.
            if count > usual:
                rise = math.log((min(count, limit) + 0.5) / (usual + 0.5))
                burstiness.add(rise**2, chance=1 / (usual + 1.5))
        recent.append(rate)
        if habit:
            growth.append(rate / habit)


def _upper_limit(mean: float, dispersion: float, deviations: float) -> float:
    """The count that is so many standard deviations above the mean, by Anscombe's transform."""
    scaled = math.asinh(math.sqrt(dispersion * mean)) + deviations * math.sqrt(dispersion) / 2
    return math.sinh(scaled) ** 2 / dispersion


def _daily_rhythm(series: Sequence[Observation]) -> dict[int, float]:
    """For each hour, the typical rate (tweets a second) at that time of day on earlier days.

    It is the highest of three adjacent hours, since a daily peak may come an hour early or late.
    """
    tweets: Counter[int] = Counter()
    seconds: Counter[int] = Counter()
    for bucket in series:
        tweets[bucket.period.start // HOUR] += bucket.sample.total
        seconds[bucket.period.start // HOUR] += bucket.period.seconds
    rates = {hour: tweets[hour] / seconds[hour] for hour in seconds}
    typical = {}
    for hour in {*rates, *(each + 1 for each in rates)}:
        same_time = range(hour - 24 * _LOOK_BACK_DAYS["hour"], hour, 24)
        if earlier := [rates[each] for each in same_time if each in rates]:
            typical[hour] = median_high(earlier)
    return {
        hour: max(typical.get(hour + step, 0) for step in (-1, 0, 1))
        for hour in rates.keys() & typical.keys()
    }


class _Burstiness:
    """Learns how much more a series varies than independent tweets would make it."""

    def __init__(self, first_guess: float, least: float) -> None:
        self._least, self._guess = least**2, first_guess**2
        self._buckets = float(_FIRST_GUESS_BUCKETS)
        self._excess = self._guess * self._buckets

    def variance(self, threshold: float) -> float:
        """The excess variance, inflated as by Student's t while few buckets have been seen."""
        caution = 1 + (threshold**2 + 1) / (4 * self._buckets)
        return max(self._least, self._excess / self._buckets) * caution**2

    def add(self, squared_change: float, chance: float) -> None:
        """`chance` is the variance that independent tweets would give.

        The caller caps the change, so that one event does not raise the threshold for the next.
        """
        weight = self._guess / (self._guess + chance)  # buckets with few tweets weigh less
        fade = 1 - 1 / _REMEMBERED_BUCKETS
        self._excess = fade * self._excess + weight * (squared_change - chance)
        self._buckets = max(_FIRST_GUESS_BUCKETS, fade * self._buckets + weight)
