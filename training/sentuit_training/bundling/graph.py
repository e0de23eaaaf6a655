"""Builds a Transformer encoder's ONNX graph node by node, in float or in int8 arithmetic.

A traced export would hold neither fused attention nor these int8 products, and could freeze the
length. Weights keep their torch names, so that `tune` can read them back.
"""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper
from onnx.external_data_helper import set_external_data

from sentuit.model.bundle import WEIGHTS
from sentuit.polarity import POLARITIES
from sentuit_training.learning.calibration import Calibration

Weights = Mapping[str, NDArray[Any]]
Quantized = tuple[NDArray[np.int8], NDArray[np.float32]]
TABLE, TABLE_SCALES = "embeddings.weight", "embeddings.scales"
FUSED = "com.microsoft"
"""The domain of ONNX Runtime's own operators."""

_SMALLEST_SHARED_BYTES, _PAGE_BYTES = 2**20, 2**16
_INT8 = 127


@dataclass(frozen=True)
class Layers:
    count: int
    heads: int
    activation: Literal["Relu", "Gelu"]
    activation_limit: float | None = None
    norm_epsilon: float = 1e-5


class Graph:
    """Computes in floats, and takes rows that are padded with -1.

    In the shapes below, B is the batch, L the length and W the width.
    """

    opset = 18

    def __init__(self, source: Weights, layers: Layers, dtype: type = np.float32) -> None:
        """`source` has the weights by name, with each matrix as (inputs, outputs)."""
        self.source, self.layers, self.dtype = source, layers, np.dtype(dtype)
        self.stored: dict[str, NDArray[Any]] = {}
        self.nodes: list[onnx.NodeProto] = []

    def node(self, operator: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        output = output or f"{operator}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], output, **attributes))
        return output

    def outputs(self, count: int, operator: str, *inputs: str, **attributes: Any) -> list[str]:
        """Adds a node that has several outputs."""
        names = [f"{operator}_{len(self.nodes)}_{index}" for index in range(count)]
        self.nodes.append(helper.make_node(operator, inputs, names, **attributes))
        return names

    def cast(self, values: str, dtype: Any = None) -> str:
        to = helper.np_dtype_to_tensor_dtype(np.dtype(dtype or self.dtype))
        return self.node("Cast", values, to=to)

    def constant(self, values: Any, dtype: Any = None) -> str:
        name = f"constant_{len(self.stored)}"
        self.stored[name] = np.array(values, dtype or self.dtype)
        return name

    def axis(self, number: int) -> str:
        return self.constant([number], np.int64)

    def weight(self, name: str) -> str:
        self.stored[name] = self.source[name]
        return name if self.source[name].dtype == self.dtype else self.cast(name)

    def clamp(self, values: str, lowest: float, highest: float) -> str:
        return self.node("Clip", values, self.constant(lowest), self.constant(highest))

    def linear(self, values: str, layer: str) -> str:
        product = self.node("MatMul", values, self.weight(f"{layer}.weight"))
        return self.node("Add", product, self.weight(f"{layer}.bias"))

    def norm(self, values: str, layer: str) -> str:
        scale, bias = self.weight(f"{layer}.weight"), self.weight(f"{layer}.bias")
        return self.node(
            "LayerNormalization", values, scale, bias, epsilon=self.layers.norm_epsilon
        )

    def embed(self) -> str:
        """Each token's row of an int8 table, plus its position's: (B, L, W)."""
        self.stored |= {name: self.source[name] for name in (TABLE, TABLE_SCALES)}
        # Padding, as index -1, reads the table's last row. No real token attends to it.
        rows, scales = (self.cast(self.node("Gather", t, "ids")) for t in (TABLE, TABLE_SCALES))
        length = self.node("Shape", "ids", start=1)
        positions = self.node("Slice", self.weight("positions"), self.axis(0), length)
        return self.node("Add", self.node("Mul", rows, scales), positions)

    def encode(self, states: str) -> str:
        """(B, L, W) through every encoder."""
        lengths = self._lengths()
        for name in (f"encoders.{index}" for index in range(self.layers.count)):
            projected = self._encoder_linear(states, f"{name}.query_key_value")
            query_key_value = self.outputs(3, "Split", projected, axis=2, num_outputs=3)
            attended = self._attend(query_key_value, lengths)
            merged = self._encoder_linear(attended, f"{name}.merge")
            states = self.norm(self.node("Add", merged, states), f"{name}.attention_norm")
            expanded = self._encoder_linear(states, f"{name}.expand")
            contracted = self._encoder_linear(expanded, f"{name}.contract", activate=True)
            states = self.norm(self.node("Add", contracted, states), f"{name}.output_norm")
        return states

    def pool(self, states: str, query: str | None = None) -> str:
        """(B, L, W) to (B, W): the tokens' mean, or with a `query` their weighted mean."""
        # Multiplying by zeros makes every token equally relevant.
        width = self.source["positions"].shape[1]
        vector = self.weight(query) if query else self.constant(np.zeros((width, 1)))
        relevance = self.node("Flatten", self.node("MatMul", states, vector))  # (B, L)
        shares = self.node("Softmax", self._without_padding(relevance))
        rows = self.node("Unsqueeze", shares, self.axis(1))  # (B, 1, L)
        return self.node("Flatten", self.node("MatMul", rows, states))

    def finish(self, logits: str, calibration: Calibration) -> None:
        """(B, classes) logits to the graph's output, calibrated probabilities."""
        biases = self.constant(calibration.biases, np.float32)
        biased = self.node("Add", self.cast(logits, np.float32), biases)
        temperature = self.constant(calibration.temperature, np.float32)
        self.node("Softmax", self.node("Div", biased, temperature), output="scores")

    def _attend(self, parts: list[str], lengths: str) -> str:
        heads = self.layers.heads
        return self.node("MultiHeadAttention", *parts, "", lengths, num_heads=heads, domain=FUSED)

    def _encoder_linear(self, values: str, layer: str, activate: bool = False) -> str:
        values = self._activated(values) if activate else values
        limit = self.layers.activation_limit
        return self.linear(self.clamp(values, -limit, limit) if limit else values, layer)

    def _activated(self, values: str) -> str:
        domain = FUSED if self.layers.activation == "Gelu" else None
        return self.node(self.layers.activation, values, domain=domain)

    def _present(self) -> str:
        return self.node("GreaterOrEqual", "ids", self.constant(0, np.int64))

    def _lengths(self) -> str:
        return self.node(
            "ReduceSum", self.cast(self._present(), np.int32), self.axis(1), keepdims=0
        )

    def _without_padding(self, relevance: str) -> str:
        return self.node("Where", self._present(), relevance, self.constant(-1e4))


class Int8Graph(Graph):
    """Multiplies in int8, with scales that never depend on the batch. Takes no padding.

    Rounding would magnify the tiny float differences that padding causes, so the worker runs only
    rows of one length together.
    """

    opset = 23

    def _attend(self, parts: list[str], lengths: str) -> str:
        """On a CPU, the standard operator is a quarter faster than ONNX Runtime's own."""
        heads = self.layers.heads
        return self.node("Attention", *parts, q_num_heads=heads, kv_num_heads=heads)

    def _encoder_linear(self, values: str, layer: str, activate: bool = False) -> str:
        matrix, bias = self.source[f"{layer}.weight"], self.weight(f"{layer}.bias")
        if limit := self.layers.activation_limit:
            # The network was trained with this range. Quantizing clamps to it, and is the ReLU too.
            scale, zero = (limit / 255, 0) if activate else (limit / 127, 128)
            return self._product(values, scale, zero, matrix, bias)
        # A pretrained encoder has a few huge columns, which are divided down first (SmoothQuant).
        # Then each token gets a scale of its own.
        smoothing = self.source[f"{layer}.smoothing"]
        values = self._activated(values) if activate else values
        values = self.node("Mul", values, self.constant(1 / smoothing))
        largest = self.node("ReduceMax", self.node("Abs", values), self.axis(2))  # (B, L, 1)
        largest = self.node("Max", largest, self.constant(1e-6))
        unit = self.node("Div", values, largest)
        product = self._product(unit, 1 / 127, 128, matrix * smoothing[:, None], "")
        return self.node("Add", self.node("Mul", product, largest), bias)

    def _product(
        self, values: str, scale: float, zero: int, matrix: NDArray[Any], bias: str
    ) -> str:
        step, zero_point = self.constant(scale), self.constant(zero, np.uint8)
        integers, scales = quantized_matrix(matrix)
        return self.node(
            "MatMulIntegerToFloat",
            self.node("QuantizeLinear", values, step, zero_point),
            self.constant(integers, np.int8),
            *(step, self.constant(scales.ravel()), zero_point, "", bias),
            domain=FUSED,
        )

    def _lengths(self) -> str:
        return ""

    def _without_padding(self, relevance: str) -> str:
        return relevance


def quantized_rows(table: NDArray[Any]) -> Quantized:
    """Integers, and a scale for each row, whose product is about the table."""
    return _quantized(table, np.abs(table).max(axis=1, keepdims=True))


def quantized_matrix(matrix: NDArray[Any]) -> Quantized:
    """The same for an (inputs, outputs) matrix, with a scale for each output.

    A processor without VNNI adds the products of two neighbouring inputs in 16 bits. That cannot
    overflow if the sum of their two weights fits int8 too.
    """
    matrix = matrix.astype(np.float32)
    pairs = np.add.reduceat(matrix, np.arange(0, len(matrix), 2))
    return _quantized(matrix, np.abs(np.vstack([matrix, pairs])).max(axis=0, keepdims=True))


def _quantized(values: NDArray[Any], largest: NDArray[Any]) -> Quantized:
    scales = np.asarray(np.maximum(largest, 1e-8) / _INT8, np.float32)
    return (values / scales).round().astype(np.int8), scales


def save(graphs: Mapping[str, Graph], folder: Path) -> None:
    """Writes each graph under its file name. Large tensors go once into a file that all share."""
    offsets: dict[bytes, int] = {}
    with (folder / WEIGHTS).open("wb") as shared:
        for file_name, graph in graphs.items():
            tensors = [numpy_helper.from_array(value, name) for name, value in graph.stored.items()]
            for tensor in tensors:
                if len(content := tensor.raw_data) < _SMALLEST_SHARED_BYTES:
                    continue
                if (digest := hashlib.sha256(content).digest()) not in offsets:
                    # ONNX Runtime maps a tensor into memory if it starts a page.
                    shared.write(bytes(-shared.tell() % _PAGE_BYTES))
                    offsets[digest] = shared.tell()
                    shared.write(content)
                set_external_data(tensor, WEIGHTS, offsets[digest], len(content))
                tensor.ClearField("raw_data")
            (folder / file_name).write_bytes(_model(graph, tensors).SerializeToString())


def read_weights(path: Path) -> dict[str, NDArray[Any]]:
    weights = {}
    # onnx itself refuses an external file that is a hard link, as installers such as uv make it.
    for tensor in onnx.load(path, load_external_data=False).graph.initializer:
        if place := {entry.key: entry.value for entry in tensor.external_data}:
            length, offset = int(place["length"]), int(place["offset"])
            content = np.fromfile(path.with_name(WEIGHTS), np.uint8, length, offset=offset)
            tensor.raw_data = content.tobytes()
            tensor.data_location = TensorProto.DEFAULT
        weights[tensor.name] = numpy_helper.to_array(tensor)
    return weights


def _model(graph: Graph, tensors: list[TensorProto]) -> onnx.ModelProto:
    describe = helper.make_tensor_value_info
    inputs = [
        describe("ids", TensorProto.INT64, ["batch", "length"]),
        describe("variant", TensorProto.INT64, ["batch"]),
    ]
    outputs = [describe("scores", TensorProto.FLOAT, ["batch", len(POLARITIES)])]
    return helper.make_model(
        helper.make_graph(graph.nodes, "sentuit", inputs, outputs, tensors),
        opset_imports=[helper.make_opsetid("", graph.opset), helper.make_opsetid(FUSED, 1)],
        ir_version=9,
    )
