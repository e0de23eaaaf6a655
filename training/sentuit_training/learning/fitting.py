"""The one training loop: seeded, resumable, and shared by every network."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from time import monotonic
from typing import Any, Literal, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import BaseModel
from scipy.special import softmax
from torch import Tensor, nn
from torch.nn.functional import cross_entropy
from tqdm import tqdm

from sentuit.model.windows import Integers, Windows
from sentuit.results import POLARITIES
from sentuit_training.data.examples import Examples
from sentuit_training.data.labels import NAME_CLASSES
from sentuit_training.workspace import atomic_write

CHECKPOINT_SECONDS = 240


class Schedule(BaseModel, frozen=True, extra="forbid"):
    """How a network is fitted."""

    epochs: int
    batch_size: int
    rate: float
    decay: Literal["linear", "noam"] = "linear"
    warmup_epochs: float = 0.1
    embedding_rate_factor: float = 1.0
    weight_decay: float = 0.0
    class_weights: tuple[float, float, float, float] = (1.0, 1.0, 1.0, 1.0)
    target_weight: float = 0.5
    """The weight of a name in the loss, where a tweet's tone has 1."""
    seed: int = 0

    def rate_factor(self, step: int, steps_per_epoch: int) -> float:
        warmup = max(1.0, self.warmup_epochs * steps_per_epoch)
        if step < warmup:
            return (step + 1) / (warmup + 1)
        if self.decay == "noam":
            return math.sqrt(warmup / step)
        return 1 - (step - warmup) / max(1.0, self.epochs * steps_per_epoch - warmup)


class Logits(NamedTuple):
    tones: NDArray[np.float32]
    spans: NDArray[np.float32]


