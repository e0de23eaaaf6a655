"""The teacher labels the tweet corpus, in saved chunks, the most useful tweets first."""

import random
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnxruntime.quantization import quantize_dynamic
from tqdm import tqdm

from sentuit.model.runtime import open_runtime
from sentuit_training.data.corpora import Data
from sentuit_training.learning.fitting import device, predict
from sentuit_training.learning.pretrained import Pretrained
from sentuit_training.recipes.encoder import LargeModel
from sentuit_training.workspace import Workspace, whole_or_absent

Logits = NDArray[np.float32]
CHUNK = 10_000


def unlabelled_texts(data: Data, labelled: set[str]) -> list[str]:
    """Short tweets without links tend to come first: they cost less, and more have a sentiment."""
    chance = random.Random(0)
    texts = dict.fromkeys(tweet.text for tweet in data.tweets if tweet.text not in labelled)
    return sorted(
        texts, key=lambda text: chance.random() * max(len(text), 90) * (3 if "http" in text else 1)
    )


def teacher_logits(
    texts: Sequence[str], teacher: Callable[[], Pretrained], name: str, work: Workspace
) -> Logits:
    """`teacher` is called only if a chunk is missing; `name` identifies its weights."""
    labeller = cache(lambda: _labeller(teacher(), work.path("teacher-int8", name, suffix=".onnx")))
    chunks = [np.empty((0, 4), np.float32)]
    with tqdm(total=len(texts), desc="teacher's labels", unit=" tweets") as bar:
        for start in range(0, len(texts), CHUNK):
            some = texts[start : start + CHUNK]
            path = work.path("logits", name, some, suffix=".npy")
            if not path.exists():
                with whole_or_absent(path) as partial:
                    np.save(partial, labeller()(some))
            chunks.append(np.load(path))
            bar.update(len(some))
    return np.vstack(chunks)


def _labeller(teacher: Pretrained, graph: Path) -> Callable[[Sequence[str]], Logits]:
    if device().type == "cuda":
        return lambda texts: predict(teacher, teacher.encode(texts))
    return int8_labeller(teacher, graph)


def int8_labeller(teacher: Pretrained, graph: Path) -> Callable[[Sequence[str]], Logits]:
    """Dynamic int8 lets a batch sway its rows a little, which training labels can bear."""
    if not graph.exists():
        with TemporaryDirectory(dir=graph.parent) as folder, whole_or_absent(graph) as partial:
            LargeModel(teacher).export(Path(folder, "exact.onnx"))
            exact = onnx.load(Path(folder, "exact.onnx"))
            del exact.graph.value_info[:]  # the quantizer disputes the exporter's shapes
            quantize_dynamic(exact, partial, ["MatMul"], per_channel=True, reduce_range=True)
    runtime = open_runtime(graph, teacher.window, "cpu", torch.get_num_threads())
    return lambda texts: np.log(
        runtime.run(teacher.encode(texts), np.zeros(len(texts), np.int64)) + 1e-9
    )
