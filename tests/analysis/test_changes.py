"""How often a week's change is called sure, by simulation. Run this file to print a table."""

import numpy as np
import pytest

from sentuit.analysis.changes import is_sure
from sentuit.results import POLARITIES


def days(random, weeks, tweets, is_bursty, times=1, net=0):
    """Weekends are a third quieter. The last week has `times` the tweets, and a net of `net`."""
    for day in range(7 * weeks):
        factor, tilt = (times, net) if day >= 7 * (weeks - 1) else (1, 0)
        factor *= (2 / 3 if day % 7 > 4 else 1) * np.exp(is_bursty * random.normal(0, 0.35))
        tilt += is_bursty * random.normal(0, 0.08)
        shares = [0.35 - tilt / 2, 0.1, 0.2, 0.35 + tilt / 2]
        counts = random.multinomial(random.poisson(tweets * factor), shares)
        yield dict(zip(POLARITIES, counts.tolist(), strict=True))


def share_sure(figure, streams, *stream, **change):
    random = np.random.default_rng(0)
    return np.mean([is_sure(figure, list(days(random, *stream, **change))) for _ in range(streams)])


@pytest.mark.parametrize("figure", ["total", "net"])
@pytest.mark.parametrize("weeks", [2, 5])
def test_a_busy_and_bursty_stream_seldom_has_a_false_change(figure, weeks):
    assert share_sure(figure, 200, weeks, 2000, True) <= 0.1


def test_a_large_change_is_found():
    assert share_sure("total", 100, 5, 2000, True, times=2) >= 0.85
    assert share_sure("net", 100, 5, 2000, True, net=-0.2) >= 0.85


def test_one_day_of_crisis_changes_its_week():
    quiet, crisis = {"N": 20, "P": 20}, {"N": 400, "P": 20}
    assert all(
        is_sure(figure, [quiet] * 11 + [crisis] + [quiet] * 2) for figure in ("total", "net")
    )


if __name__ == "__main__":
    cases = [("total", {}), ("net", {}), ("total", {"times": 2}), ("net", {"net": -0.2})]
    print("| Stream | Weeks | False total | False net | Found total | Found net |")
    for is_bursty in (False, True):
        for weeks in (2, 5):
            cells = [
                ", ".join(
                    f"{share_sure(figure, 1000, weeks, tweets, is_bursty, **change):.0%}"
                    for tweets in (5, 50, 2000)
                )
                for figure, change in cases
            ]
            print(f"| {'Bursty' if is_bursty else 'Steady'} | {weeks} | {' | '.join(cells)} |")
