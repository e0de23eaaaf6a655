import numpy as np

from sentuit.analysis.sentiment import Sample


def samples(random, size, count, positive=0.4, negative=0.3):
    drawn = random.multinomial(size, [positive, negative, 1 - positive - negative], count)
    return [Sample(int(p), int(n), size) for p, n, _ in drawn]


def test_the_interval_covers_the_truth_even_for_eleven_tweets():
    intervals = [sample.interval() for sample in samples(np.random.default_rng(0), 11, 2000)]
    assert 0.93 < np.mean([low <= 0.1 <= high for low, high in intervals]) < 0.99
