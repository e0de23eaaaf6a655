import numpy as np
import pytest

from sentuit.files.labelled import Labelled
from sentuit.labelling.evaluation import Answer, evaluate_tone
from sentuit.model.scoring import calibration_error, mean_of_variants, score
from sentuit.results import POLARITIES

TRUTH = np.array([0, 0, 0, 1, 2, 3])
ANSWERS = np.eye(4)[[0, 0, 3, 2, 2, 3]]


def test_scores_worked_out_by_hand():
    scores = score(TRUTH, ANSWERS)
    assert scores.confusion == [[2, 0, 0, 1], [0, 0, 1, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
    assert (scores.accuracy, scores.macro_precision, scores.macro_recall) == (66.67, 50, 66.67)
    assert (scores.macro_f1, scores.tass_f1, scores.three_class_f1) == (53.33, 57.14, 82.22)
    assert (scores.classes["P"].true_share, scores.classes["P"].predicted_share) == (16.67, 33.33)
    assert scores.macro_f1_interval[0] < scores.macro_f1 < scores.macro_f1_interval[1]


def test_variants_are_scored_on_the_classes_that_they_have():
    rows = zip(TRUTH, ["MX", "MX", "ES", None, "ES", "ES"], ANSWERS, strict=True)
    scores = evaluate_tone(
        [
            Answer(Labelled("", POLARITIES[true], variant), said, None)
            for true, variant, said in rows
        ]
    )
    assert list(scores) == ["ES", "MX", "all"]
    assert (scores["MX"].macro_f1, mean_of_variants(scores)) == (100, 77.78)


def test_calibration_error_is_the_gap_between_confidence_and_accuracy():
    chances = np.tile([0.9, 0.1, 0, 0], (4, 1))
    assert calibration_error(np.array([0, 0, 1, 1]), chances) == pytest.approx(0.4)
