"""Seeded streams with nothing in them to mark, and the same with one event put in."""

import math

import numpy as np

from sentuit.analysis.marks import Observation, look_back, mark
from sentuit.analysis.sentiment import Sample
from sentuit.counting.periods import DAY, HOUR, SECONDS, Period
from tests.support.samples import MARCH

SHOWN = {"minute": 60, "hour": 24, "day": 30}
KINDS = ("steady", "rhythm", "bursty")


def marks_of(random, kind, grain, tweets, volume=1, net_drop=0.0, days_before=99):
    """The marks of a range with about `tweets` in a bucket. The event is in the last bucket.

    `rhythm` has days 10 times as busy as nights, and weekends a third quieter. `bursty` adds
    drifting noise: about 35% in the rate, and 0.08 in the net.
    """
    size = SECONDS[grain]
    start = (MARCH + int(random.integers(7 * DAY))) // size * size
    periods = [each for each in look_back(start, grain) if each.start >= start - days_before * DAY]
    periods += [Period(start + n * size, start + (n + 1) * size) for n in range(SHOWN[grain])]
    series, drift = [], np.zeros(2)
    for period, noise in zip(periods, random.normal(size=(len(periods), 2)), strict=True):
        drift = 0.5 * drift + math.sqrt(0.75) * noise * (kind == "bursty")
        mean = tweets * period.seconds / size * math.exp(0.35 * drift[0])
        mean *= 1 if kind == "steady" else _rhythm(period)
        net = 0.08 * drift[1]
        if period == periods[-1]:
            mean, net = mean * volume, net - net_drop
        net = min(0.7, max(-0.7, net))
        total = int(random.poisson(mean))
        positive, negative, _ = random.multinomial(total, [(0.7 + net) / 2, (0.7 - net) / 2, 0.3])
        series.append(Observation(period, Sample(int(positive), int(negative), total)))
    mark(series, grain, SHOWN[grain])
    return series[-SHOWN[grain] :]


def _rhythm(period):
    week = 2 / 3 if period.start // DAY % 7 in (2, 3) else 1
    if period.seconds >= DAY:
        return week
    hour = period.start % DAY / HOUR
    return week * float(
        np.interp(hour, [0, 3, 6, 9, 14, 21, 24], [0.7, 0.17, 0.17, 1.3, 1.3, 1.7, 0.7])
    )
