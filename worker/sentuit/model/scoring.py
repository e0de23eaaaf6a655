"""How good a model's answers are. Training and `sentuit evaluate` both measure with this."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from pydantic import BaseModel

from sentuit.model.windows import Floats, Integers, Mask
from sentuit.results import POLARITIES
from sentuit.text import without_accents

FEWEST_TWEETS_OF_A_NAME = 15
SIGNS = np.array([-1, 0, 0, 1])
"""What each polarity adds to a net. Plus one, they number three classes: N, neither and P."""


class ClassEvaluation(BaseModel):
    precision: float
    recall: float
    f1: float
    true_share: float
    predicted_share: float


class Evaluation(BaseModel):
    """The scores are percentages, except the calibration error."""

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


class MarkedNames(NamedTuple):
    """The names that are marked in some tweets, as columns. A class is 0 (N), 1 (neither) or 2."""

    texts: Sequence[str]
    tweets: Integers
    is_found: Mask
    """Whether the model gave a target there. If not, `predicted` is the tone."""
    truth: Integers
    predicted: Integers
    tone: Integers


class TargetEvaluation(BaseModel):
    """The scores are percentages over three classes, except the errors of a net."""

    names: int
    found: float
    macro_f1: float
    macro_f1_interval: tuple[float, float]
    macro_f1_by_tone: float
    frequent_names: int
    net_error: float | None
    """The mean error of a frequent name's net: its share of P less its share of N."""
    net_error_by_tone: float | None


class Gain(NamedTuple):
    """The 95% interval of a change in macro-F1, in points."""

    low: float
    high: float

    @property
    def verdict(self) -> Literal["better", "worse", "unclear"]:
        return "better" if self.low > 0 else "worse" if self.high < 0 else "unclear"

    def __str__(self) -> str:
        verdict = self.verdict.replace("unclear", "too few labels to tell")
        change = f"macro-F1 changes by {self.low:+.1f} to {self.high:+.1f}"
        return f"{verdict} ({change}, with 95% confidence)"


def score(truth: Integers, probabilities: Floats) -> Evaluation:
    predicted = probabilities.argmax(axis=1)
    matrix = confusion(truth, predicted)
    precision, recall, f1 = _per_class(matrix)
    present = matrix.sum(axis=1) > 0
    mean_precision, mean_recall = precision[present].mean(), recall[present].mean()
    shares = np.stack([matrix.sum(axis=1), matrix.sum(axis=0)]) / len(truth)
    by_class = np.vstack([precision, recall, f1, shares]).T
    return Evaluation(
        tweets=len(truth),
        accuracy=_percent(matrix.trace() / len(truth)),
        macro_precision=_percent(mean_precision),
        macro_recall=_percent(mean_recall),
        macro_f1=_percent(macro_f1(matrix)),
        macro_f1_interval=_interval(macro_f1(_resampled([truth, predicted]))),
        tass_f1=_percent(_harmonic_mean(mean_precision, mean_recall)),
        three_class_f1=_percent(macro_f1(confusion(SIGNS[truth] + 1, SIGNS[predicted] + 1))),
        calibration_error=round(calibration_error(truth, probabilities), 4),
        classes={
            label: ClassEvaluation(
                **dict(zip(ClassEvaluation.model_fields, map(_percent, row), strict=True))
            )
            for label, row in zip(POLARITIES, by_class, strict=True)
        },
        confusion=matrix.tolist(),
    )


