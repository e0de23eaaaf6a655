"""Class biases that make predicted shares true, and a temperature that makes confidence true."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax

from sentuit.model.windows import Floats, Integers
from sentuit_training.learning.shapes import Calibration

_SHARPNESS = 8
_NEU_AS_NONE = np.array([0, 1, 1, 2, 3])
_NEVER = -30.0
_TRUST_A_VARIANT_AT = 100


def probabilities(logits: Floats, calibration: Calibration) -> Floats:
    return np.asarray(softmax((logits + calibration.biases) / calibration.temperature, axis=1))


def calibrate(logits: Floats, truth: Integers, shares_of: Integers | None = None) -> Calibration:
    biases = share_matching_biases(logits, truth if shares_of is None else shares_of)
    return Calibration(
        biases=tuple(biases.round(4)), temperature=best_temperature(logits + biases, truth)
    )


def calibrate_targets(logits: Floats, wanted: Floats) -> Calibration:
    """On the spans that have a label. NEU is too rare for a bias of its own, and gets NONE's."""
    is_marked = wanted.any(axis=1)
    logits, truth = logits[is_marked], _NEU_AS_NONE[wanted[is_marked].argmax(axis=1)]
    merged = np.logaddexp.reduceat(logits, [0, 1, 3, 4], axis=1)
    found = calibrate(merged, truth)
    return found.model_copy(update={"biases": tuple(found.biases[at] for at in _NEU_AS_NONE)})


def calibrate_by_variant(
    logits: Floats, truth: Integers, variants: Integers, adapted: int
) -> tuple[Calibration, Floats]:
    """The pooled calibration, and each variant's biases on top of it. Row 0 stays zero."""
    classes = logits.shape[1]
    pooled = share_matching_biases(logits, truth)
    everywhere = np.bincount(truth, minlength=classes) / len(truth)
    extra = np.zeros((1 + adapted, classes))
    for variant in range(1, adapted + 1):
        if size := int((rows := variants == variant).sum()):
            # A variant with few tweets has uncertain shares, so they are shrunk to the pooled ones.
            usual = np.bincount((logits[rows] + pooled).argmax(axis=1), minlength=classes) / size
            wanted = (
                np.bincount(truth[rows], minlength=classes)
                + _TRUST_A_VARIANT_AT * usual
                + everywhere
            )
            extra[variant] = biases_for_shares(logits[rows] + pooled, wanted / wanted.sum())
    temperature = best_temperature(logits + pooled + extra[variants], truth)
    return Calibration(biases=tuple(pooled.round(4)), temperature=temperature), extra


def share_matching_biases(logits: Floats, truth: Integers) -> Floats:
    """Under these, each class is the likeliest about as often as it is the true one.

    Counts add up labels, not probabilities. Biases fitted for likelihood would leave NEU, seldom
    the likeliest class, far below its true share.
    """
    return biases_for_shares(logits, np.bincount(truth, minlength=logits.shape[1]) / len(truth))


def biases_for_shares(logits: Floats, wanted: Floats) -> Floats:
    """A class whose share is zero is never predicted."""
    present = wanted > 0
    biases = np.where(present, 0.0, _NEVER)
    for _ in range(300):
        shares = softmax(_SHARPNESS * (logits + biases), axis=1).mean(axis=0)
        step = np.log(wanted[present] / np.maximum(shares[present], 1e-9)) / _SHARPNESS
        biases[present] += step.clip(-0.2, 0.2)
    biases[present] -= biases[present].mean()
    return biases


def best_temperature(logits: Floats, truth: Integers) -> float:
    """The one under which the top probability best predicts whether the label is right."""
    right = logits.argmax(axis=1) == truth

    def loss(temperature: float) -> float:
        confidence = np.exp(log_softmax(logits / temperature, axis=1).max(axis=1))
        return float(-np.log(np.where(right, confidence, 1 - confidence) + 1e-9).mean())

    return round(float(minimize_scalar(loss, bounds=(0.3, 5), method="bounded").x), 4)
