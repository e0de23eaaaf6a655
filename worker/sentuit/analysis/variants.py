"""Tells a country that is in the counts from one that may be only the variant detector's error."""

import math

from sentuit.counting.tally import DETECTED, Totals
from sentuit.results import UNKNOWN_VARIANT

# On real streams from one country, no other country was detected in a larger share of the tweets.
_ERROR_RATE = 0.011


def doubtful_countries(totals: Totals) -> list[str]:
    """Those known mostly from the detector, with no more detections than its errors would give."""
    # A retweet repeats its original's error, so it is no further evidence.
    expected = _ERROR_RATE * totals.count(DETECTED, None, retweets=False)
    return [
        variant
        for variant in totals.variants()
        if variant != UNKNOWN_VARIANT
        and 2 * totals.count(DETECTED, variant, retweets=True)
        > sum(totals.polarities(variant).values())
        and totals.count(DETECTED, variant, retweets=False) <= expected + 3 * math.sqrt(expected)
    ]


def without_doubtful(totals: Totals) -> Totals:
    """The same counts, with the doubtful countries' tweets as `unknown`."""
    doubtful, merged = doubtful_countries(totals), Totals(by_model=totals.by_model)
    for figure, tweets in totals.figures.items():
        variant = UNKNOWN_VARIANT if figure.variant in doubtful else figure.variant
        merged.figures[figure._replace(variant=variant)] += tweets
    return merged
