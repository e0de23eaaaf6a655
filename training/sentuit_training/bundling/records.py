"""What training records in a manifest: how the model was made, and how well it does."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

from pydantic import BaseModel, JsonValue

from sentuit.labelling.evaluation import Answer, evaluate_targets, evaluate_tone
from sentuit.model.bundle import LEXICON, WITH_TARGETS, Manifest
from sentuit.model.scoring import Evaluation, TargetEvaluation
from sentuit.model.vocabulary import Lexicon
from sentuit_training.learning.shapes import Architecture, Calibration


class Recipe(BaseModel):
    data: list[str] = []
    """Paragraphs for the card, on what taught the model and on what terms."""
    limits: list[str] = []
    """The limits that come from that data."""
    options: JsonValue = None
    """The command's own recipe. `--recipe` reads it back."""
    architecture: Architecture | None = None
    """Only a small model has one."""
    calibration: Calibration = Calibration()
    target_calibration: Calibration | None = None

    @classmethod
    def of(cls, manifest: Manifest) -> Self:
        return cls.model_validate(manifest.recipe)


class Results(BaseModel):
    polarity: dict[str, dict[str, Evaluation]] = {}
    """By test set, and then by variant."""
    targets: dict[str, TargetEvaluation] = {}
    """By test set."""
    variants: dict[str, dict[str, float]] = {}
    """The variant detector's percentages, by test set."""

    @classmethod
    def of(cls, manifest: Manifest) -> Self:
        return cls.model_validate(manifest.scores)

    def add(self, name: str, answers: Sequence[Answer]) -> None:
        """The scores of a test set, for whatever it has labels of."""
        if tone := evaluate_tone(answers):
            self.polarity[name] = tone
        if targets := evaluate_targets(answers):
            self.targets[name] = targets


def write_lexicon(lexicon: Lexicon | None, folder: Path) -> dict[str, int]:
    """A model with a lexicon finds targets. Gives the manifest's field that says so."""
    if not lexicon:
        return {}
    lexicon.write(folder / LEXICON)
    return {"tokenizer_version": WITH_TARGETS}
