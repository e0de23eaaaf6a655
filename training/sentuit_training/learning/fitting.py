"""The one training loop: seeded, resumable, and shared by every network."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from time import monotonic
from typing import Any, Literal

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import BaseModel
from torch import Tensor, nn
from tqdm import tqdm

from sentuit.model.runtime import padded
from sentuit.model.scoring import indices_of
from sentuit.polarity import POLARITIES, Labelled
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
    seed: int = 0

    def rate_factor(self, step: int, steps_per_epoch: int) -> float:
        warmup = max(1.0, self.warmup_epochs * steps_per_epoch)
        if step < warmup:
            return (step + 1) / (warmup + 1)
        if self.decay == "noam":
            return math.sqrt(warmup / step)
        return 1 - (step - warmup) / max(1.0, self.epochs * steps_per_epoch - warmup)


@dataclass(frozen=True)
class Examples:
    """Token ids, with a distribution over the classes and a variant index for each row."""

    ids: Sequence[Sequence[int]]
    targets: NDArray[np.float32]
    variants: NDArray[np.int64]

    @classmethod
    def pooled(cls, ids: Sequence[Sequence[int]], targets: NDArray[np.float32]) -> "Examples":
        return cls(ids, targets, np.zeros(len(ids), np.int64))


def truth_of(tweets: Sequence[Labelled]) -> NDArray[np.int64]:
    return indices_of([tweet.label for tweet in tweets])


def targets_of(tweets: Sequence[Labelled]) -> NDArray[np.float32]:
    return np.eye(len(POLARITIES), dtype=np.float32)[truth_of(tweets)]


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
    optimizer = _optimizer(trained, schedule)
    done = _resume(checkpoint, network, optimizer)
    weights = torch.tensor(schedule.class_weights, device=device())
    lengths = np.array([len(row) for row in examples.ids])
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
                logits = _forward(network, examples.ids, examples.variants, rows)
                targets = torch.from_numpy(examples.targets[rows]).to(device())
                loss = nn.functional.cross_entropy(logits, targets, weight=weights)
                torch.autograd.backward(loss)
                nn.utils.clip_grad_norm_(trained.values(), 1.0, foreach=True)
                optimizer.step()
                optimizer.zero_grad()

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
def predict(
    network: nn.Module, ids: Sequence[Sequence[int]], variants: NDArray[np.int64] | None = None
) -> NDArray[np.float32]:
    """Logits for each row, in the rows' order."""
    network.to(device()).eval()
    if variants is None:
        variants = np.zeros(len(ids), np.int64)
    logits = np.empty((len(ids), len(POLARITIES)), np.float32)
    for rows in _chunks(np.argsort([len(row) for row in ids], kind="stable"), 64):
        logits[rows] = _forward(network, ids, variants, rows).cpu().numpy()
    return logits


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


def _forward(
    network: nn.Module,
    ids: Sequence[Sequence[int]],
    variants: NDArray[np.int64],
    rows: NDArray[np.int64],
) -> Tensor:
    with torch.autocast(device().type, torch.bfloat16, enabled=_has_fast_bfloat16()):
        logits: Tensor = network(
            torch.from_numpy(padded([ids[row] for row in rows])).to(device()),
            torch.from_numpy(variants[rows]).to(device()),
        )
    return logits.float()


def _has_fast_bfloat16() -> bool:
    if torch.cuda.is_available():
        return bool(torch.cuda.is_bf16_supported())
    return bool(torch.cpu._is_avx512_bf16_supported())


def _optimizer(trained: dict[str, nn.Parameter], schedule: Schedule) -> torch.optim.AdamW:
    embeddings = [p for name, p in trained.items() if name.startswith("embeddings.")]
    rest = [p for name, p in trained.items() if not name.startswith("embeddings.")]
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
