"""A Hugging Face encoder as the files of a bundle that the worker serves without torch."""

import logging
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.torch import save as serialize
from torch import Tensor, nn

from sentuit.model.bundle import GRAPH, HALF_GRAPH, INT8_GRAPH, PRETRAINED_TOKENIZER
from sentuit.model.runtime import PADDING
from sentuit.polarity import Labelled
from sentuit_training.bundling.graph import (
    TABLE,
    TABLE_SCALES,
    Graph,
    Int8Graph,
    Layers,
    quantized_rows,
    save,
)
from sentuit_training.bundling.packed import PackedGraph
from sentuit_training.learning.calibration import Calibration, calibrate
from sentuit_training.learning.fitting import predict, truth_of
from sentuit_training.learning.pretrained import POOLED_LIMIT, Pretrained, PretrainedEncoder

ADAPTER = "adapter.safetensors"

_LARGEST_SINGLE_FILE = 2 * 10**9
_BERT_FAMILY = ("bert", "roberta", "xlm-roberta")
# Our name for each part of a layer, and the BERT modules that it is made of.
_LINEARS = {
    "query_key_value": [f"attention.self.{part}" for part in ("query", "key", "value")],
    "merge": ["attention.output.dense"],
    "expand": ["intermediate.dense"],
    "contract": ["output.dense"],
}
_NORMS = {"attention_norm": "attention.output.LayerNorm", "output_norm": "output.LayerNorm"}
# An encoder's huge columns are the same for any text, so a few sentences are enough to find them.
_SAMPLE = (
    "@ llevo tres días esperando el pedido y nadie me contesta, qué servicio tan malo 😡",
    "Hoy por fin terminé la carrera!! Gracias a todos los que me acompañaron ❤️ #feliz",
    "El gobierno presentará mañana el presupuesto de 2027 en el Congreso http",
    "jajaja no puedo creer lo que pasó anoche en el partido, un desastre total",
    "La película es larga y algo lenta, pero la música me pareció preciosa.",
    "¿Alguien sabe a qué hora abre el mercado los domingos?",
    "@ NO VUELVO A VOTAR por esta gente... puras mentiras, siempre lo mismo",
    "buenos días, les deseo una linda semana :)",
)


@dataclass(frozen=True)
class LargeModel:
    network: Pretrained
    calibration: Calibration = field(default_factory=Calibration)
    architecture = None

    @classmethod
    def calibrated(
        cls, network: Pretrained, tweets: Sequence[Labelled], shares_of: Sequence[Labelled] = ()
    ) -> "LargeModel":
        """`shares_of`: tweets to take the class shares from, if `tweets` may lack a class."""
        logits = predict(network, network.encode([tweet.text for tweet in tweets]))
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
            _export_bert(network, self.calibration, folder)
        else:
            _export_traced(network, self.calibration, folder / GRAPH)
        return {"encoding": "pretrained", "window": network.window}


def _is_bert(config: Any) -> bool:
    return config.model_type in _BERT_FAMILY and config.hidden_act == "gelu"


def _export_bert(network: PretrainedEncoder, calibration: Calibration, folder: Path) -> None:
    """Three graphs on one file of weights: float32, int8 for a CPU and float16 for a GPU."""
    config, weights = network.model.config, _bert_weights(network)
    depth, heads = config.num_hidden_layers, config.num_attention_heads
    layers = Layers(depth, heads, "Gelu", norm_epsilon=config.layer_norm_eps)
    graphs = {
        GRAPH: Graph(weights, layers),
        INT8_GRAPH: Int8Graph(weights, layers),
        HALF_GRAPH: PackedGraph(weights, layers),
    }
    for graph in graphs.values():
        embedded = graph.norm(graph.embed(), "embeddings.norm")  # (batch, length, width)
        states = graph.encode(embedded)
        pooled = graph.clamp(graph.pool(states), -POOLED_LIMIT, POOLED_LIMIT)  # (batch, width)
        graph.finish(graph.linear(pooled, "head"), calibration)
    save(graphs, folder)


@torch.inference_mode()
def _bert_weights(network: PretrainedEncoder) -> dict[str, NDArray[Any]]:
    """The weights under this project's names, with the matrices in float16."""
    embeddings, smoothing = network.model.embeddings, _smoothing(network)
    first = getattr(embeddings, "padding_idx", -1) + 1  # RoBERTa's positions start after it
    positions = embeddings.position_embeddings.weight[first : first + network.window]
    weights = {"positions": (positions + embeddings.token_type_embeddings.weight[0]).numpy()}
    table = embeddings.word_embeddings.weight.numpy()
    weights[TABLE], weights[TABLE_SCALES] = quantized_rows(table)

    def add(name: str, *modules: Any) -> None:
        weight = torch.cat([module.weight for module in modules])
        weights[f"{name}.weight"] = (weight.T.half() if weight.ndim == 2 else weight).numpy()
        weights[f"{name}.bias"] = torch.cat([module.bias for module in modules]).numpy()

    add("embeddings.norm", embeddings.LayerNorm)
    add("head", network.head)
    for index, layer in enumerate(network.model.encoder.layer):
        for name, paths in _LINEARS.items():
            add(f"encoders.{index}.{name}", *map(layer.get_submodule, paths))
            weights[f"encoders.{index}.{name}.smoothing"] = smoothing[layer.get_submodule(paths[0])]
        for name, path in _NORMS.items():
            add(f"encoders.{index}.{name}", layer.get_submodule(path))
    return weights


def _smoothing(network: PretrainedEncoder) -> dict[nn.Module, NDArray[np.float32]]:
    """For each linear layer, what to divide its input's columns by so that they fit int8."""
    squares: dict[nn.Module, Tensor] = {}

    def record(module: nn.Module, inputs: tuple[Tensor]) -> None:
        if isinstance(module, nn.Linear):
            squares[module] = inputs[0].flatten(0, -2).square().sum(0) + squares.get(module, 1e-9)

    with nn.modules.module.register_module_forward_pre_hook(record):
        for ids in network.encode(_SAMPLE):
            network.outputs(torch.tensor([ids]))
    return {
        module: ((total / total.median()).sqrt().clamp(min=1) ** 0.6).numpy()
        for module, total in squares.items()
    }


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
