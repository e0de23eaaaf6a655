"""The intervals' coverage, by simulation. Run this file with Python to print a table of it."""

import numpy as np
import pytest

from sentuit.analysis.audit import corrected, ranking
from sentuit.results import POLARITIES

# A row for each of the model's labels, a column for the person's, both as N, NEU, NONE, P.
MODELS = {
    "usual": [[28, 5, 5, 3], [5, 5, 2, 4], [3, 2, 8, 3], [2, 2, 4, 19]],
    "takes support for N": [[25, 3, 4, 38], [1, 2, 1, 3], [1, 0, 10, 3], [1, 0, 1, 7]],
    "rarely wrong": [[39, 0, 0, 1], [0, 10, 0, 0], [0, 0, 20, 0], [0, 0, 0, 30]],
    "nearly all N": [[93, 1, 1, 2], [0, 0, 0, 0], [1, 0, 1, 0], [0, 0, 0, 1]],
    "always wrong": [[0, 0, 0, 45], [0, 0, 5, 0], [0, 10, 0, 0], [40, 0, 0, 0]],
}
SIZES = [(10, 1000), (30, 1000), (100, 1000), (400, 1000), (200, 3)]
"""A sheet's rows, and the tweets for each unit of MODELS."""

FIGURES = ["net", *(f"share_{name}" for name in POLARITIES)]


def named(table):
    rows = [dict(zip(POLARITIES, row, strict=True)) for row in table.tolist()]
    return dict(zip(POLARITIES, rows, strict=True))


def simulate(model, rows, scale, sheets):
    """For the net and then each share: its coverage, mean error and mean width."""
    tweets = np.array(MODELS[model]) * scale
    counts = dict(zip(POLARITIES, tweets.sum(axis=1).tolist(), strict=True))
    shares = tweets.sum(axis=0) / tweets.sum()
    truth = np.array([shares[3] - shares[0], *shares]).round(4)
    estimates = [
        [
            (each.value, each.low, each.high)
            for each in (corrected(figure, counts, table) for figure in FIGURES)
        ]
        for cells in np.random.default_rng(0).multivariate_hypergeometric(
            tweets.ravel(), rows, sheets
        )
        for table in [named(cells.reshape(4, 4))]
    ]
    value, low, high = np.moveaxis(estimates, 2, 0)
    assert ((low <= value) & (value <= high)).all()
    return ((low <= truth) & (truth <= high)).mean(0), (value - truth).mean(0), (high - low).mean(0)


@pytest.mark.parametrize(("rows", "scale"), SIZES)
@pytest.mark.parametrize("model", MODELS)
def test_the_intervals_cover_the_truth(model, rows, scale):
    coverage, bias, _ = simulate(model, rows, scale, 400)
    assert coverage.min() >= 0.95 - 2 * (0.95 * 0.05 / 400) ** 0.5  # less the simulation's error
    assert coverage.mean() >= 0.95
    assert rows < 100 or abs(bias).max() < 0.015


def test_a_good_model_narrows_the_interval():
    net_variance = 0.70 - 0.08**2
    from_the_sheet_alone = 2 * 1.96 * (net_variance / 100) ** 0.5
    assert simulate("rarely wrong", 100, 1000, 100)[2][0] < 0.5 * from_the_sheet_alone


def test_a_sheet_of_every_tweet_leaves_no_doubt():
    tweets = np.array(MODELS["takes support for N"])
    counts = dict(zip(POLARITIES, tweets.sum(axis=1).tolist(), strict=True))
    assert corrected("net", counts, named(tweets)).model_dump() == dict.fromkeys(
        ["value", "low", "high"], 0.23
    )


def share_sure(subjects, rows, gap, rankings):
    """How often a ranking calls any difference sure, if the first subject's net leads by `gap`."""
    random, sure = np.random.default_rng(0), 0
    tables = np.array([MODELS["usual"]] * subjects) * 1000
    tables[0, 0] += round(gap * 50_000) * np.array([-1, 0, 0, 1])
    counts = dict(zip(POLARITIES, tables[0].sum(axis=1).tolist(), strict=True))
    for _ in range(rankings):
        sheets = [random.multivariate_hypergeometric(table.ravel(), rows) for table in tables]
        nets = [corrected("net", counts, named(sheet.reshape(4, 4))) for sheet in sheets]
        ranks = ranking({str(number): net for number, net in enumerate(nets)})
        sure += any(rank.surely_above for rank in ranks)
    return sure / rankings


def test_a_ranking_calls_real_differences_sure_and_seldom_others():
    assert share_sure(5, 100, 0, 200) <= 0.05
    assert share_sure(2, 200, 0.4, 100) >= 0.95


if __name__ == "__main__":
    for subjects in (2, 5):
        for gap in (0, 0.2, 0.4):
            shares = [f"{share_sure(subjects, rows, gap, 2000):.1%}" for rows in (30, 100, 400)]
            print(f"{subjects} subjects, a lead of {gap}; 30, 100 and 400 rows:", *shares)
    for model in MODELS:
        for rows, scale in SIZES:
            coverage, _, width = simulate(model, rows, scale, 4000)
            print(
                f"{model}, {rows} of {100 * scale:,}: net {coverage[0]:.1%}, "
                f"±{width[0] / 2:.2f}; worst share {coverage[1:].min():.1%}"
            )
