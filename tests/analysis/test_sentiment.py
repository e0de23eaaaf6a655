import numpy as np

from sentuit.analysis.sentiment import Sample, shifts


def samples(random, size, count, positive=0.4, negative=0.3):
    drawn = random.multinomial(size, [positive, negative, 1 - positive - negative], count)
    return [Sample(int(p), int(n), size) for p, n, _ in drawn]


def test_the_interval_covers_the_truth_even_for_eleven_tweets():
    intervals = [sample.interval() for sample in samples(np.random.default_rng(0), 11, 2000)]
    assert 0.93 < np.mean([low <= 0.1 <= high for low, high in intervals]) < 0.99


def test_a_steady_series_is_seldom_marked():
    random = np.random.default_rng(0)
    assert sum(any(shifts(samples(random, 100, 60))) for _ in range(200)) <= 16


def test_a_shift_is_marked_once_and_small_or_missing_buckets_never():
    steady, sour = Sample(80, 60, 200), Sample(30, 140, 200)
    assert shifts([steady] * 5 + [None, Sample(11, 0, 11)] + [sour] * 3) == [None] * 7 + [
        "down",
        None,
        None,
    ]
