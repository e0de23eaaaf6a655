"""The teacher labels texts, in chunks that are saved as they are done."""

import random
import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import chain, islice

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel
from tqdm import tqdm

from sentuit.model.bundle import Bundle, Manifest
from sentuit.model.runtime import open_runtime
from sentuit.polarity import POLARITIES
from sentuit.settings import ModelSettings
from sentuit_training.bundling.large import LargeModel
from sentuit_training.data.clauses import Clauses
from sentuit_training.data.corpora import Data, LabelledTexts
from sentuit_training.recipes.encoder import FineTuning, fine_tune, teacher_examples
from sentuit_training.workspace import Workspace, atomic_write, fingerprint

CHUNK = 5000
_CLEAR = 0.75


class TransferSet(BaseModel, frozen=True, extra="forbid"):
    """How many texts of each kind the teacher labels."""

    words: int = 20_000
    negation_pairs: int = 10_000
    contrasts: int = 5000
    tweets: int = 40_000


def transfer_texts(
    data: Data, labelled: LabelledTexts, taken: set[str], sizes: TransferSet
) -> dict[str, list[str]]:
    """The texts of each kind. No tweet in `taken` is among them."""
    corpus = [tweet.text for tweet in data.tweets]
    words = Counter(word for text in corpus for word in re.findall(r"\b[a-zá-ú]{3,}\b", text))
    clauses = Clauses(corpus)
    positive, negative = (
        clauses.main_clauses(labelled.rows(np.flatnonzero(column > _CLEAR)).texts)
        for column in (labelled.targets[:, POLARITIES.index(label)] for label in ("P", "N"))
    )
    alternating = list(chain.from_iterable(zip(positive, negative, strict=False)))
    pairs = islice(clauses.negation_pairs(alternating), sizes.negation_pairs)
    contrasts = map(clauses.contrast, reversed(positive), reversed(negative))
    return {
        "words": [word for word, _ in words.most_common(sizes.words)],
        "negation_pairs": list(chain.from_iterable(pairs)),
        "contrasts": list(islice(contrasts, sizes.contrasts)),
        "tweets": _most_useful_first(corpus, taken)[: sizes.tweets],
    }


def _most_useful_first(corpus: list[str], taken: set[str]) -> list[str]:
    """Short tweets without links tend to come first: they cost less, and more have a sentiment."""
    draw = random.Random(0).random
    texts = dict.fromkeys(text for text in corpus if text not in taken)
    return sorted(texts, key=lambda t: draw() * max(len(t), 90) ** 2 * (10 if "http" in t else 1))


class Teacher:
    """Loads, and if its recipe says so trains, the encoder only when a chunk is missing."""

    def __init__(self, recipe: FineTuning, data: Data, work: Workspace) -> None:
        self._recipe, self._work = recipe, work
        self._examples = teacher_examples(data, recipe)
        self._key = [*recipe.key(), self._examples.key() if recipe.schedule.epochs else None]

    def label(self, texts: Sequence[str], title: str) -> LabelledTexts:
        chunks = [np.empty((0, len(POLARITIES)), np.float32)]
        with tqdm(total=len(texts), desc=f"labelling {title}", unit=" texts") as bar:
            for start in range(0, len(texts), CHUNK):
                chunk = texts[start : start + CHUNK]
                path = self._work.path("labels", self._key, chunk, suffix=".npy")
                if not path.exists():
                    with atomic_write(path) as partial:
                        np.save(partial, self._labeller(chunk))
                chunks.append(np.load(path))
                bar.update(len(chunk))
        return LabelledTexts(texts, np.vstack(chunks))

    @cached_property
    def _labeller(self) -> Callable[[Sequence[str]], NDArray[np.float32]]:
        """It runs as the worker would run it: in int8 on a CPU, and in float16 on a GPU."""
        network = fine_tune(self._recipe, self._examples, self._work)
        folder = self._work.path("teacher", self._key)
        if not folder.exists():
            with atomic_write(folder) as partial:
                partial.mkdir()
                LargeModel(network).write(partial)
        files = dict(fingerprint(folder))
        bundle = Bundle(folder, Manifest(name="teacher", window=network.window, checksums=files))
        runtime = open_runtime(bundle, ModelSettings.load())
        return lambda texts: runtime.run(network.encode(texts), np.zeros(len(texts), np.int64))
