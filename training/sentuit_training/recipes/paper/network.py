"""The recipe of González, Hurtado and Pla (2019), and a bundle trained with it."""

from collections.abc import Sequence

import numpy as np
import torch

from sentuit.files.labelled import Labelled
from sentuit.results import POLARITIES
from sentuit_training.bundling.export import SmallModel
from sentuit_training.data.embeddings import Vectors
from sentuit_training.data.examples import small_encoding
from sentuit_training.data.labels import soft_labels, truth_of
from sentuit_training.data.wordpieces import build_vocabulary
from sentuit_training.learning.calibration import calibrate
from sentuit_training.learning.fitting import Schedule, fit, predict
from sentuit_training.learning.network import TweetNetwork
from sentuit_training.learning.shapes import Architecture
from sentuit_training.workspace import Workspace

WINDOW = 50
_WORDS_SHIPPED = 36_000  # keeps a bundle with 300-wide vectors under 20 MB


def architecture(width: int, encoders: int = 1, positions: bool = False) -> Architecture:
    return Architecture(
        width=width,
        encoders=encoders,
        heads=8,
        head_width=64,
        feed_forward=width,
        positions="sine" if positions else "none",
        window=WINDOW,
        word_dropout=0.7,
        frozen_embeddings=True,
    )


def schedule(tweets: Sequence[Labelled], epochs: int, seed: int) -> Schedule:
    """Noam, warming up for five epochs of twenty, with rare classes weighted up."""
    sizes = np.bincount(truth_of(tweets), minlength=len(POLARITIES))
    weights = np.sqrt(sizes.max() / np.maximum(sizes, 1)).round(2)
    return Schedule(
        epochs=epochs,
        batch_size=32,
        rate=5e-4,
        decay="noam",
        warmup_epochs=min(5, epochs / 4),
        class_weights=tuple(weights),
        seed=seed,
    )


def train_paper(
    tweets: Sequence[Labelled],
    calibration_tweets: Sequence[Labelled],
    vectors: Vectors,
    shape: Architecture,
    plan: Schedule,
    work: Workspace,
) -> SmallModel:
    vocabulary, embeddings = build_vocabulary(vectors, _WORDS_SHIPPED, pieces=0)
    torch.manual_seed(plan.seed)
    network = TweetNetwork(shape, torch.from_numpy(embeddings))
    encode = small_encoding(vocabulary, WINDOW)
    checkpoint = work.path("paper", shape, plan, tweets, float(embeddings.sum()), suffix=".pt")
    fit(network, encode(soft_labels(tweets)), plan, checkpoint, title="paper's network")
    logits = predict(network, encode(soft_labels(calibration_tweets)).windows).tones
    return SmallModel(network, vocabulary, calibrate(logits, truth_of(calibration_tweets)))
