"""The small network as the files of a bundle, and back."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from sentuit.errors import SentuitError
from sentuit.model.bundle import GRAPH, INT8_GRAPH, LEXICON, VOCABULARY, Bundle
from sentuit.model.vocabulary import Lexicon, Vocabulary
from sentuit_training.bundling.graph import (
    TABLE,
    TABLE_SCALES,
    TARGETS,
    Graph,
    Int8Graph,
    Layers,
    quantized_rows,
    read_weights,
    save,
)
from sentuit_training.bundling.records import Recipe, write_lexicon
from sentuit_training.learning.network import EncoderLayer, TweetNetwork
from sentuit_training.learning.shapes import RAW_TARGETS, Architecture, Calibration
from sentuit_training.learning.target_head import FARTHEST, HIGHEST_BARRIER, DistanceBiases


@dataclass(frozen=True)
class SmallModel:
    network: TweetNetwork
    vocabulary: Vocabulary
    calibration: Calibration
    adapted_variants: Sequence[str] = ()
    lexicon: Lexicon | None = None
    target_calibration: Calibration | None = None

    def write(self, folder: Path) -> dict[str, Any]:
        export(self.network, self.calibration, folder, self.target_calibration or RAW_TARGETS)
        self.vocabulary.write(folder / VOCABULARY)
        fields = {"window": self.network.shape.window, "adapted_variants": self.adapted_variants}
        return fields | write_lexicon(self.lexicon, folder)

    @property
    def architecture(self) -> Architecture:
        return self.network.shape


def export(
    network: TweetNetwork,
    calibration: Calibration,
    folder: Path,
    targets: Calibration = RAW_TARGETS,
) -> None:
    """Writes the float graph and, for a network that was trained for it, the int8 one."""
    shape = network.shape
    weights = {name: _flipped(name, t.cpu().numpy()) for name, t in network.state_dict().items()}
    weights[TABLE], weights[TABLE_SCALES] = quantized_rows(weights[TABLE])
    for index, encoder in enumerate(network.encoders):
        if isinstance(encoder, EncoderLayer) and encoder.distances:
            weights[f"encoders.{index}.biases"] = encoder.biases(shape.window).numpy(force=True)
    layers = Layers(shape.encoders, shape.heads, "Relu", shape.activation_limit)
    graphs = {GRAPH: Graph(weights, layers)}
    graphs[GRAPH].stored |= {name: weights[name] for name in network.state_dict()}  # for `tune`
    if shape.activation_limit:
        graphs[INT8_GRAPH] = Int8Graph(weights, layers)
    for graph in graphs.values():
        states = graph.encode(graph.embed())  # (batch, length, width)
        pooled = graph.pool(states, "pooling_query" if shape.pooling == "attention" else None)
        hidden = graph.node("Relu", graph.linear(pooled, "hidden"))  # (batch, width)
        biases = graph.node("Gather", graph.weight("variant_biases"), "variant")
        graph.finish(graph.node("Add", graph.linear(hidden, "output"), biases), calibration)
        if shape.target_heads:
            graph.finish(_target_head(graph, states, pooled), targets, TARGETS)
    save(graphs, folder)


def _target_head(graph: Graph, states: str, pooled: str) -> str:
    """`TargetHead.forward`, as nodes."""
    node, distances, places = graph.node, graph.distances(), graph.axis(2)
    name = graph.span_shares(distances)  # (N, 1, L)
    signals = node("Transpose", graph.linear(states, "target_head.signals"), perm=[0, 2, 1])
    relevance, barriers = graph.outputs(2, "Split", signals, axis=1, num_outputs=2)
    barriers = node("Mul", node("Sigmoid", barriers), graph.constant(HIGHEST_BARRIER))
    walls = graph.per_span(node("CumSum", barriers, graph.constant(2, np.int64)))  # (N, heads, L)
    between = node("Abs", node("Sub", walls, node("ReduceSum", node("Mul", name, walls), places)))

    window, table = len(graph.source["positions"]), graph.source["target_head.distances.table"]
    # Row d is for distance d. Gather counts a negative one from the end.
    every = np.r_[0:window, -window:0].clip(-FARTHEST, FARTHEST) + FARTHEST
    biases = node("Gather", graph.constant(DistanceBiases.RATE * table[every]), distances)
    present = node("Unsqueeze", graph.present(), graph.axis(1))
    relevance = graph.per_span(graph.without_padding(relevance, present))
    relevance = node(
        "Add", node("Sub", relevance, between), node("Transpose", biases, perm=[0, 2, 1])
    )

    shares = node("Concat", name, node("Softmax", relevance), axis=1)
    read = node("Flatten", node("MatMul", shares, graph.per_span(states)))
    hidden = graph.linear(
        node("Concat", read, graph.per_span(pooled), axis=1), "target_head.hidden"
    )
    return graph.linear(node("Relu", hidden), "target_head.output")


def load_small(bundle: Bundle) -> SmallModel:
    recipe, manifest = Recipe.of(bundle.manifest), bundle.manifest
    if not recipe.architecture:
        raise SentuitError(f"{bundle.folder} is large: tune it with `sentuit train encoder`")
    return SmallModel(
        load_network(bundle.folder, recipe.architecture),
        Vocabulary.read(bundle.folder / VOCABULARY),
        recipe.calibration,
        manifest.adapted_variants,
        Lexicon.read(bundle.folder / LEXICON) if manifest.has_targets else None,
        recipe.target_calibration,
    )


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
