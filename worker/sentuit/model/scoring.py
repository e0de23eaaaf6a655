"""How good a model's answers are. Training and `sentuit evaluate` both measure with this."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from sentuit.polarity import POLARITIES

Indices = NDArray[np.int64]
Floats = NDArray[np.floating[Any]]


class ClassEvaluation(BaseModel):
    precision: float
    recall: float
    f1: float
    true_share: float
    predicted_share: float


class Evaluation(BaseModel):
    """Percentages, but for the calibration error."""

    tweets: int
    accuracy: float
    macro_precision: float
    macro_recall: float
    macro_f1: float
    macro_f1_interval: tuple[float, float]
    tass_f1: float
    three_class_f1: float
    calibration_error: float
    classes: dict[str, ClassEvaluation]
    confusion: list[list[int]]
    """Rows are true classes, columns predicted ones."""


def score(truth: Indices, probabilities: Floats) -> Evaluation:
    predicted = probabilities.argmax(axis=1)
    matrix = confusion(truth, predicted)
    precision, recall, f1 = _per_class(matrix)
    present = matrix.sum(axis=1) > 0
    mean_precision, mean_recall = precision[present].mean(), recall[present].mean()
    shares = np.stack([matrix.sum(axis=1), matrix.sum(axis=0)]) / len(truth)
    by_class = np.vstack([precision, recall, f1, shares]).T
    merged = np.array([0, 1, 1, 2])  # NEU and NONE as one class
    return Evaluation(
        tweets=len(truth),
        accuracy=_percent(matrix.trace() / len(truth)),
        macro_precision=_percent(mean_precision),
        macro_recall=_percent(mean_recall),
        macro_f1=_percent(macro_f1(matrix)),
        macro_f1_interval=_bootstrap_interval(matrix),
        tass_f1=_percent(_harmonic_mean(mean_precision, mean_recall)),
        three_class_f1=_percent(macro_f1(confusion(merged[truth], merged[predicted], 3))),
        calibration_error=round(calibration_error(truth, probabilities), 4),
        classes={
            label: ClassEvaluation(
                **dict(zip(ClassEvaluation.model_fields, map(_percent, row), strict=True))
            )
            for label, row in zip(POLARITIES, by_class, strict=True)
        },
        confusion=matrix.tolist(),
    )


def score_by_variant(
    truth: Indices, probabilities: Floats, variants: Sequence[str | None]
) -> dict[str, Evaluation]:
    """Each variant that the rows name, and then `all`."""
    names = np.array([variant or "" for variant in variants])
    return {
        str(name): score(truth[names == name], probabilities[names == name])
        for name in sorted(set(names) - {""})
    } | {"all": score(truth, probabilities)}


def mean_of_variants(scores: dict[str, Evaluation], measure: str = "macro_f1") -> float:
    named = [each for name, each in scores.items() if name != "all"] or [scores["all"]]
    return round(float(np.mean([getattr(each, measure) for each in named])), 2)


def indices_of(labels: Sequence[str]) -> Indices:
    return np.array([POLARITIES.index(label) for label in labels], np.int64)


def confusion(truth: Indices, predicted: Indices, classes: int = len(POLARITIES)) -> Indices:
    return np.bincount(truth * classes + predicted, minlength=classes**2).reshape(classes, classes)


def macro_f1(matrix: Indices) -> float:
    """The mean of the F1s of the classes that truly occur."""
    return float(_per_class(matrix)[2][matrix.sum(axis=1) > 0].mean())


def calibration_error(truth: Indices, probabilities: Floats, bins: int = 10) -> float:
    """The mean gap between confidence and accuracy, over bins of equal width."""
    confidence = probabilities.max(axis=1)
    gaps = confidence - (probabilities.argmax(axis=1) == truth)
    which = np.minimum((confidence * bins).astype(int), bins - 1)
    return float(np.abs(np.bincount(which, gaps)).sum() / len(truth))


def paired_interval(truth: Indices, before: Indices, after: Indices) -> tuple[float, float]:
    """The 95% bootstrap interval of the gain in macro-F1, in points, on the same tweets."""
    classes = len(POLARITIES)
    cells = np.bincount((truth * classes + before) * classes + after, minlength=classes**3)
    samples = np.random.default_rng(0).multinomial(len(truth), cells / len(truth), 2000)
    cubes = samples.reshape(-1, classes, classes, classes)  # (sample, truth, before, after)
    gains = [macro_f1(cube.sum(axis=1)) - macro_f1(cube.sum(axis=2)) for cube in cubes]
    low, high = np.percentile(gains, [2.5, 97.5])
    return _percent(low), _percent(high)


def _per_class(matrix: Indices) -> tuple[Floats, Floats, Floats]:
    precision = matrix.diagonal() / np.maximum(matrix.sum(axis=0), 1)
    recall = matrix.diagonal() / np.maximum(matrix.sum(axis=1), 1)
    return precision, recall, _harmonic_mean(precision, recall)


def _harmonic_mean(first: Any, second: Any) -> Any:
    return 2 * first * second / np.maximum(first + second, 1e-12)


def _bootstrap_interval(matrix: Indices) -> tuple[float, float]:
    total = int(matrix.sum())
    samples = np.random.default_rng(0).multinomial(total, matrix.ravel() / total, 1000)
    low, high = np.percentile([macro_f1(row.reshape(matrix.shape)) for row in samples], [2.5, 97.5])
    return _percent(low), _percent(high)


def _percent(share: Any) -> float:
    return round(100 * float(share), 2)
