"""A bundle: the folder that holds a model, and the manifest that vouches for it."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, JsonValue

from sentuit.errors import SentuitError
from sentuit.model.accurate import accurate_folder
from sentuit.results import POLARITIES

FORMAT_VERSION = 1
TOKENIZER_VERSIONS = WITHOUT_TARGETS, WITH_TARGETS = 1, 2
"""The first drops letter case and all mentions but one, so it cannot tell names apart."""
MANIFEST = "manifest.json"
GRAPH = "model.onnx"
INT8_GRAPH, HALF_GRAPH = "model.int8.onnx", "model.fp16.onnx"
"""Optional forms of the graph: a faster one for a CPU, and one for a GPU."""
WEIGHTS = "weights.bin"
VOTER = "voter"
VOCABULARY = "vocabulary.txt"
PRETRAINED_TOKENIZER = "tokenizer.json"
VARIANT_DETECTOR = "variants.npz"
LEXICON = "capitals.txt"
LEARNT = "learnt.txt"
"""The `text_key` of each tweet that tuned the bundle, one a line."""


class Manifest(BaseModel):
    format_version: int = FORMAT_VERSION
    name: str
    labels: tuple[str, ...] = POLARITIES
    tokenizer_version: int = WITHOUT_TARGETS
    encoding: Literal["vocabulary", "pretrained"] = "vocabulary"
    window: int = Field(gt=2, description="The most tokens that the graph reads at once.")
    adapted_variants: tuple[str, ...] = Field(
        default=(),
        description="The graph's variant input: 0 is pooled, 1 the first of these, and so on.",
    )
    vote_weight: float = Field(
        default=0,
        ge=0,
        description="The scores are multiplied by those of `voter/`, to this power.",
    )
    checksums: dict[str, str] = {}
    recipe: dict[str, JsonValue] = Field(default={}, description="Only training reads it.")
    scores: dict[str, JsonValue] = {}

    @property
    def has_targets(self) -> bool:
        return self.tokenizer_version == WITH_TARGETS

    @property
    def model_id(self) -> str:
        digest = hashlib.sha256(json.dumps(self.checksums, sort_keys=True).encode())
        return f"{self.name}-{digest.hexdigest()[:8]}"


@dataclass(frozen=True)
class Bundle:
    folder: Path
    manifest: Manifest

    def graph(self, preferred: str) -> Path:
        """That form of the graph if the bundle has it, and else the float32 one."""
        return self.folder / (preferred if preferred in self.manifest.checksums else GRAPH)

    def learnt(self) -> set[str]:
        is_listed = LEARNT in self.manifest.checksums
        return set((self.folder / LEARNT).read_text("ascii").split() if is_listed else ())


def open_bundle(folder: Path | None = None) -> Bundle:
    """The bundle in `folder`, or the shipped one, once all that it declares has been checked."""
    folder = bundle_folder(folder)
    manifest = _read_manifest(folder)
    if manifest.tokenizer_version not in TOKENIZER_VERSIONS:
        raise SentuitError(
            f"bundle {folder} was trained with tokenizer version {manifest.tokenizer_version}, and "
            f"this sentuit reads up to {WITH_TARGETS}: use the release that wrote it"
        )
    if manifest.labels != POLARITIES:
        raise SentuitError(f"bundle {folder} has the labels {manifest.labels}, not {POLARITIES}")
    words = VOCABULARY if manifest.encoding == "vocabulary" else PRETRAINED_TOKENIZER
    needed = [GRAPH, VARIANT_DETECTOR, words, *([LEXICON] if manifest.has_targets else [])]
    for name in sorted({*needed, *manifest.checksums}):
        if not (folder / name).is_file():
            raise SentuitError(f"bundle {folder} lacks {name}: copy the whole folder again")
        if checksum(folder / name) != manifest.checksums.get(name):
            raise SentuitError(
                f"bundle {folder}: {name} has the wrong checksum: copy the whole folder again"
            )
    return Bundle(folder, manifest)


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def bundle_folder(name: Path | None) -> Path:
    """`default` and `accurate` name those bundles, unless a folder has that name."""
    if name and (name.is_dir() or str(name) not in ("default", "accurate")):
        return name
    if str(name) == "accurate":
        return accurate_folder()
    in_wheel = Path(__file__).with_name("default")
    return in_wheel if in_wheel.is_dir() else Path(__file__).parents[3] / "onnx_models/default"


def _read_manifest(folder: Path) -> Manifest:
    try:
        fields = json.loads((folder / MANIFEST).read_bytes())
        version = fields["format_version"]
        if version != FORMAT_VERSION:
            raise SentuitError(
                f"bundle {folder} has format version {version}, and this sentuit reads "
                f"{FORMAT_VERSION}: use the release that wrote it, or a later one"
            )
        return Manifest.model_validate(fields)
    except OSError as error:
        raise SentuitError(
            f"{folder} is not a bundle ({MANIFEST}: {error.strerror}): name a folder that "
            "`sentuit train` wrote, or unset SENTUIT_MODEL"
        ) from error
    except (ValueError, KeyError, TypeError) as error:
        raise SentuitError(
            f"bundle {folder}: {MANIFEST} is damaged: copy the whole folder again"
        ) from error
