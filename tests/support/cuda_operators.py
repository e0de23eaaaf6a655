"""The float16 graph's fused operators in NumPy, after ONNX Runtime's list of contrib operators.

They let the graph be tested without a GPU. `make gpu` runs the same test on the real kernels.
"""

import numpy as np
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun
from scipy.special import erf, softmax


def evaluator(graph):
    return ReferenceEvaluator(str(graph), new_ops=Fused.__subclasses__())


class Fused(OpRun):
    op_domain = "com.microsoft"


class RemovePadding(Fused):
    def _run(self, states, lengths):
        real = np.arange(states.shape[1]) < lengths[:, None]
        places = np.argsort(~real.ravel(), kind="stable").reshape(real.shape)
        return states[real], places, np.r_[0, lengths.cumsum()], lengths.max(keepdims=True)


class RestorePadding(Fused):
    def _run(self, tokens, places):
        states = np.zeros((places.size, tokens.shape[1]), tokens.dtype)
        states[places.ravel()[: len(tokens)]] = tokens
        return (states.reshape(*places.shape, -1),)


class PackedMultiHeadAttention(Fused):
    def _run(self, query, key, value, bias, _places, starts, num_heads):
        tokens = (np.hstack([query, key, value]) + bias).astype(np.float32)
        attended = []
        for row in np.split(tokens, starts[1:-1]):
            queries, keys, values = row.reshape(len(row), 3, num_heads, -1).transpose(1, 2, 0, 3)
            shares = softmax(queries @ keys.swapaxes(1, 2) / np.sqrt(keys.shape[2]), axis=2)
            attended.append(np.hstack(shares @ values))
        return (np.vstack(attended).astype(query.dtype),)


class BiasGelu(Fused):
    def _run(self, values, bias):
        total = (values + bias).astype(np.float32)
        return ((total * (1 + erf(total / np.sqrt(2))) / 2).astype(values.dtype),)


class SkipLayerNormalization(Fused):
    def _run(self, values, skip, scale, shift, bias, epsilon):
        total = values.astype(np.float32) + skip + bias
        deviation = np.sqrt(total.var(axis=1, keepdims=True) + epsilon)
        normal = (total - total.mean(axis=1, keepdims=True)) / deviation
        return ((normal * scale + shift).astype(values.dtype),)
