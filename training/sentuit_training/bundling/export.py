"""The small network as the files of a bundle, and back."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from numpy.typing import NDArray

from sentuit.errors import SentuitError
from sentuit.model.bundle import GRAPH, INT8_GRAPH, VOCABULARY, Bundle
from sentuit.model.vocabulary import Vocabulary
from sentuit_training.bundling.graph import (
    TABLE,
    TABLE_SCALES,
    Graph,
    Int8Graph,
    Layers,
    quantized_rows,
    read_weights,
    save,
)
from sentuit_training.bundling.records import Recipe
from sentuit_training.learning.calibration import Calibration
from sentuit_training.learning.network import Architecture, TweetNetwork


@dataclass(frozen=True)
class SmallModel:
    network: TweetNetwork
    vocabulary: Vocabulary
    calibration: Calibration
    adapted_variants: Sequence[str] = ()

    def write(self, folder: Path) -> dict[str, Any]:
        export(self.network, self.calibration, folder)
        self.vocabulary.write(folder / VOCABULARY)
        return {"window": self.network.shape.window, "adapted_variants": self.adapted_variants}

    @property
    def architecture(self) -> Architecture:
        return self.network.shape


def export(network: TweetNetwork, calibration: Calibration, folder: Path) -> None:
    """Writes the float graph and, for a network that was trained for it, the int8 one."""
    shape = network.shape
    weights = {name: _flipped(name, t.cpu().numpy()) for name, t in network.state_dict().items()}
    weights[TABLE], weights[TABLE_SCALES] = quantized_rows(weights[TABLE])
    layers = Layers(shape.encoders, shape.heads, "Relu", shape.activation_limit)
    graphs = {GRAPH: Graph(weights, layers)}
    if shape.activation_limit:
        graphs[INT8_GRAPH] = Int8Graph(weights, layers)
    for graph in graphs.values():
        states = graph.encode(graph.embed())  # (batch, length, width)
        pooled = graph.pool(states, "pooling_query" if shape.pooling == "attention" else None)
        hidden = graph.node("Relu", graph.linear(pooled, "hidden"))  # (batch, width)
        biases = graph.node("Gather", graph.weight("variant_biases"), "variant")
        graph.finish(graph.node("Add", graph.linear(hidden, "output"), biases), calibration)
    save(graphs, folder)


def load_small(bundle: Bundle) -> tuple[TweetNetwork, Vocabulary]:
    shape = Recipe.of(bundle.manifest).architecture
    if not shape:
        raise SentuitError(f"{bundle.folder} is large: tune it with `sentuit train encoder`")
    return load_network(bundle.folder, shape), Vocabulary.read(bundle.folder / VOCABULARY)


def load_network(folder: Path, shape: Architecture) -> TweetNetwork:
    """The network of a bundle's float graph, without its calibration."""
    stored = read_weights(folder / GRAPH)
    stored[TABLE] = stored[TABLE] * stored[TABLE_SCALES]
    network = TweetNetwork(shape, torch.tensor(stored[TABLE]), len(stored["variant_biases"]) - 1)
    network.load_state_dict(
        {name: torch.tensor(_flipped(name, stored[name])) for name in network.state_dict()}
    )
    return network.eval()


def _flipped(name: str, weight: NDArray[Any]) -> NDArray[Any]:
    """torch keeps a linear layer's matrix as (outputs, inputs), and a graph the other way."""
    return weight.T if name.endswith(".weight") and name != TABLE else weight