def fit(
    network: nn.Module,
    examples: Examples,
    schedule: Schedule,
    checkpoint: Path | None = None,
    after_epoch: Callable[[int], None] | None = None,
    title: str | None = "fitting",
) -> None:
    """Train in place, going on from `checkpoint` if it exists. No title, no progress bar."""
    torch.manual_seed(schedule.seed)
    network.to(device())
    trained = {name: p for name, p in network.named_parameters() if p.requires_grad}
    for parameter in trained.values():
        # Made once: a new gradient for all the embeddings would take a third of each step.
        parameter.grad = torch.zeros_like(parameter)
    optimizer = _optimizer(trained, schedule)
    done = _resume(checkpoint, network, optimizer)
    weights = torch.tensor(schedule.class_weights, device=device())
    lengths = examples.windows.lengths
    per_epoch = math.ceil(len(lengths) / schedule.batch_size)
    total = per_epoch * schedule.epochs
    saved_at, mean_loss = monotonic(), math.log(len(weights))

    with tqdm(total=total, initial=done, desc=title, disable=not title, mininterval=5) as bar:
        for epoch in range(done // per_epoch, schedule.epochs):
            network.train()
            batches = shuffled_batches(lengths, schedule.batch_size, (schedule.seed, epoch))
            for rows in batches[done % per_epoch :]:
                for group in optimizer.param_groups:
                    group["lr"] = group["peak"] * schedule.rate_factor(done, per_epoch)
                batch = examples.take(rows)
                tones, spans = _forward(network, batch.windows, batch.variants)
                wanted = [
                    torch.from_numpy(each).to(device()) for each in (batch.tones, batch.judged)
                ]
                loss = cross_entropy(tones, wanted[0], weight=weights)
                if len(spans):
                    loss += (
                        schedule.target_weight
                        * cross_entropy(spans, wanted[1], reduction="sum")
                        / len(rows)
                    )
                torch.autograd.backward(loss)
                nn.utils.clip_grad_norm_(trained.values(), 1.0, foreach=True)
                optimizer.step()
                optimizer.zero_grad(set_to_none=False)

                done += 1
                mean_loss += 0.02 * (loss.item() - mean_loss)
                bar.set_postfix(loss=f"{mean_loss:.3f}", refresh=False)
                bar.update()
                if checkpoint and (done == total or monotonic() - saved_at > CHECKPOINT_SECONDS):
                    _save(checkpoint, trained, optimizer, done)
                    saved_at = monotonic()
            if after_epoch:
                after_epoch(epoch)
    network.eval()


@torch.inference_mode()
def predict(network: nn.Module, windows: Windows) -> Logits:
    """For each row and each span, in their order, with no variant's biases."""
    network.to(device()).eval()
    tones = np.empty((len(windows), len(POLARITIES)), np.float32)
    spans = np.empty((len(windows.spans), len(NAME_CLASSES)), np.float32)
    for rows in _chunks(np.argsort(windows.lengths, kind="stable"), 64):
        batch, which = windows.take(rows)
        logits = _forward(network, batch, np.zeros(len(rows), np.int64))
        tones[rows], spans[which] = (each.cpu().numpy() for each in logits)
    return Logits(tones, spans)


def with_own_answers(network: nn.Module, examples: Examples, share: float = 0) -> Examples:
    """The network's own answers fill that share of each label, and all of a missing one.

    So it forgets less, and learning one head's labels does not spoil the other's answers.
    """
    if not share and examples.tones.any(axis=1).all() and examples.judged.any(axis=1).all():
        return examples
    tones, judged = (
        (1 - share) * given
        + (1 - (1 - share) * given.sum(axis=1, keepdims=True)) * softmax(own, axis=1)
        for given, own in zip(
            (examples.tones, examples.judged), predict(network, examples.windows), strict=True
        )
    )
    return replace(examples, tones=tones, judged=judged)


def device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def shuffled_batches(
    lengths: NDArray[np.int64], size: int, seed: tuple[int, int]
) -> list[NDArray[np.int64]]:
    """Batches of like length, so that little time goes to padding, in a seeded order."""
    generator = np.random.default_rng(seed)
    order = np.argsort(lengths * generator.uniform(0.95, 1.05, len(lengths)))
    batches = list(_chunks(order, size))
    return [batches[index] for index in generator.permutation(len(batches))]


def _chunks(order: NDArray[np.int64], size: int) -> Iterator[NDArray[np.int64]]:
    return (order[start : start + size] for start in range(0, len(order), size))


def _forward(network: nn.Module, windows: Windows, variants: Integers) -> tuple[Tensor, Tensor]:
    """The logits of the tones and of the spans. A network is given spans only if there are any."""
    arrays = windows.padded(), variants, windows.spans
    ids, variant, spans = (torch.from_numpy(each).to(device()) for each in arrays)
    with torch.autocast(device().type, torch.bfloat16, enabled=_has_fast_bfloat16()):
        if len(spans):
            tones, judged = network(ids, variant, spans)
        else:
            tones, judged = network(ids, variant), torch.empty(0, len(NAME_CLASSES))
    return tones.float(), judged.float()


def _has_fast_bfloat16() -> bool:
    if torch.cuda.is_available():
        return bool(torch.cuda.is_bf16_supported())
    return bool(torch.cpu._is_avx512_bf16_supported())


def _optimizer(trained: dict[str, nn.Parameter], schedule: Schedule) -> torch.optim.AdamW:
    embeddings = [p for name, p in trained.items() if name == "embeddings.weight"]
    rest = [p for name, p in trained.items() if name != "embeddings.weight"]
    groups: list[dict[str, Any]] = [
        {"params": rest, "peak": schedule.rate, "weight_decay": schedule.weight_decay},
        {"params": embeddings, "peak": schedule.rate * schedule.embedding_rate_factor},
    ]
    return torch.optim.AdamW(groups, weight_decay=0, fused=True)


def _save(
    path: Path, trained: dict[str, nn.Parameter], optimizer: torch.optim.AdamW, done: int
) -> None:
    state = {
        "weights": trained,
        "optimizer": optimizer.state_dict(),
        "done": done,
        "random": torch.get_rng_state(),
        "cuda_random": torch.cuda.get_rng_state_all()[:1],  # empty without a GPU
    }
    with atomic_write(path) as partial:
        torch.save(state, partial)


def _resume(path: Path | None, network: nn.Module, optimizer: torch.optim.AdamW) -> int:
    if path is None or not path.exists():
        return 0
    state = torch.load(path, map_location="cpu", weights_only=True)
    network.load_state_dict(state["weights"], strict=False)
    optimizer.load_state_dict(state["optimizer"])
    torch.set_rng_state(state["random"])
    torch.cuda.set_rng_state_all(state.get("cuda_random", []))
    return int(state["done"])
