"""The models alone, loaded in this process, so that no start-up time is counted."""

import time

import numpy as np

from benchmarks.harness import pinned, show, show_ratio
from sentuit import Labeller
from sentuit.model.runtime import padded


def _rate(label, texts):
    """A function that measures tweets a second. The first tweets have warmed `label` up."""

    def measure():
        began = time.monotonic()
        label(texts)
        return len(texts) / (time.monotonic() - began)

    label(texts[: len(texts) // 8 + 1])
    return measure


def _in_batches(score, size):
    return lambda rows: [score(rows[start : start + size]) for start in range(0, len(rows), size)]


def _accurate_in_pytorch(batch_size=256):
    """Scores rows of ids on CUDA in float16, with fused attention and batches of like lengths."""
    import torch

    from sentuit_training.recipes.accurate import ACCURATE
    from sentuit_training.recipes.encoder import load_encoder

    network = load_encoder(ACCURATE)
    network.merge_adapter()
    network.eval().half().cuda().model.set_attn_implementation("sdpa")

    @torch.inference_mode()
    def score(rows):
        rows = sorted(rows, key=len)
        batches = (padded(rows[n : n + batch_size]) for n in range(0, len(rows), batch_size))
        return torch.cat([network(torch.from_numpy(ids).cuda(), None) for ids in batches]).cpu()

    return score


def accurate(bench):
    """The accurate bundle on one core: its int8 graph against its float32 one."""
    assert bench.accurate, "give --accurate, the folder that `sentuit train accurate` made"
    texts = bench.texts[: bench.sized(128)]
    with pinned(bench.core):
        int8, fp32 = (
            Labeller.load(bench.accurate, device="cpu", threads=1, precision=precision).label
            for precision in ("fast", "float32")
        )
        rates = bench.interleaved(int8=_rate(int8, texts), fp32=_rate(fp32, texts))
    show("int8, tweets a second", rates["int8"], ".1f")
    show("float32", rates["fp32"], ".1f")
    show_ratio("int8 against float32", rates["int8"], rates["fp32"])


def gpu(bench):
    """CUDA: the small model against a CPU core, and the accurate one against PyTorch in fp16."""
    texts = bench.texts[: bench.sized(20_000)]
    cpu, cuda = (Labeller.load(device=device, threads=1).label for device in ("cpu", "cuda"))
    rates = bench.interleaved(cpu=_rate(cpu, texts), cuda=_rate(cuda, texts))
    show("The small model on CUDA, tweets a second", rates["cuda"])
    show_ratio("Against one CPU core", rates["cuda"], rates["cpu"])

    assert bench.accurate, "give --accurate, the folder that `sentuit train accurate` made"
    labeller = Labeller.load(bench.accurate, device="cuda", threads=1)
    network = labeller.classifier.network
    rows = [first_window for first_window, *_ in network.encode(texts, [])]
    rates = bench.interleaved(labelling=_rate(labeller.label, texts))
    show("The accurate bundle on CUDA, tweets a second", rates["labelling"])

    def ours(batch):
        return network.runtime.run(batch, np.zeros(len(batch), np.int64))

    theirs = _accurate_in_pytorch()
    # The more tweets PyTorch can sort by length, the less padding it needs.
    for size in (1000, len(rows)):
        rates = bench.interleaved(
            ours=_rate(_in_batches(ours, size), rows), theirs=_rate(_in_batches(theirs, size), rows)
        )
        show(f"Its encoder alone, given {size:,} tweets at a time", rates["ours"])
        show_ratio("Against the same encoder in PyTorch", rates["ours"], rates["theirs"])
