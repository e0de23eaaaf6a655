"""The reproduction's tables, beside the figures of the paper (CC BY 4.0)."""

from collections.abc import Iterable
from statistics import mean, pstdev

import numpy as np

from sentuit.results import POLARITIES
from sentuit_training.recipes.paper.markdown import markdown_table
from sentuit_training.recipes.paper.reproduce import BEST, COUNTRIES, Run, Task

_PAPER_MACRO_F1 = {
    "ES": {
        "DAN": 47.94,
        "Att-LSTM": 48.83,
        BEST: 53.34,
        "1-TE-Pos": 46.25,
        "2-TE-NoPos": 51.47,
        "2-TE-Pos": 47.71,
    },
    "PE": {BEST: 49.51, "2-TE-NoPos": 44.92},
    "CR": {BEST: 54.56, "2-TE-NoPos": 51.71},
    "UY": {BEST: 54.83, "2-TE-NoPos": 54.29},
    "MX": {BEST: 54.10, "2-TE-NoPos": 54.07},
}
_PAPER_CLASS_F1 = {
    "ES": (73.17, 28.39, 52.05, 59.76),
    "PE": (51.40, 27.03, 61.15, 58.47),
    "CR": (67.43, 29.31, 56.68, 64.81),
    "UY": (56.79, 38.42, 54.05, 70.06),
    "MX": (74.66, 32.08, 48.60, 61.07),
}
_PAPER_CONFUSION = ((195, 25, 18, 28), (25, 22, 13, 23), (9, 6, 38, 11), (38, 19, 13, 98))
_COLUMNS = [
    "Macro-F1, epoch picked on dev",
    "Precision",
    "Recall",
    "Accuracy",
    "Macro-F1, epoch picked on a training slice",
]

Runs = dict[Task, list[Run]]


def reproduction_report(runs: Runs) -> str:
    own = [
        [country, system, figure, *_measures(runs[Task(system, country)])]
        for country, figures in _PAPER_MACRO_F1.items()
        for system, figure in figures.items()
    ]
    across = [
        [country, *_measures(runs[Task(BEST, country, across=True)])] for country in COUNTRIES
    ]
    sections = {
        "Table 2: trained and tested on one country": markdown_table(
            ["Country", "System", "Paper's macro-F1", *_COLUMNS], own
        ),
        f"Cross-variant: {BEST} trained on the other four": markdown_table(
            ["Tested on", *_COLUMNS], across
        ),
        f"Table 3: precision / recall / F1 of {BEST}, epoch picked on dev (paper's F1)": _classes(
            runs
        ),
        f"Table 4: confusion of {BEST} on ES, true classes in rows (paper's)": _confusion(runs),
    }
    return "\n\n".join(f"### {title}\n\n{table}" for title, table in sections.items())


def _measures(runs: list[Run]) -> list[object]:
    best = [run.picked_on_dev for run in runs]
    return [
        _spread(scores.macro_f1 for scores in best),
        *(
            mean(getattr(scores, name) for scores in best)
            for name in ("macro_precision", "macro_recall", "accuracy")
        ),
        _spread(run.picked_on_slice.macro_f1 for run in runs),
    ]


def _spread(values: Iterable[float]) -> str:
    values = list(values)
    return f"{mean(values):.1f} ± {pstdev(values):.1f}"


def _classes(runs: Runs) -> str:
    def cell(country: str, label: str, figure: float) -> str:
        by_seed = [run.picked_on_dev.classes[label] for run in runs[Task(BEST, country)]]
        means = (
            mean(getattr(each, name) for each in by_seed) for name in ("precision", "recall", "f1")
        )
        return " / ".join(f"{value:.0f}" for value in means) + f" ({figure:.0f})"

    rows = (
        [country, *(cell(country, *pair) for pair in zip(POLARITIES, figures, strict=True))]
        for country, figures in _PAPER_CLASS_F1.items()
    )
    return markdown_table(["Country", *POLARITIES], rows)


def _confusion(runs: Runs) -> str:
    matrix = np.mean([run.picked_on_dev.confusion for run in runs[Task(BEST, "ES")]], axis=0)
    rows = (
        [label, *(f"{ours:.0f} ({theirs})" for ours, theirs in zip(row, figures, strict=True))]
        for label, row, figures in zip(POLARITIES, matrix, _PAPER_CONFUSION, strict=True)
    )
    return markdown_table(["", *POLARITIES], rows)
