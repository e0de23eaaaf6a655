"""The models alone, loaded in this process, so that no start-up time is counted."""

import time

from benchmarks.harness import pinned, show, show_ratio
from sentuit import Labeller
from sentuit.model.runtime import padded
from tests.support.commands import SENTUIT


def _rate(label, texts):
    """A function that measures tweets a second. The first tweets have warmed `label` up."""

    def measure():
        began = time.monotonic()
        label(texts)
        return len(texts) / (time.monotonic() - began)

    label(texts[: len(texts) // 8 + 1])
    return measure


def _in_pytorch(batch_size, device="cpu", half=False, **recipe):
    """An encoder with fused attention, batched by length. Untrained, it is just as fast."""
    import torch

    from sentuit_training.learning.pretrained import EncoderRecipe, PretrainedEncoder

    torch.set_num_threads(1)
    network = PretrainedEncoder(EncoderRecipe(**recipe)).eval()
    network.to(device, torch.float16 if half else torch.float32)
    network.model.set_attn_implementation("sdpa")

    @torch.inference_mode()
    def label(texts):
        rows = sorted(network.encode(texts), key=len)
        batches = (padded(rows[n : n + batch_size]) for n in range(0, len(rows), batch_size))
        return torch.cat([network(torch.from_numpy(ids).to(device), None) for ids in batches]).cpu()

    return label


def accurate(bench):
    """The accurate bundle on one core: its int8 graph against its float32 one."""
    assert bench.accurate, "give --accurate, the folder that `sentuit train accurate` made"
    texts = bench.texts[: bench.sized(64)]
    with pinned(bench.core):
        int8, fp32 = (
            Labeller.load(bench.accurate, device="cpu", threads=1, precision=precision).label
            for precision in (None, "float32")
        )
        rates = bench.interleaved(int8=_rate(int8, texts), fp32=_rate(fp32, texts))
    show("int8, tweets a second", rates["int8"], ".1f")
    show("float32", rates["fp32"], ".1f")
    show_ratio("int8 against float32", rates["int8"], rates["fp32"])


def encoder(bench):
    """`sentuit label` against `xlm-roberta-base` in fp32 PyTorch, an encoder of the usual size."""
    count = bench.sized(30_000)
    with pinned(bench.core):
        label = _in_pytorch(16, encoder="FacebookAI/xlm-roberta-base")
        rates = bench.interleaved(
            ours=lambda: count / bench.run([SENTUIT, "label", bench.file(count)]).seconds,
            theirs=_rate(label, bench.texts[: bench.sized(256)]),
        )
    show("`xlm-roberta-base`, tweets a second", rates["theirs"], ".1f")
    show_ratio("`sentuit label`, start included, against it", rates["ours"], rates["theirs"])


def gpu(bench):
    """CUDA: the small model against a CPU core, and the accurate one against PyTorch in fp16."""
    from sentuit_training.recipes.accurate import ACCURATE

    texts = bench.texts[: bench.sized(20_000)]
    cpu, cuda = (Labeller.load(device=device, threads=1).label for device in ("cpu", "cuda"))
    rates = bench.interleaved(cpu=_rate(cpu, texts), cuda=_rate(cuda, texts))
    show("The small model on CUDA, tweets a second", rates["cuda"])
    show_ratio("Against one CPU core", rates["cuda"], rates["cpu"])

    assert bench.accurate, "give --accurate, the folder that `sentuit train accurate` made"
    shape = ACCURATE.model_dump(include={"encoder", "revision", "layers"})
    rates = bench.interleaved(
        ours=_rate(Labeller.load(bench.accurate, device="cuda", threads=1).label, texts),
        theirs=_rate(_in_pytorch(256, "cuda", half=True, **shape), texts),
    )
    show("The accurate bundle on CUDA, tweets a second", rates["ours"])
    show_ratio("Against its encoder in fp16 PyTorch", rates["ours"], rates["theirs"])
