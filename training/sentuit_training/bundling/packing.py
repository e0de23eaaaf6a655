"""Writes a bundle: the model, its scores as the worker would get them, a manifest and a card."""

import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Protocol

from pydantic_core import to_jsonable_python

from sentuit.errors import SentuitError
from sentuit.model.bundle import GRAPH, MANIFEST, VARIANT_DETECTOR, VOCABULARY, Manifest, checksum
from sentuit.model.classifier import Classifier
from sentuit.model.vocabulary import Vocabulary
from sentuit.polarity import Labelled
from sentuit.settings import ModelSettings
from sentuit_training.bundling.card import write_card
from sentuit_training.bundling.export import export
from sentuit_training.learning.calibration import Calibration
from sentuit_training.learning.network import TweetNetwork


class Model(Protocol):
    def write(self, folder: Path) -> dict[str, Any]:
        """Writes its files, and returns its fields of the manifest."""


@dataclass(frozen=True)
class SmallModel:
    network: TweetNetwork
    vocabulary: Vocabulary
    calibration: Calibration
    adapted_variants: Sequence[str] = ()

    def write(self, folder: Path) -> dict[str, Any]:
        export(self.network, self.calibration, folder / GRAPH)
        self.vocabulary.write(folder / VOCABULARY)
        return {
            "window": self.network.shape.window,
            "adapted_variants": self.adapted_variants,
            "recipe": {"architecture": self.network.shape, "calibration": self.calibration},
        }


@dataclass(frozen=True)
class Destination:
    """Checked when it is made, which is before any training."""

    folder: Path
    overwrite: bool = False

    def __post_init__(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        if any(self.folder.glob("[!.]*")) and not self.overwrite:
            raise SentuitError(
                f"{self.folder} is not empty: choose another --out, or give --overwrite"
            )

    def write(
        self,
        model: Model,
        detector: Path,
        recipe: Mapping[str, Any],
        scores: Mapping[str, Any],
        tests: Mapping[str, Sequence[Labelled]],
    ) -> Manifest:
        """`recipe["data"]` says in words what taught it. The scores on `tests` join `scores`."""
        with TemporaryDirectory(prefix=".partial-", dir=self.folder) as name:
            staged = Path(name)
            fields = model.write(staged)
            shutil.copyfile(detector, staged / VARIANT_DETECTOR)
            fields["recipe"] = {**recipe, **fields["recipe"]}
            fields["checksums"] = {path.name: checksum(path) for path in sorted(staged.iterdir())}
            manifest = Manifest(name=self.folder.resolve().name, **to_jsonable_python(fields))
            (staged / MANIFEST).write_text(manifest.model_dump_json(), encoding="utf-8")

            # Loading it also shows that the worker can serve it.
            classifier = Classifier(ModelSettings.load(model=staged, variants=()))
            measured = {name: classifier.evaluate(tweets) for name, tweets in tests.items()}
            polarity = {**scores.get("polarity", {}), **measured}
            manifest.scores = to_jsonable_python({**scores, "polarity": polarity})
            (staged / MANIFEST).write_text(
                manifest.model_dump_json(indent=1) + "\n", encoding="utf-8"
            )
            write_card(manifest, staged)
            for path in sorted(staged.iterdir(), key=lambda path: path.name == MANIFEST):
                shutil.move(path, self.folder / path.name)
        return manifest
