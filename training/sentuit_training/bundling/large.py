"""A Hugging Face encoder as the files of a bundle that the worker serves without torch."""

import logging
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save as serialize
from torch import Tensor, nn

from sentuit.files.labelled import Labelled
from sentuit.model.bundle import GRAPH, PRETRAINED_TOKENIZER
from sentuit.model.windows import PADDING
from sentuit_training.bundling.bert import Bert
from sentuit_training.bundling.graph import Layers
from sentuit_training.bundling.records import write_lexicon
from sentuit_training.data.labels import soft_labels, truth_of
from sentuit_training.learning.calibration import calibrate
from sentuit_training.learning.fitting import predict
from sentuit_training.learning.pretrained import Pretrained, PretrainedEncoder
from sentuit_training.learning.shapes import RAW_TARGETS, Calibration

ADAPTER = "adapter.safetensors"

_LARGEST_SINGLE_FILE = 2 * 10**9
_BERT_FAMILY = ("bert", "roberta", "xlm-roberta")


@dataclass(frozen=True)
class LargeModel:
    network: Pretrained
    calibration: Calibration = field(default_factory=Calibration)
    target_calibration: Calibration | None = None
    architecture = None

    @classmethod
    def calibrated(
        cls, network: Pretrained, tweets: Sequence[Labelled], shares_of: Sequence[Labelled] = ()
    ) -> "LargeModel":
        """`shares_of`: tweets to take the class shares from, if `tweets` may lack a class."""
        tweets, shares_of = ([t for t in each if t.label] for each in (tweets, shares_of))
        logits = predict(network, network.encode(soft_labels(tweets)).windows).tones
        return cls(network, calibrate(logits, truth_of(tweets), truth_of(shares_of or tweets)))

    def write(self, folder: Path) -> dict[str, Any]:
        network = self.network.cpu().eval()
        network.tokenizer.backend_tokenizer.save(str(folder / PRETRAINED_TOKENIZER))
        if isinstance(network, PretrainedEncoder) and network.recipe.rank:
            adapter = {name: weight.half() for name, weight in network.adapter().items()}
            # safetensors' own `save_file` makes a file that only its owner can read.
            (folder / ADAPTER).write_bytes(serialize(adapter))
            network.merge_adapter()
        if isinstance(network, PretrainedEncoder) and _is_bert(network.model.config):
            targets = (self.target_calibration or RAW_TARGETS) if network.lexicon else None
            _as_bert(network).export(folder, self.calibration, targets, exact=True)
        else:
            _export_traced(network, self.calibration, folder / GRAPH)
        return {"encoding": "pretrained", "window": network.window} | write_lexicon(
            network.lexicon, folder
        )


def _is_bert(config: Any) -> bool:
    return config.model_type in _BERT_FAMILY and config.hidden_act == "gelu"


def _as_bert(network: PretrainedEncoder) -> Bert:
    config, weights = network.model.config, network.state_dict() | network.model.state_dict()
    depth, heads = config.num_hidden_layers, config.num_attention_heads
    first = getattr(network.model.embeddings, "padding_idx", -1) + 1  # RoBERTa's start after it
    return Bert(
        lambda name: weights[name].numpy(),
        Layers(depth, heads, "Gelu", norm_epsilon=config.layer_norm_eps),
        network.tokenizer.backend_tokenizer,
        slice(first, first + network.window),
    )


def _export_traced(network: Pretrained, calibration: Calibration, path: Path) -> None:
    """Any other architecture gets the float32 graph that torch traces."""
    ids = torch.tensor([[5] * 7, [5] * 4 + [PADDING] * 3, [5] * 7])
    batch, length = torch.export.Dim("batch"), torch.export.Dim("length", min=2, max=network.window)
    size = sum(weight.nbytes for weight in network.parameters())
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            _Calibrated(network, calibration).eval(),
            (ids, torch.zeros(len(ids), dtype=torch.int64)),
            path,
            input_names=["ids", "variant"],
            output_names=["scores"],
            dynamic_shapes=({0: batch, 1: length}, {0: batch}),
            opset_version=18,
            external_data=size > _LARGEST_SINGLE_FILE,
            verbose=False,
        )


class _Calibrated(nn.Module):
    def __init__(self, network: Pretrained, calibration: Calibration) -> None:
        super().__init__()
        self.network, self.temperature = network, calibration.temperature
        self.biases = nn.Buffer(torch.tensor(calibration.biases, dtype=torch.float32))

    def forward(self, ids: Tensor, variant: Tensor) -> Tensor:
        logits: Tensor = self.network(ids, variant)
        return ((logits + self.biases) / self.temperature).softmax(dim=1)
