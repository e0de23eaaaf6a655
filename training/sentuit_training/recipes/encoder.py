"""Fine-tunes a Hugging Face encoder, whole or through low-rank adapters."""

import random
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch

from sentuit.files.labelled import Labelled
from sentuit_training.bundling.large import LargeModel
from sentuit_training.data.corpora import Data
from sentuit_training.data.labels import LabelledTexts, soft_labels
from sentuit_training.data.splits import check_enough, chosen, folds_of, has_enough_tones
from sentuit_training.learning.fitting import Schedule, fit, with_own_answers
from sentuit_training.learning.pretrained import EncoderRecipe, PretrainedEncoder
from sentuit_training.recipes import accurate
from sentuit_training.workspace import Workspace, fingerprint

_TWEETS_TO_SEE = 12_000
SHIPPED = "shipped"
_REHEARSED, _LONGEST_REHEARSED = 5000, 140


class FineTuning(EncoderRecipe, frozen=True):
    adapter: str | None = None
    """An adapter to go on from: a file, or `shipped` for the accurate model's."""
    schedule: Schedule = Schedule(epochs=1, batch_size=32, rate=4e-5, warmup_epochs=0.05)

    @property
    def adapter_files(self) -> list[Path]:
        if self.adapter == SHIPPED:
            return [accurate.SHIPPED_ADAPTER]
        return [Path(self.adapter)] if self.adapter else []

    def key(self) -> list[object]:
        """What the result depends on: the recipe, and the content of the local files it names."""
        files = fingerprint(Path(self.encoder), *self.adapter_files)
        return [self.model_dump(exclude={"adapter"}), files]


ACCURATE = FineTuning(
    encoder=accurate.BASE,
    revision=accurate.REVISION,
    layers=accurate.LAYERS,
    rank=accurate.RANK,
    adapter=SHIPPED,
    schedule=Schedule(epochs=0, batch_size=32, rate=3e-4),
)
"""With no epochs, it is the shipped adapter as it is."""


def load_encoder(recipe: FineTuning) -> PretrainedEncoder:
    torch.manual_seed(recipe.schedule.seed)
    network = PretrainedEncoder(recipe)
    for path in recipe.adapter_files:
        network.load_adapter(path)
    return network.eval()


def fine_tune(recipe: FineTuning, labelled: LabelledTexts, work: Workspace) -> PretrainedEncoder:
    network = load_encoder(recipe)
    if recipe.schedule.epochs:
        examples = with_own_answers(network, network.encode(labelled))
        checkpoint = work.path("encoder", recipe.key(), labelled.key(), suffix=".pt")
        fit(network, examples, recipe.schedule, checkpoint, title="fine-tuning")
    return network


def schedule_for(
    tweets: int, is_low_rank: bool, epochs: int | None, rate: float | None, seed: int
) -> Schedule:
    """Unless they are given, few tweets get more epochs, and adapters a higher rate."""
    epochs = epochs or min(3 if is_low_rank else 10, max(1, round(_TWEETS_TO_SEE / tweets)))
    rate = rate or (3e-4 if is_low_rank else 4e-5)
    return Schedule(epochs=epochs, batch_size=32, rate=rate, warmup_epochs=0.1 * epochs, seed=seed)


def tune_encoder(
    recipe: FineTuning, tweets: Sequence[Labelled], work: Workspace
) -> tuple[LargeModel, list[Labelled]]:
    """Learns four fifths of a user's tweets. Returns the rest too, which calibrate it."""
    check_enough(tweets, or_targets=bool(recipe.adapter))
    is_held_out = folds_of(tweets, 5, recipe.schedule.seed) == 0
    learnt, held_out = chosen(tweets, ~is_held_out), chosen(tweets, is_held_out)
    network, shipped = fine_tune(recipe, soft_labels(learnt), work), accurate.measured()
    model = LargeModel(network, shipped.calibration)
    if has_enough_tones(tweets):
        model = LargeModel.calibrated(network, held_out, shares_of=tweets)
    targets = shipped.target_calibration if network.lexicon else None
    return replace(model, target_calibration=targets), held_out


def teacher_examples(data: Data, recipe: FineTuning) -> LabelledTexts:
    """What a teacher learns from: the model-written hard cases, among real tweets."""
    written = data.labelled_texts("written")
    if not recipe.adapter:
        return LabelledTexts.joined([written, *map(data.labelled_texts, ("train", "train-2"))])
    # An adapter has learnt real tweets already. Rehearsing its own answers keeps it from drifting.
    own = data.teacher_labelled()
    short = [row for row, text in enumerate(own.texts) if len(text) <= _LONGEST_REHEARSED]
    rows = random.Random(recipe.schedule.seed).sample(short, min(len(short), _REHEARSED))
    return LabelledTexts.joined([written, written, own.rows(rows)])
