"""What training records in a manifest: how the model was made, and how well it does."""

from typing import Self

from pydantic import BaseModel, JsonValue

from sentuit.model.bundle import Manifest
from sentuit.model.scoring import Evaluation
from sentuit_training.learning.calibration import Calibration
from sentuit_training.learning.network import Architecture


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

    @classmethod
    def of(cls, manifest: Manifest) -> Self:
        return cls.model_validate(manifest.recipe)


class Results(BaseModel):
    polarity: dict[str, dict[str, Evaluation]] = {}
    """By test set, and then by variant."""
    variants: dict[str, dict[str, float]] = {}
    """The variant detector's percentages, by test set."""

    @classmethod
    def of(cls, manifest: Manifest) -> Self:
        return cls.model_validate(manifest.scores)
