import numpy as np
import pytest

from sentuit.analysis.marks import Observation, mark
from sentuit.analysis.sentiment import Sample
from sentuit.counting.periods import DAY, HOUR, Period
from tests.analysis.simulated import KINDS, SHOWN, marks_of

STEADY, SOUR = Sample(80, 60, 200), Sample(30, 140, 200)


def marks(samples, grain="day", models=None):
    size = {"day": DAY, "hour": HOUR}[grain]
    series = [
        Observation(Period(n * size, (n + 1) * size), sample, models[n] if models else "a")
        for n, sample in enumerate(samples)
    ]
    mark(series, grain, len(series))
    return series


def spikes(totals, grain):
    marked = marks([Sample(0, 0, total) for total in totals], grain)
    return [place for place, each in enumerate(marked) if each.spike]


@pytest.mark.parametrize("kind", KINDS)
def test_simulated_streams_get_few_false_marks_and_few_missed(kind):
    random, runs = np.random.default_rng(0), [*SHOWN] * 20
    quiet = [marks_of(random, kind, grain, 500) for grain in runs]
    assert sum(any(each.spike or each.shift for each in run) for run in quiet) <= 6
    events = [marks_of(random, kind, grain, 500, volume=8, net_drop=0.6)[-1] for grain in runs]
    assert sum(each.spike for each in events) >= 52
    assert sum(each.shift == "down" for each in events) >= 56


def test_a_shift_is_marked_once_and_a_small_bucket_never():
    series = [STEADY] * 5 + [Sample(0, 0, 0), Sample(11, 0, 11)] + [SOUR] * 3
    assert [each.shift for each in marks(series)] == [None] * 7 + ["down", None, None]


def test_a_scandal_is_a_spike_though_the_net_stays_level():
    *before, scandal = marks([Sample(16, 16, 48)] * 3 + [Sample(93, 93, 278)])
    assert not any(each.spike for each in before)
    assert (scandal.spike, scandal.expected, scandal.shift) == (True, 48, None)


def test_the_daily_peak_is_no_spike_but_the_same_number_at_night_is():
    day = [10] * 7 + [25, 60] + [100] * 11 + [300, 100, 50, 20]
    assert spikes(day * 4, "hour") == []
    assert spikes([*day * 3, 10, 10, 10, 100], "hour") == [75]


def test_a_new_model_is_shown_and_never_called_a_shift():
    marked = marks([STEADY] * 3 + [SOUR] * 4 + [STEADY], models=[*"aaa", "ab", *"bbbb"])
    assert [each.model_changed for each in marked] == [False] * 3 + [True] + [False] * 4
    assert [each.shift for each in marked] == [None] * 7 + ["up"]


def test_an_earlier_burst_does_not_turn_a_fall_into_a_shift_up():
    calm, burst, fallen = Sample(9, 2, 16), Sample(10, 950, 1000), Sample(15, 60, 100)
    for hours in (1, 2, 6, 11):
        shifts = [each.shift for each in marks([calm] * 12 + [burst] + [calm] * hours + [fallen])]
        assert shifts[12] == "down"
        assert shifts[-1] != "up"
    assert shifts[-1] == "down"
