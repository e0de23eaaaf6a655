"""The graph for a GPU. Its operators for packed rows exist only in ONNX Runtime's CUDA provider."""

import numpy as np

from sentuit_training.bundling.graph import FUSED, Graph, Layers, Weights


class PackedGraph(Graph):
    """Computes in float16. It takes padded rows, but its encoders see only the real tokens.

    In the shapes below, T is the number of real tokens in the whole batch.
    """

    def __init__(self, source: Weights, layers: Layers) -> None:
        super().__init__(source, layers, np.float16)

    def encode(self, states: str) -> str:
        # `states` becomes (T, W). `places` and `starts` say which tokens belong to which row.
        states, places, starts, _ = self.outputs(
            4, "RemovePadding", states, self._lengths(), domain=FUSED
        )
        for name in (f"encoders.{index}" for index in range(self.layers.count)):
            attended = self._attend_packed(states, f"{name}.query_key_value", places, starts)
            states = self._add_and_norm(attended, f"{name}.merge", states, f"{name}.attention_norm")
            expanded = self.node(
                "BiasGelu", *self._unbiased(states, f"{name}.expand"), domain=FUSED
            )
            states = self._add_and_norm(expanded, f"{name}.contract", states, f"{name}.output_norm")
        return self.node("RestorePadding", states, places, domain=FUSED)  # (B, L, W)

    def _unbiased(self, values: str, layer: str) -> tuple[str, str]:
        """A linear layer's product, and its bias, which the next operator adds as it reads."""
        product = self.node("MatMul", values, self.weight(f"{layer}.weight"))
        return product, self.weight(f"{layer}.bias")

    def _attend_packed(self, states: str, layer: str, places: str, starts: str) -> str:
        # The matrix is split once, when the graph is loaded. Its product would be split every run.
        matrices = self.outputs(3, "Split", self.weight(f"{layer}.weight"), axis=1, num_outputs=3)
        query_key_value = [self.node("MatMul", states, matrix) for matrix in matrices]  # (T, W)
        inputs = *query_key_value, self.weight(f"{layer}.bias"), places, starts
        heads = self.layers.heads
        return self.node("PackedMultiHeadAttention", *inputs, num_heads=heads, domain=FUSED)

    def _add_and_norm(self, values: str, layer: str, residual: str, norm: str) -> str:
        product, bias = self._unbiased(values, layer)
        scale, shift = self.weight(f"{norm}.weight"), self.weight(f"{norm}.bias")
        inputs, epsilon = (product, residual, scale, shift, bias), self.layers.norm_epsilon
        return self.node("SkipLayerNormalization", *inputs, epsilon=epsilon, domain=FUSED)
