"""Finds spikes in volume, shifts in net sentiment and changes of model in a series of buckets.

Each bucket is judged by the buckets before it. `python -m benchmarks.marks` measures how often
the marks are wrong.
"""

import math
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC
from statistics import NormalDist, median_high
from typing import Literal, NamedTuple

from sentuit.analysis.periods import Period, split
from sentuit.analysis.sentiment import Sample
from sentuit.counts.keys import DAY, HOUR, MINUTE, SECONDS, Grain

Shift = Literal["up", "down"]

_LOOK_BACK_DAYS: dict[Grain, int] = {"minute": 3, "hour": 7, "day": 28}
# The chance of a false mark of each kind in a range, which is taken to have at least 100 buckets.
_FALSE_MARKS, _LEAST_BUCKETS = 0.05, 100

_SHIFT_LEAST_TWEETS = 20
_BASELINE_BUCKETS, _BASELINE_TWEETS = 12, 50

_SPIKE_LEAST_TWEETS, _SPIKE_LEAST_RATIO, _FIRST_DAY_LEAST_RATIO = 10, 2, 4
_RECENT_BUCKETS: dict[Grain, int] = {"minute": 30, "hour": 5, "day": 7}
# Until a series shows its own burstiness, its rate is taken to vary by about 25%.
_PRIOR_DISPERSION, _PRIOR_BUCKETS, _DISPERSION_BUCKETS = 0.06, 5, 120


class Bucket(NamedTuple):
    period: Period
    sample: Sample
    models: Sequence[str] = ()


class Marks(NamedTuple):
    spike: bool
    expected: float | None
    shift: Shift | None
    model_changed: bool


def look_back(start: int, grain: Grain) -> list[Period]:
    """The periods before a range that its first buckets are judged by.

    They are stored UTC buckets. Minutes go back for half an hour or more, and hours before that.
    """
    end = start - start % SECONDS[grain]
    if grain != "minute":
        return split(Period(end - _LOOK_BACK_DAYS[grain] * DAY, end), grain, UTC)
    hour = (end - _RECENT_BUCKETS[grain] * MINUTE) // HOUR * HOUR
    hours = split(Period(hour - _LOOK_BACK_DAYS[grain] * DAY, hour), "hour", UTC)
    return hours + split(Period(hour, end), grain, UTC)


def find_marks(series: Sequence[Bucket], grain: Grain, shown: int) -> list[Marks]:
    """The marks of each bucket. The more of them are `shown`, the more it takes to get a mark."""
    level = _FALSE_MARKS / max(shown, _LEAST_BUCKETS)
    spikes = _spikes(series, grain, NormalDist().inv_cdf(1 - level))
    shifts = _shifts(series, NormalDist().inv_cdf(1 - level / 2))
    return [
        Marks(expected is not None, expected, shift, changed)
        for expected, shift, changed in zip(spikes, shifts, _model_changes(series), strict=True)
    ]


def _model_changes(series: Sequence[Bucket]) -> Iterator[bool]:
    previous: Sequence[str] = ()
    for bucket in series:
        yield bool(previous and set(bucket.models).difference(previous))
        previous = bucket.models or previous


def _shifts(series: Sequence[Bucket], threshold: float) -> Iterator[Shift | None]:
    """A bucket is compared only with those of its own model, and since the last shift."""
    earlier: dict[str, list[Sample]] = {}
    for _, sample, models in series:
        if not sample.total or len(models) > 1:
            yield None
            continue
        comparable = earlier.setdefault("".join(models), [])
        shift = _shift(sample, comparable, threshold)
        if shift:
            comparable.clear()
        comparable.append(sample)
        yield shift


def _shift(sample: Sample, earlier: list[Sample], threshold: float) -> Shift | None:
    if sample.total < _SHIFT_LEAST_TWEETS:
        return None
    buckets, tweets = [], 0
    for each in reversed(earlier):
        buckets.append(each)
        tweets += each.total
        if len(buckets) >= _BASELINE_BUCKETS and tweets >= _BASELINE_TWEETS:
            break
    if tweets < _SHIFT_LEAST_TWEETS:
        return None
    baseline = _pooled(buckets)
    both = _pooled([sample, baseline])
    tweet_variance = both.smoothed()[1] * (both.total + 2)
    # Tweets come in threads and waves, so nets may scatter more than independent tweets would.
    scatter = sum(each.total * (each.net - baseline.net) ** 2 for each in buckets)
    overdispersion = scatter / max(1, len(buckets) - 1) / (baseline.smoothed()[1] * (tweets + 2))
    variance = max(1, overdispersion) * tweet_variance * (1 / sample.total + 1 / tweets)
    if abs(sample.net - baseline.net) < threshold * math.sqrt(variance):
        return None
    return "up" if sample.net > baseline.net else "down"


