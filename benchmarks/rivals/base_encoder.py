"""The rival of pysentimiento's shape: 12 layers, 768 wide. Untrained, it is just as fast."""

import time

import torch

from sentuit.model.runtime import padded
from sentuit_training.learning.pretrained import PretrainedEncoder
from sentuit_training.recipes.pseudo_labels import int8_labeller

TWEETS = 256


def base_encoder_rates(bench):
    """Two functions that each measure tweets a second: in fp32 PyTorch, and as int8 ONNX."""
    torch.set_num_threads(1)
    network = PretrainedEncoder("FacebookAI/xlm-roberta-base", frozen_share=1).eval()
    quantized = int8_labeller(network, bench.folder / "int8.onnx")
    network.model.set_attn_implementation("sdpa")
    texts = bench.texts[:TWEETS]

    @torch.inference_mode()
    def in_pytorch(texts):
        rows = sorted(network.encode(texts), key=len)
        for start in range(0, len(rows), 16):
            network(torch.from_numpy(padded(rows[start : start + 16])), None)

    def rate(label):
        began = time.monotonic()
        label(texts)
        return TWEETS / (time.monotonic() - began)

    for label in (in_pytorch, quantized):
        label(texts[:16])
    return lambda: rate(in_pytorch), lambda: rate(quantized)
