"""The accurate model: the shipped adapter, merged into its base encoder. It needs no torch."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import regex
from huggingface_hub import hf_hub_download, try_to_load_from_cache
from numpy.typing import NDArray
from pydantic import BaseModel
from safetensors import safe_open
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from sentuit.errors import SentuitError
from sentuit.model.bundle import PRETRAINED_TOKENIZER, VOTER
from sentuit.model.vocabulary import Lexicon
from sentuit_training.bundling.bert import Bert
from sentuit_training.bundling.graph import Layers
from sentuit_training.bundling.records import Results, write_lexicon
from sentuit_training.learning.shapes import RAW_TARGETS, WINDOW, Calibration

BASE, REVISION = "FacebookAI/xlm-roberta-large", "c23d21b0620b635a76227c604d44e43a9f0ee389"
LAYERS, RANK = 20, 16
VOTE = 0.35
"""The power to which the default model's scores are raised before they multiply the encoder's."""
SHIPPED_ADAPTER = Path(__file__).with_name("adapter.safetensors")
MEASURED = Path(__file__).with_name("measured.json")

_FILES = "config.json", "tokenizer.json", "model.safetensors"
_OTHER_SCRIPT = regex.compile(r"[\p{L}\p{M}--\p{Latin}--\p{Common}--\p{Inherited}]", regex.V1)


class Measured(BaseModel):
    """What takes the data folder to find out, and so is stored."""

    voter: str = ""
    """The id of the default model that it was measured with."""
    calibration: Calibration = Calibration()
    target_calibration: Calibration = RAW_TARGETS
    results: Results = Results()


def measured() -> Measured:
    return Measured.model_validate_json(MEASURED.read_bytes())


@dataclass(frozen=True)
class AccurateModel:
    lexicon: Lexicon
    calibration: Calibration = field(default_factory=Calibration)
    target_calibration: Calibration = RAW_TARGETS
    voter: Path | None = None
    architecture = None

    def write(self, folder: Path) -> dict[str, Any]:
        with _base_files(folder.parent / ".download") as (config_file, tokenizer_file, weights):
            config, adapter = json.loads(config_file.read_bytes()), load_file(SHIPPED_ADAPTER)
            tokenizer, kept_pieces = _latin_tokenizer(tokenizer_file)
            tokenizer.save(str(folder / PRETRAINED_TOKENIZER), pretty=False)

            def tensor(name: str) -> NDArray[np.float32]:
                if name in adapter:
                    return adapter[name].astype(np.float32)
                # The file is opened for each weight, so that its pages do not pile up in memory.
                with safe_open(weights, "numpy") as file:
                    values: NDArray[np.float32] = file.get_tensor(f"roberta.{name}")
                if (down := name.replace(".weight", ".lora_A.weight")) in adapter:
                    values += tensor(down.replace("lora_A", "lora_B")) @ tensor(down)
                return values[kept_pieces] if "word_embeddings" in name else values

            heads, epsilon = config["num_attention_heads"], config["layer_norm_eps"]
            layers = Layers(LAYERS, heads, "Gelu", norm_epsilon=epsilon)
            first = config["pad_token_id"] + 1  # RoBERTa's positions start after it
            bert = Bert(tensor, layers, tokenizer, slice(first, first + WINDOW))
            bert.export(folder, self.calibration, self.target_calibration, exact=False)
        fields = {"encoding": "pretrained", "window": WINDOW}
        if self.voter:
            shutil.copytree(self.voter, folder / VOTER)
            fields["vote_weight"] = VOTE
        return fields | write_lexicon(self.lexicon, folder)


@contextmanager
def _base_files(downloads: Path) -> Iterator[list[Path]]:
    """From Hugging Face's cache if they are there. A download is deleted once it has been used."""
    try:
        cached = [try_to_load_from_cache(BASE, name, revision=REVISION) for name in _FILES]
        paths = [
            path
            if isinstance(path, str)
            else hf_hub_download(BASE, name, revision=REVISION, cache_dir=downloads)
            for name, path in zip(_FILES, cached, strict=True)
        ]
    except Exception as error:  # the hub's client and its HTTP library share no narrower base
        cause = str(error).partition("\n")[0]
        raise SentuitError(
            f"cannot download {BASE} (2.2 GB) from Hugging Face: check the network and the disk, "
            f"or copy a bundle that `sentuit train accurate` built on another machine ({cause})"
        ) from error
    yield list(map(Path, paths))
    shutil.rmtree(downloads, ignore_errors=True)


def _latin_tokenizer(path: Path) -> tuple[Tokenizer, list[int]]:
    """Without the longer pieces of other scripts, which are most. Also the ids that it kept."""
    fields = json.loads(path.read_bytes())
    pieces = fields["model"]["vocab"]
    kept = [
        row
        for row, (piece, _) in enumerate(pieces)
        if len(piece) == 1 or not _OTHER_SCRIPT.search(piece)
    ]
    fields["model"]["vocab"] = [pieces[row] for row in kept]
    for token in fields["added_tokens"]:
        token["id"] = kept.index(token["id"])
    return Tokenizer.from_str(json.dumps(fields)), kept
