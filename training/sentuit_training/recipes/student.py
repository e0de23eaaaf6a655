"""The shipped model: a small encoder distilled from a fine-tuned one."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import torch
from pydantic import BaseModel
from scipy.special import softmax

from sentuit.model.tokenizer import tokenize
from sentuit.model.vocabulary import Vocabulary
from sentuit.polarity import POLARITIES
from sentuit_training.bundling.packing import SmallModel
from sentuit_training.data.corpora import Data
from sentuit_training.data.embeddings import SkipGram, skip_gram, vectors_path
from sentuit_training.data.identities import swapped
from sentuit_training.data.negations import negation_pairs
from sentuit_training.data.wordpieces import build_vocabulary, encoded, principal_components
from sentuit_training.learning.calibration import calibrate
from sentuit_training.learning.fitting import Examples, Schedule, fit, predict, targets_of, truth_of
from sentuit_training.learning.network import Architecture, TweetNetwork
from sentuit_training.recipes.encoder import FineTuning, checkpoint_of, fine_tune
from sentuit_training.recipes.pseudo_labels import Logits, teacher_logits, unlabelled_texts
from sentuit_training.recipes.variants.detector import DetectorRecipe
from sentuit_training.workspace import Workspace

_CLEAR = 0.6


class StudentRecipe(BaseModel, frozen=True, extra="forbid"):
    embedding: SkipGram = SkipGram()
    detector: DetectorRecipe = DetectorRecipe()
    teacher: FineTuning = FineTuning()
    teacher_tweets: int = 1_000_000
    words: int = 45_000
    pieces: int = 6000
    architecture: Architecture = Architecture()
    first_round: Schedule = Schedule(
        epochs=2,
        batch_size=128,
        rate=1e-3,
        embedding_rate_factor=4,
        warmup_epochs=0.05,
        weight_decay=0.01,
    )
    second_round: Schedule = first_round.model_copy(
        update={"epochs": 2, "batch_size": 256, "seed": 1}
    )
    first_round_vote: float = 0.4
    """Its weight beside the teacher's. It knows the corpus's slang, which the teacher does not."""
    label_repeats: int = 2
    negated_clauses: int = 15_000
    """Of each of P and N."""


@dataclass(frozen=True)
class Lesson:
    texts: Sequence[str]
    targets: Logits


class Distillation:
    def __init__(self, data: Data, work: Workspace, recipe: StudentRecipe) -> None:
        self._data, self._work, self._recipe = data, work, recipe
        self._labelled = data.model_labelled("train")
        held_out = {tweet.text for tweet in data.model_labelled("dev")}
        self.given = {
            text: row for text, row in data.given_logits().items() if text not in held_out
        }
        taken = held_out | {tweet.text for tweet in self._labelled} | self.given.keys()
        self.unlabelled = unlabelled_texts(data, taken)[: recipe.teacher_tweets]

    def teacher_logits(self, texts: Sequence[str]) -> Logits:
        fine_tuning = (self._recipe.teacher, self._labelled, self._work)
        name = checkpoint_of(*fine_tuning).name
        return teacher_logits(texts, lambda: fine_tune(*fine_tuning), name, self._work)

    def student(self) -> SmallModel:
        """Learns the labels at hand, votes with the teacher on the corpus, then learns it all."""
        recipe, teacher = self._recipe, self.teacher_logits(self.unlabelled)
        network, vocabulary = self._untrained()
        labels = Lesson([tweet.text for tweet in self._labelled], targets_of(self._labelled))
        given = Lesson(
            list(self.given), softmax(np.reshape([*self.given.values()], (-1, 4)), axis=1)
        )
        inputs = [
            vectors_path(self._data, self._work, recipe.embedding).name,
            recipe.words,
            recipe.pieces,
        ]
        inputs += [
            recipe.architecture,
            recipe.first_round,
            self._data.fingerprint("model-labelled"),
        ]
        first = self._examples([labels, given], vocabulary, with_swaps=False)
        fit(
            network,
            first,
            recipe.first_round,
            self._work.path("first", inputs, suffix=".pt"),
            title="first round",
        )

        def logits_of(texts: Sequence[str]) -> Logits:
            return predict(network, encoded(texts, vocabulary, recipe.architecture.window))

        if self.unlabelled:
            votes = teacher + recipe.first_round_vote * (logits_of(self.unlabelled) - teacher)
            lessons = [
                *[labels] * recipe.label_repeats,
                given,
                Lesson(self.unlabelled, softmax(votes, axis=1)),
                *self._negation_lessons(logits_of),
            ]
            second = self._examples(lessons, vocabulary, with_swaps=True)
            checkpoint = self._work.path("second", inputs, recipe, suffix=".pt")
            fit(network, second, recipe.second_round, checkpoint, title="second round")

        natural = self._data.intertass("train")
        calibration = calibrate(logits_of([tweet.text for tweet in natural]), truth_of(natural))
        return SmallModel(network, vocabulary, calibration)

    def _negation_lessons(self, logits_of: Callable[[Sequence[str]], Logits]) -> list[Lesson]:
        """Clauses that the first round finds clearly P or N, and their negations.

        The teacher alone labels those, as the first round is nearly blind to negation.
        """
        pairs = negation_pairs([*self.given, *self.unlabelled])
        clauses = list(pairs)
        chances = softmax(logits_of(clauses), axis=1)
        clear = [
            row
            for label in ("P", "N")
            for row in np.flatnonzero(chances[:, POLARITIES.index(label)] > _CLEAR)[
                : self._recipe.negated_clauses
            ]
        ]
        negated = [pairs[clauses[row]] for row in clear]
        return [
            Lesson([clauses[row] for row in clear], chances[clear]),
            Lesson(negated, softmax(self.teacher_logits(negated), axis=1)),
        ]

    def _untrained(self) -> tuple[TweetNetwork, Vocabulary]:
        recipe = self._recipe
        vectors = skip_gram(self._data, self._work, recipe.embedding).unit()
        vocabulary, embeddings = build_vocabulary(vectors, recipe.words, recipe.pieces)
        reduced = 0.5 * principal_components(embeddings, recipe.architecture.width)
        torch.manual_seed(recipe.first_round.seed)
        return TweetNetwork(recipe.architecture, torch.from_numpy(reduced)), vocabulary

    def _examples(
        self, lessons: list[Lesson], vocabulary: Vocabulary, with_swaps: bool
    ) -> Examples:
        chance = random.Random(self._recipe.second_round.seed)
        ids, rows = [], []
        for row, text in enumerate(chain.from_iterable(lesson.texts for lesson in lessons)):
            tokens = tokenize(text)
            other = swapped(tokens, chance) if with_swaps else None
            for version in (tokens, other) if other else (tokens,):
                ids.append(vocabulary.encode(version)[: self._recipe.architecture.window])
                rows.append(row)
        return Examples.pooled(
            ids, np.vstack([lesson.targets for lesson in lessons])[rows].astype(np.float32)
        )