def _pooled(samples: Iterable[Sample]) -> Sample:
    return Sample(*map(sum, zip(*samples, strict=True)))


def _spikes(series: Sequence[Bucket], grain: Grain, threshold: float) -> Iterator[float | None]:
    """For each spike, the number of tweets that would have been usual; None for other buckets.

    A count is taken to be negative binomial, with variance `mean + dispersion * mean**2`.
    """
    size, rhythm = SECONDS[grain], _DailyRhythm(series)
    recent: deque[float] = deque(maxlen=_RECENT_BUCKETS[grain])  # tweets a second
    dispersion = _Dispersion()
    for period, (_, _, count), _ in series:
        rate = count / period.seconds
        # Skip a bucket that is cut short by the range, or is an hour in a series of minutes.
        if len(recent) < 2 or not size / 2 <= period.seconds <= size * 2:
            yield None
            if period.seconds >= size / 2:
                recent.append(rate)
            continue
        usual_rate, least_ratio = median_high(recent), _SPIKE_LEAST_RATIO
        if grain != "day" and (same_hour := rhythm.rate_before(period.start)) is not None:
            usual_rate = max(usual_rate, same_hour)
        elif grain == "hour":  # with no earlier day, an ordinary morning must not be a spike
            usual_rate, least_ratio = max(usual_rate, recent[-1]), _FIRST_DAY_LEAST_RATIO
        usual = usual_rate * period.seconds
        limit = max(_upper_limit(usual + 0.5, dispersion.value, threshold), least_ratio * usual)
        yield round(usual, 1) if count >= max(limit, _SPIKE_LEAST_TWEETS) else None
        dispersion.add(min(count, limit), usual + 0.5)  # capped, or one spike would hide the next
        recent.append(rate)


def _upper_limit(mean: float, dispersion: float, deviations: float) -> float:
    """That many standard deviations above the mean, on the scale where the variance is constant."""
    scaled = math.asinh(math.sqrt(dispersion * mean)) + deviations * math.sqrt(dispersion) / 2
    return math.sinh(scaled) ** 2 / dispersion


class _DailyRhythm:
    def __init__(self, series: Sequence[Bucket]) -> None:
        tweets: Counter[int] = Counter()
        seconds: Counter[int] = Counter()
        for period, sample, _ in series:
            tweets[period.start // HOUR] += sample.total
            seconds[period.start // HOUR] += period.seconds
        self._rates = {hour: tweets[hour] / seconds[hour] for hour in seconds}

    def rate_before(self, moment: int) -> float | None:
        """Tweets a second at this time on a typical earlier day, if there is one.

        The hours on either side count too: habits are not punctual, and summer time moves them.
        """
        typical = []
        for hour in range(moment // HOUR - 1, moment // HOUR + 2):
            earlier = (hour - 24 * days for days in range(1, _LOOK_BACK_DAYS["hour"] + 1))
            if rates := [self._rates[each] for each in earlier if each in self._rates]:
                typical.append(median_high(rates))
        return max(typical, default=None)


class _Dispersion:
    """How bursty a series is: how far its counts rise above the usual, beyond Poisson noise."""

    def __init__(self) -> None:
        self._excess, self._weight = _PRIOR_DISPERSION * _PRIOR_BUCKETS, float(_PRIOR_BUCKETS)

    @property
    def value(self) -> float:
        return max(0.01, self._excess / self._weight)

    def add(self, count: float, usual: float) -> None:
        # Only rises count, and twice, to stand for the falls: the usual is a high estimate.
        rise = 2 * max(0, math.log((count + 0.5) / usual)) ** 2
        weight = usual / (usual + 10)  # small counts say little about it
        fade = 1 - 1 / _DISPERSION_BUCKETS
        self._excess = fade * self._excess + weight * (rise - 1 / (usual + 1))
        self._weight = fade * self._weight + weight