def score_targets(names: MarkedNames) -> TargetEvaluation:
    texts, tweets, is_found, truth, predicted, tone = names
    places = defaultdict(list)
    for place, text in enumerate(texts):
        places[without_accents(text).casefold().lstrip("@#")].append(place)
    frequent = [at for at in places.values() if len(set(tweets[at])) >= FEWEST_TWEETS_OF_A_NAME]

    def net_error(answers: Integers) -> float | None:
        errors = [abs(np.mean(answers[at] - truth[at])) for at in frequent]
        return round(float(np.mean(errors)), 3) if errors else None

    return TargetEvaluation(
        names=len(texts),
        found=_percent(is_found.mean()),
        macro_f1=_percent(macro_f1(confusion(truth, predicted))),
        macro_f1_interval=_interval(macro_f1(_resampled([truth, predicted], tweets))),
        macro_f1_by_tone=_percent(macro_f1(confusion(truth, tone))),
        frequent_names=len(frequent),
        net_error=net_error(predicted),
        net_error_by_tone=net_error(tone),
    )


def paired_gain(
    truth: Integers, before: Integers, after: Integers, tweets: Integers | None = None
) -> Gain:
    """What `after` gains on `before`, by a bootstrap in which both answer the same tweets."""
    cubes = _resampled([truth, before, after], tweets)
    return Gain(*_interval(macro_f1(cubes.sum(axis=2)) - macro_f1(cubes.sum(axis=3))))


def mean_of_variants(scores: dict[str, Evaluation], measure: str = "macro_f1") -> float:
    named = [each for name, each in scores.items() if name != "all"] or [scores["all"]]
    return round(float(np.mean([getattr(each, measure) for each in named])), 2)


def indices_of(labels: Sequence[str]) -> Integers:
    return np.array([POLARITIES.index(label) for label in labels], np.int64)


def confusion(truth: Integers, predicted: Integers) -> Integers:
    classes = len(POLARITIES)
    return np.bincount(truth * classes + predicted, minlength=classes**2).reshape(classes, classes)


def macro_f1(matrices: Integers) -> Any:
    """The mean of the F1s of the classes that truly occur, for one confusion matrix or a stack."""
    return _per_class(matrices)[2].mean(axis=-1, where=matrices.sum(axis=-1) > 0)


def calibration_error(truth: Integers, probabilities: Floats, bins: int = 10) -> float:
    """The mean gap between confidence and accuracy, over bins of equal width."""
    confidence = probabilities.max(axis=1)
    gaps = confidence - (probabilities.argmax(axis=1) == truth)
    which = np.minimum((confidence * bins).astype(int), bins - 1)
    return float(np.abs(np.bincount(which, gaps)).sum() / len(truth))


def _per_class(matrices: Integers) -> tuple[Floats, Floats, Floats]:
    right = matrices.diagonal(axis1=-2, axis2=-1)
    precision = right / np.maximum(matrices.sum(axis=-2), 1)
    recall = right / np.maximum(matrices.sum(axis=-1), 1)
    return precision, recall, _harmonic_mean(precision, recall)


def _harmonic_mean(first: Any, second: Any) -> Any:
    return 2 * first * second / np.maximum(first + second, 1e-12)


def _resampled(labels: list[Integers], tweets: Integers | None = None) -> Integers:
    """Bootstrap samples of the table that counts each combination of `labels`.

    Whole tweets are drawn, because the names in one tweet tend to be right or wrong together.
    """
    shape = (len(POLARITIES),) * len(labels)
    cells, size = np.ravel_multi_index(labels, shape), len(POLARITIES) ** len(labels)
    if tweets is None:
        kinds, counts = np.eye(size), np.bincount(cells, minlength=size)
    else:
        tables = np.zeros((tweets.max() + 1, size))
        np.add.at(tables, (tweets, cells), 1)
        kinds, counts = np.unique(tables[tables.any(axis=1)], axis=0, return_counts=True)
    drawn = np.random.default_rng(0).multinomial(counts.sum(), counts / counts.sum(), 2000)
    return (drawn @ kinds).astype(np.int64).reshape(-1, *shape)


def _interval(samples: Floats) -> tuple[float, float]:
    low, high = np.percentile(samples, [2.5, 97.5])
    return _percent(low), _percent(high)


def _percent(share: Any) -> float:
    return round(100 * float(share), 2)
