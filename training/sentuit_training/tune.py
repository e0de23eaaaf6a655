"""Fine-tunes a small bundle on a user's labelled tweets, from the bundle's files alone."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import BaseModel
from scipy.special import softmax
from tqdm import tqdm

from sentuit.errors import SentuitError
from sentuit.model.bundle import GRAPH, VOCABULARY, Bundle
from sentuit.model.scoring import Floats, Indices, Scores, score_by_variant
from sentuit.model.vocabulary import Vocabulary
from sentuit.polarity import POLARITIES, Labelled
from sentuit_training.calibration import (
    Calibration,
    best_temperature,
    biases_for_shares,
    share_matching_biases,
)
from sentuit_training.export import load_network
from sentuit_training.fitting import Examples, Schedule, fit, predict, targets_of, truth_of
from sentuit_training.network import Architecture, TweetNetwork
from sentuit_training.packing import SmallModel
from sentuit_training.splits import chosen, folds_of
from sentuit_training.wordpieces import encoded
from sentuit_training.workspace import Workspace

FEWEST_TWEETS, FEWEST_OF_A_VARIANT = 20, 30
_FOLDS, _ENOUGH_HELD_OUT = 4, 5000
_TRUST_A_VARIANT_AT = 100
Mask = NDArray[np.bool_]


class Tuning(BaseModel, frozen=True, extra="forbid"):
    schedule: Schedule = Schedule(epochs=3, batch_size=32, rate=2e-4, embedding_rate_factor=8)
    own_answers: float = 0.2
    """The share of each target that is the bundle's own answer, so that it forgets less."""


@dataclass(frozen=True)
class Tuned:
    model: SmallModel
    held_out: Mask
    scores: dict[str, Scores]


def tune(bundle: Bundle, tweets: Sequence[Labelled], recipe: Tuning, work: Workspace) -> Tuned:
    """Cross-validation gives the scores and the calibration. The result learns from every tweet."""
    check_enough(tweets)
    if bundle.manifest.encoding != "vocabulary":
        raise SentuitError(
            f"{bundle.folder} is a large bundle: make one with `sentuit train encoder`"
        )
    shape = Architecture.model_validate(bundle.manifest.recipe["architecture"])
    vocabulary = Vocabulary.read(bundle.folder / VOCABULARY)
    ids = encoded((tweet.text for tweet in tweets), vocabulary, shape.window)
    truth, folds = truth_of(tweets), folds_of(tweets, _FOLDS, recipe.schedule.seed)
    sizes = Counter(tweet.variant for tweet in tweets if tweet.variant)
    adapted = sorted(
        name for name, size in sizes.items() if FEWEST_OF_A_VARIANT <= size < len(tweets)
    )
    variants = np.array(
        [adapted.index(t.variant) + 1 if t.variant in adapted else 0 for t in tweets]
    )

    def start() -> TweetNetwork:
        network = load_network(bundle.folder / GRAPH, shape)
        network.variant_biases = torch.nn.Parameter(torch.zeros(1 + len(adapted), len(POLARITIES)))
        return network

    own = softmax(predict(start(), ids), axis=1)
    targets = (1 - recipe.own_answers) * targets_of(tweets) + recipe.own_answers * own

    def trained(on: Mask) -> TweetNetwork:
        network, rows = start(), np.flatnonzero(on)
        examples = Examples([ids[row] for row in rows], targets[rows], variants[rows])
        name = (bundle.manifest.model_id, recipe, tweets, rows.tolist())
        fit(network, examples, recipe.schedule, work.path("tune", *name, suffix=".pt"), title=None)
        network.variant_biases.data.zero_()  # set again below, from held-out answers
        return network

    logits, held_out = np.zeros_like(own), np.zeros(len(tweets), bool)
    tested = range(min(int(folds.max()) + 1, -(-_ENOUGH_HELD_OUT * _FOLDS // len(tweets))))
    with tqdm(total=len(tested) + 1, desc="tuning") as bar:
        for fold in tested:
            rows = np.flatnonzero(folds == fold)
            logits[rows] = predict(trained(folds != fold), [ids[row] for row in rows])
            held_out[rows] = True
            bar.update()
        network = trained(np.ones(len(tweets), bool))
        bar.update()

    def calibrated(on: Mask) -> tuple[Calibration, Floats]:
        return _calibrate(logits[on], truth[on], variants[on], len(adapted))

    # No tweet is scored under a calibration that saw it.
    chances, parts = np.zeros_like(own), np.arange(len(tweets)) % 5
    for part in range(5):
        calibration, biases = calibrated(held_out & (parts != part))
        chances[parts == part] = calibration.probabilities(logits + biases[variants])[parts == part]
    names = [tweet.variant for tweet in chosen(tweets, held_out)]
    calibration, biases = calibrated(held_out)
    network.variant_biases.data = torch.tensor(biases, dtype=torch.float32)
    return Tuned(
        SmallModel(network, vocabulary, calibration, adapted),
        held_out,
        score_by_variant(truth[held_out], chances[held_out], names),
    )


def check_enough(tweets: Sequence[Labelled]) -> None:
    distinct, labels = len({tweet.text for tweet in tweets}), {tweet.label for tweet in tweets}
    if distinct < FEWEST_TWEETS or len(labels) < 2:
        raise SentuitError(
            f"training needs at least {FEWEST_TWEETS} different tweets of two classes or more; "
            f"these are {distinct}, of {', '.join(sorted(labels))}"
        )


def _calibrate(
    logits: Floats, truth: Indices, variants: Indices, adapted: int
) -> tuple[Calibration, Floats]:
    """The pooled calibration, and each variant's biases on top of it. Row 0 stays zero."""
    pooled = share_matching_biases(logits, truth)
    extra = np.zeros((1 + adapted, len(POLARITIES)))
    for variant in range(1, adapted + 1):
        if size := int((rows := variants == variant).sum()):
            # A few tweets say little about a variant's shares, so those lean on the pooled ones.
            shares = np.bincount(truth[rows], minlength=len(POLARITIES))
            usual = np.bincount((logits[rows] + pooled).argmax(axis=1), minlength=len(POLARITIES))
            everywhere = np.bincount(truth, minlength=len(POLARITIES)) / len(truth)
            wanted = shares + usual * _TRUST_A_VARIANT_AT / size + everywhere
            extra[variant] = biases_for_shares(logits[rows] + pooled, wanted / wanted.sum())
    temperature = best_temperature(logits + pooled + extra[variants], truth)
    return Calibration(biases=tuple(pooled.round(4)), temperature=temperature), extra
