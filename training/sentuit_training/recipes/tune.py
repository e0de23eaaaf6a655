"""Fine-tunes a small bundle on a user's labelled tweets, from the bundle's files alone."""

import math
from collections import Counter
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import BaseModel
from tqdm import tqdm

from sentuit.files.labelled import Labelled
from sentuit.labelling.evaluation import Answer, answers_of
from sentuit.model.bundle import Bundle
from sentuit.model.classifier import Classifier, targets_of
from sentuit.model.encoding import STYLES
from sentuit.model.windows import Floats, Integers
from sentuit.results import POLARITIES, Target
from sentuit.settings import ModelSettings
from sentuit_training.bundling.export import SmallModel, load_small
from sentuit_training.data.examples import small_encoding
from sentuit_training.data.labels import soft_labels, truth_of
from sentuit_training.data.splits import check_enough, chosen, folds_of, has_enough_tones
from sentuit_training.learning.calibration import calibrate_by_variant, probabilities
from sentuit_training.learning.fitting import Schedule, fit, predict, with_own_answers
from sentuit_training.learning.network import TweetNetwork, embedding_layer
from sentuit_training.workspace import Workspace

FEWEST_OF_A_VARIANT = 30
_FOLDS, _ENOUGH_HELD_OUT = 4, 5000
Mask = NDArray[np.bool_]


class Tuning(BaseModel, frozen=True, extra="forbid"):
    schedule: Schedule = Schedule(
        epochs=3, batch_size=32, rate=4e-4, embedding_rate_factor=8, target_weight=1
    )
    own_answers: float = 0.2
    """The share of each label that is the bundle's own answer, so that it forgets less."""


@dataclass(frozen=True)
class Tuned:
    """The answers are to tweets that were held out."""

    model: SmallModel
    before: list[Answer]
    after: list[Answer]


def tune(bundle: Bundle, tweets: Sequence[Labelled], recipe: Tuning, work: Workspace) -> Tuned:
    """Cross-validation gives the scores and the calibration. The result learns from every tweet."""
    check_enough(tweets, or_targets=bundle.manifest.has_targets)
    start, learns_tone = load_small(bundle), has_enough_tones(tweets)
    sizes = Counter(tweet.variant for tweet in tweets if tweet.variant and tweet.label)
    common = sorted(
        name for name, size in sizes.items() if FEWEST_OF_A_VARIANT <= size < len(tweets)
    )
    adapted = common if learns_tone else start.adapted_variants
    rows = {name: row for row, name in enumerate(adapted, 1)}
    variants = np.array([rows.get(tweet.variant or "", 0) for tweet in tweets])
    trainer = _Trainer(start, tweets, variants, recipe, work, bundle.manifest.model_id)

    folds = folds_of(tweets, _FOLDS, recipe.schedule.seed)
    tested = min(int(folds.max()) + 1, math.ceil(_ENOUGH_HELD_OUT * _FOLDS / len(tweets)))
    logits = np.zeros((len(tweets), len(POLARITIES)))
    targets: dict[int, list[Target] | None] = {}
    with tqdm(total=tested + 1, desc="tuning") as bar:
        for fold in range(tested):
            logits[folds == fold], found = trainer.answers(
                trainer.trained(folds != fold), folds == fold
            )
            targets.update(zip(np.flatnonzero(folds == fold).tolist(), found, strict=True))
            bar.update()
        network = trainer.with_all_words(trainer.trained(folds >= 0))
        bar.update()

    held_out = folds < tested
    calibration, biases = start.calibration, start.network.variant_biases.data.numpy()
    if learns_tone:
        toned = held_out & np.array([bool(tweet.label) for tweet in tweets])
        answers = logits[toned], truth_of(chosen(tweets, toned)), variants[toned]
        calibration, biases = calibrate_by_variant(*answers, len(adapted))
    scores = probabilities(logits + biases[variants], calibration)
    if learns_tone:
        scores[toned] = _cross_calibrated(*answers, len(adapted))
    network.variant_biases.data = torch.tensor(biases, dtype=torch.float32)
    return Tuned(
        replace(start, network=network, calibration=calibration, adapted_variants=adapted),
        answers_of(Classifier(ModelSettings.load(model=bundle.folder)), chosen(tweets, held_out)),
        [Answer(tweets[row], scores[row], targets[row]) for row in sorted(targets)],
    )


def _cross_calibrated(logits: Floats, truth: Integers, variants: Integers, adapted: int) -> Floats:
    """Each tweet's probabilities, under a calibration that has not seen it."""
    scores, parts = np.zeros_like(logits), np.random.default_rng(0).permutation(len(truth)) % 5
    for part in range(5):
        seen = parts != part
        calibration, biases = calibrate_by_variant(
            logits[seen], truth[seen], variants[seen], adapted
        )
        scores[~seen] = probabilities(logits + biases[variants], calibration)[~seen]
    return scores


class _Trainer:
    """Trains with only the words that the tweets hold: updating the others is slow."""

    def __init__(
        self,
        start: SmallModel,
        tweets: Sequence[Labelled],
        variants: Integers,
        recipe: Tuning,
        work: Workspace,
        model_id: str,
    ) -> None:
        self._model, self._recipe, self._work = start, recipe, work
        self._inputs, self._texts = (model_id, recipe, tweets), [tweet.text for tweet in tweets]
        self._start, shape = deepcopy(start.network), start.architecture
        examples = small_encoding(start.vocabulary, shape.window, start.lexicon)(
            soft_labels(tweets)
        )
        styles = STYLES if start.lexicon else 1
        words, style = np.divmod(examples.windows.ids, styles)
        self._used, places = np.unique(words, return_inverse=True)
        windows = replace(examples.windows, ids=places * styles + style)

        self._all_words = self._start.embeddings.weight.data
        used = self._all_words[self._used]
        self._start.embeddings = embedding_layer(used, shape.frozen_embeddings)
        # These take up the variants' differences in class shares, so that the words need not.
        biases = torch.zeros(1 + int(variants.max()), len(POLARITIES))
        self._start.variant_biases = torch.nn.Parameter(biases)
        examples = replace(examples, windows=windows, variants=variants)
        self._examples = with_own_answers(self._start, examples, recipe.own_answers)

    def trained(self, on: Mask) -> TweetNetwork:
        network, rows = deepcopy(self._start), np.flatnonzero(on)
        checkpoint = self._work.path("tune", self._inputs, rows.tolist(), suffix=".pt")
        fit(network, self._examples.take(rows), self._recipe.schedule, checkpoint, title=None)
        network.variant_biases.data.zero_()  # calibration sets them again, from held-out answers
        return network

    def answers(
        self, network: TweetNetwork, on: Mask
    ) -> tuple[Floats, Sequence[list[Target] | None]]:
        """Those tweets' logits of the tone, and their targets."""
        rows = np.flatnonzero(on)
        examples = self._examples.take(rows)
        tones, spans = predict(network, examples.windows)
        if not self._model.target_calibration:
            return tones, [None] * len(rows)
        names = np.column_stack([examples.windows.spans[:, 0], examples.offsets])
        judged = probabilities(spans, self._model.target_calibration)
        return tones, targets_of([self._texts[row] for row in rows], names, judged)

    def with_all_words(self, network: TweetNetwork) -> TweetNetwork:
        self._all_words[self._used] = network.cpu().embeddings.weight.data
        network.embeddings = embedding_layer(self._all_words, network.shape.frozen_embeddings)
        return network
