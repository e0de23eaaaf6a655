"""A TweetNetwork to an ONNX graph, and back.

The graph is written node by node: a traced export would hold neither fused attention nor int8
embeddings, and could freeze the length. Weights keep their torch names, so `tune` needs no second
copy of them. All arithmetic is float32, which suits CUDA and keeps a tweet's scores its own.
"""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from sentuit.polarity import POLARITIES
from sentuit_training.learning.calibration import Calibration
from sentuit_training.learning.network import Architecture, TweetNetwork

_FUSED = "com.microsoft"
_TABLE, _SCALES = "embeddings.weight", "embeddings.scales"


class _Graph:
    def __init__(self, weights: dict[str, NDArray[Any]]) -> None:
        self.weights = weights
        self.nodes: list[onnx.NodeProto] = []

    def node(self, operator: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        output = output or f"{operator}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], output, **attributes))
        return output

    def constant(self, *values: int) -> str:
        name = "constant" + "".join(f"_{value}" for value in values)
        self.weights[name] = np.array(values, np.int64)
        return name

    def linear(self, rows: str, layer: str) -> str:
        return self.node("Gemm", rows, f"{layer}.weight", f"{layer}.bias")

    def add_and_norm(self, states: str, hidden: str, layer: str, norm: str) -> str:
        change = self.node("MatMul", hidden, f"{layer}.weight")
        added = self.node("Add", self.node("Add", change, f"{layer}.bias"), states)
        return self.node("LayerNormalization", added, f"{norm}.weight", f"{norm}.bias")


def export(network: TweetNetwork, calibration: Calibration, path: Path) -> None:
    graph = _Graph(_stored_weights(network, calibration))
    present = graph.node("GreaterOrEqual", "ids", graph.constant(0))
    mask = graph.node("Cast", present, to=TensorProto.FLOAT)
    lengths = graph.node("ReduceSum", mask, graph.constant(1))
    whole_lengths = graph.node(
        "Cast", graph.node("Reshape", lengths, graph.constant(-1)), to=TensorProto.INT32
    )

    # Padding, as index -1, reads the table's last row; no real word attends to it.
    rows = graph.node("Cast", graph.node("Gather", _TABLE, "ids"), to=TensorProto.FLOAT)
    words = graph.node("Mul", rows, graph.node("Gather", _SCALES, "ids"))
    length = graph.node("Shape", "ids", start=1)
    states = graph.node("Add", words, graph.node("Slice", "positions", graph.constant(0), length))
    for index in range(network.shape.encoders):
        states = _encoder(graph, f"encoders.{index}", states, whole_lengths, network.shape.heads)

    shares = graph.node("Unsqueeze", graph.node("Div", mask, lengths), graph.constant(1))
    mean = graph.node("Flatten", graph.node("MatMul", shares, states))
    logits = graph.linear(graph.node("Relu", graph.linear(mean, "hidden")), "output")
    logits = graph.node("Add", logits, graph.node("Gather", "variant_biases", "variant"))
    logits = graph.node("Add", logits, "calibration.biases")
    graph.node("Softmax", graph.node("Div", logits, "calibration.temperature"), output="scores")
    _save(graph, path)


def load_network(path: Path, shape: Architecture) -> TweetNetwork:
    """The network of an exported graph, without its calibration."""
    stored = {
        tensor.name: numpy_helper.to_array(tensor) for tensor in onnx.load(path).graph.initializer
    }
    stored[_TABLE] = stored[_TABLE] * stored[_SCALES]
    network = TweetNetwork(shape, torch.tensor(stored[_TABLE]), len(stored["variant_biases"]) - 1)
    network.load_state_dict(
        {name: torch.tensor(_flipped(name, stored[name])) for name in network.state_dict()}
    )
    return network.eval()


def _encoder(graph: _Graph, name: str, states: str, lengths: str, heads: int) -> str:
    projection = (f"{name}.query_key_value.weight", f"{name}.query_key_value.bias")
    attended = graph.node("Attention", states, *projection, lengths, num_heads=heads, domain=_FUSED)
    states = graph.add_and_norm(states, attended, f"{name}.merge", f"{name}.attention_norm")
    expanded = graph.node("MatMul", states, f"{name}.expand.weight")
    hidden = graph.node("Relu", graph.node("Add", expanded, f"{name}.expand.bias"))
    return graph.add_and_norm(states, hidden, f"{name}.contract", f"{name}.output_norm")


def _stored_weights(network: TweetNetwork, calibration: Calibration) -> dict[str, NDArray[Any]]:
    weights = {
        name: _flipped(name, tensor.cpu().numpy()) for name, tensor in network.state_dict().items()
    }
    scales = np.maximum(np.abs(weights[_TABLE]).max(axis=1, keepdims=True), 1e-8) / 127
    return weights | {
        _TABLE: (weights[_TABLE] / scales).round().astype(np.int8),
        _SCALES: scales.astype(np.float32),
        "calibration.biases": np.array(calibration.biases, np.float32),
        "calibration.temperature": np.array([calibration.temperature], np.float32),
    }


def _flipped(name: str, weight: NDArray[Any]) -> NDArray[Any]:
    """torch keeps a linear layer's matrix transposed."""
    return weight.T if name.endswith(".weight") and name != _TABLE else weight


def _save(graph: _Graph, path: Path) -> None:
    describe = helper.make_tensor_value_info
    model = helper.make_model(
        helper.make_graph(
            graph.nodes,
            "sentuit",
            [
                describe("ids", TensorProto.INT64, ["batch", "length"]),
                describe("variant", TensorProto.INT64, ["batch"]),
            ],
            [describe("scores", TensorProto.FLOAT, ["batch", len(POLARITIES)])],
            [numpy_helper.from_array(value, name) for name, value in graph.weights.items()],
        ),
        opset_imports=[helper.make_opsetid("", 18), helper.make_opsetid(_FUSED, 1)],
        ir_version=9,
    )
    onnx.checker.check_model(model)
    onnx.save(model, path)
