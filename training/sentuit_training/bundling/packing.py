"""Writes a bundle: the model, its scores as the worker would get them, a manifest and a card."""

import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Protocol

from sentuit.errors import SentuitError
from sentuit.files.labelled import Labelled
from sentuit.labelling.evaluation import answers_of, text_key
from sentuit.model.bundle import LEARNT, MANIFEST, VARIANT_DETECTOR, Manifest, checksum
from sentuit.model.classifier import Classifier
from sentuit.settings import ModelSettings
from sentuit_training.bundling.card import write_card
from sentuit_training.bundling.records import Recipe, Results
from sentuit_training.learning.shapes import Architecture, Calibration


class Model(Protocol):
    @property
    def architecture(self) -> Architecture | None: ...

    @property
    def calibration(self) -> Calibration: ...

    @property
    def target_calibration(self) -> Calibration | None: ...

    def write(self, folder: Path) -> dict[str, Any]:
        """Writes its files, and returns its fields of the manifest."""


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
        recipe: Recipe,
        results: Results,
        tests: Mapping[str, Sequence[Labelled]],
        learnt: bytes = b"",
    ) -> Manifest:
        """The bundle's evaluations on `tests` are added to `results`.

        `learnt` is the `learnt_file` of the user's tweets that taught the model.
        """
        own = {
            name: getattr(model, name)
            for name in ("architecture", "calibration", "target_calibration")
        }
        with TemporaryDirectory(prefix=".partial-", dir=self.folder) as name:
            staged = Path(name)
            fields = model.write(staged)
            shutil.copyfile(detector, staged / VARIANT_DETECTOR)
            if learnt:
                (staged / LEARNT).write_bytes(learnt)
            files = sorted(path for path in staged.rglob("*") if path.is_file())
            manifest = Manifest(
                name=self.folder.resolve().name,
                checksums={path.relative_to(staged).as_posix(): checksum(path) for path in files},
                recipe=recipe.model_copy(update=own).model_dump(mode="json"),
                **fields,
            )
            (staged / MANIFEST).write_text(manifest.model_dump_json(), encoding="utf-8")

            # Loading it also shows that the worker can serve it.
            classifier = Classifier(ModelSettings.load(model=staged, variants=()))
            for test, tweets in tests.items():
                results.add(test, answers_of(classifier, tweets))
            manifest.scores = results.model_dump(mode="json")
            (staged / MANIFEST).write_text(
                manifest.model_dump_json(indent=1) + "\n", encoding="utf-8"
            )
            write_card(manifest, staged)
            # The manifest moves last: until then, the folder fails its checksums.
            for path in sorted(staged.iterdir(), key=lambda path: path.name == MANIFEST):
                shutil.rmtree(self.folder / path.name, ignore_errors=True)
                shutil.move(path, self.folder / path.name)
        return manifest


def learnt_file(texts: Iterable[str], earlier: Iterable[str] = ()) -> bytes:
    return "\n".join(sorted({*map(text_key, texts), *earlier})).encode()
