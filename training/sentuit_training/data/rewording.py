"""Copies of written sentences with other words in them, and the same labels.

A few thousand sentences that are repeated as they stand are learnt by heart. Reworded each time,
they teach their constructions.
"""

import random
import re
from collections import Counter

import numpy as np

from sentuit.model.tokenizer import tokenize
from sentuit.results import POLARITIES
from sentuit_training.data.embeddings import Vectors
from sentuit_training.data.labels import LabelledTexts, Marks, rewritten

_WORD = re.compile(r"\b[a-zá-úñ]{4,}\b")
_FUNCTION_WORDS, _NEIGHBOURS, _REPLACED_SHARE = 250, 8, 0.3
_OPENINGS = ("", "", "", "", "@usuario ", "@usuario @usuario ")
_MOST_USES = 25
"""A word that the sentences use more often, such as "peores", is part of a construction."""
_MOST_APART = 0.2
"""How far two words' net tones may differ."""


class Rewording:
    """Replaces words by their neighbours in the skip-gram space.

    Opposites are neighbours too, so the teacher must give both words the same tone.
    """

    def __init__(self, vectors: Vectors, words: LabelledTexts) -> None:
        tones = {
            tokenize(word)[0]: tone for word, tone in zip(words.texts, words.tones, strict=True)
        }
        rows = [row for row, word in enumerate(vectors.words) if word in tones][_FUNCTION_WORDS:]
        self._words, self._vectors = [vectors.words[row] for row in rows], vectors.values[rows]
        positive, negative = (POLARITIES.index(label) for label in ("P", "N"))
        self._nets = np.array(
            [tones[word][positive] - tones[word][negative] for word in self._words]
        )
        self._rows = {word: row for row, word in enumerate(self._words)}
        self._found: dict[str, list[str]] = {}

    def __call__(self, labelled: LabelledTexts, seed: int) -> LabelledTexts:
        draw = random.Random(seed)
        uses = Counter(word for text in labelled.texts for word in _WORD.findall(text))

        def other_word(word: re.Match[str]) -> str:
            is_chosen = uses[word[0]] <= _MOST_USES and draw.random() < _REPLACED_SHARE
            return draw.choice(self._alike(word[0])) if is_chosen else word[0]

        def reworded(text: str, marks: Marks) -> tuple[str, Marks]:
            opening = draw.choice(_OPENINGS)
            return rewritten(text, marks, lambda part: _WORD.sub(other_word, part), opening=opening)

        return labelled.each(reworded)

    def _alike(self, written: str) -> list[str]:
        if written not in self._found:
            self._found[written] = [written]
            if (row := self._rows.get(tokenize(written)[0])) is not None:
                nearest = np.argsort(-(self._vectors @ self._vectors[row]))[:_NEIGHBOURS]
                same_tone = nearest[np.abs(self._nets[nearest] - self._nets[row]) < _MOST_APART]
                self._found[written] = [self._words[other] for other in same_tone]
        return self._found[written]
