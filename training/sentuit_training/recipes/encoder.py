"""A Hugging Face encoder as a bundle that the worker serves without torch."""

import logging
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from pydantic import BaseModel
from torch import Tensor, nn

from sentuit.model.bundle import GRAPH, PRETRAINED_TOKENIZER
from sentuit.model.runtime import PADDING
from sentuit.polarity import Labelled
from sentuit_training.learning.calibration import Calibration, calibrate
from sentuit_training.learning.fitting import Examples, Schedule, fit, predict, targets_of, truth_of
from sentuit_training.learning.pretrained import Pretrained, PretrainedEncoder
from sentuit_training.workspace import Workspace

_LARGEST_SINGLE_FILE = 2 * 10**9


class FineTuning(BaseModel, frozen=True, extra="forbid"):
    encoder: str = "FacebookAI/xlm-roberta-base"
    frozen_share: float = 1 / 3
    schedule: Schedule = Schedule(epochs=1, batch_size=32, rate=4e-5, warmup_epochs=0.05)


def checkpoint_of(recipe: FineTuning, tweets: Sequence[Labelled], work: Workspace) -> Path:
    return work.path("encoder", recipe, tweets, suffix=".pt")


def fine_tune(recipe: FineTuning, tweets: Sequence[Labelled], work: Workspace) -> PretrainedEncoder:
    network = PretrainedEncoder(recipe.encoder, recipe.frozen_share)
    examples = Examples.pooled(network.encode([tweet.text for tweet in tweets]), targets_of(tweets))
    fit(
        network, examples, recipe.schedule, checkpoint_of(recipe, tweets, work), title="fine-tuning"
    )
    return network


@dataclass(frozen=True)
class LargeModel:
    network: Pretrained
    calibration: Calibration = field(default_factory=Calibration)

    @classmethod
    def calibrated(
        cls, network: Pretrained, tweets: Sequence[Labelled], shares_of: Sequence[Labelled] = ()
    ) -> "LargeModel":
        """`shares_of`: tweets to take the class shares from, if `tweets` may lack a class."""
        logits = predict(network, network.encode([tweet.text for tweet in tweets]))
        return cls(network, calibrate(logits, truth_of(tweets), truth_of(shares_of or tweets)))

    def write(self, folder: Path) -> dict[str, Any]:
        self.network.tokenizer.backend_tokenizer.save(str(folder / PRETRAINED_TOKENIZER))
        self.export(folder / GRAPH)
        return {
            "encoding": "pretrained",
            "window": self.network.window,
            "recipe": {"calibration": self.calibration},
        }

    def export(self, path: Path) -> None:
        ids = torch.tensor([[5] * 7, [5] * 4 + [PADDING] * 3, [5] * 7])
        batch, length = (
            torch.export.Dim("batch"),
            torch.export.Dim("length", min=2, max=self.network.window),
        )
        size = sum(weight.nbytes for weight in self.network.parameters())
        logging.getLogger("torch.onnx").setLevel(logging.ERROR)
        with warnings.catch_warnings(action="ignore"):
            torch.onnx.export(
                _Served(self.network.cpu(), self.calibration).eval(),
                (ids, torch.zeros(len(ids), dtype=torch.int64)),
                path,
                input_names=["ids", "variant"],
                output_names=["scores"],
                dynamic_shapes=({0: batch, 1: length}, {0: batch}),
                opset_version=18,
                external_data=size > _LARGEST_SINGLE_FILE,
                verbose=False,
            )


class _Served(nn.Module):
    def __init__(self, network: Pretrained, calibration: Calibration) -> None:
        super().__init__()
        self.network, self.temperature = network, calibration.temperature
        self.biases = nn.Buffer(torch.tensor(calibration.biases, dtype=torch.float32))

    def forward(self, ids: Tensor, variant: Tensor) -> Tensor:
        logits: Tensor = self.network(ids, variant)
        return ((logits + self.biases) / self.temperature).softmax(dim=1)
