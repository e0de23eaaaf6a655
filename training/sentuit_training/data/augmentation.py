"""More examples for the student, whose labels follow from those it has."""

import random
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from sentuit.model.tokenizer import tokenize
from sentuit.polarity import POLARITIES
from sentuit_training.data.corpora import LabelledTexts

_NONE = POLARITIES.index("NONE")
_FEWEST_USES_OF_AN_EMOJI, _CLEAR = 5, 0.7
_JOINTS = ("{}, {}", "{} y {}", "{}. {}.", "@usuario {}, {}", "@usuario {} y {}")


def emoji_alone(labelled: LabelledTexts) -> LabelledTexts:
    """Each emoji and emoticon as a tweet, with the mean label of the tweets that hold it.

    The teacher cannot say: its vocabulary lacks the newer emoji.
    """
    uses: defaultdict[str, list[int]] = defaultdict(list)
    for row, text in enumerate(labelled.texts):
        for token in dict.fromkeys(tokenize(text)):
            if unicodedata.category(token[0]) == "So" or (len(token) == 2 and token[0] in ":;<"):
                uses[token].append(row)
    common = [token for token, rows in uses.items() if len(rows) >= _FEWEST_USES_OF_AN_EMOJI]
    means = np.array([labelled.targets[uses[token]].mean(axis=0) for token in common], np.float32)
    # The words around an emoji blur its mean label, so the mean is sharpened.
    sharpened = means.reshape(-1, len(POLARITIES)) ** 2
    return LabelledTexts.joined(
        [
            LabelledTexts(
                [form.format(token) for token in common],
                sharpened / sharpened.sum(axis=1, keepdims=True),
            )
            for form in ("{0}", "{0}{0}", "@usuario {0}", "@usuario {0}{0}")
        ]
    )


def among_facts(labelled: LabelledTexts, facts: Sequence[str], count: int) -> LabelledTexts:
    """Clearly labelled texts, each set among some that have no sentiment. The label stays."""
    draw = random.Random(0)
    clear = np.flatnonzero(labelled.targets.max(axis=1) > _CLEAR).tolist()
    chosen = labelled.rows(draw.choices(clear, k=count) if clear and facts else [])
    texts = []
    for text in chosen.texts:
        parts = draw.choices(facts, k=draw.randint(1, 4))
        parts.insert(draw.choice([len(parts), draw.randint(0, len(parts))]), text)
        texts.append(". ".join(part.rstrip(".") for part in parts))
    return LabelledTexts(texts, chosen.targets)


def in_pairs(labelled: LabelledTexts, times: int) -> LabelledTexts:
    """Each text, that many times, joined to another that has its label."""
    draw, labels = random.Random(0), labelled.targets.argmax(axis=1)
    alike = {label: labelled.rows(np.flatnonzero(labels == label)).texts for label in set(labels)}
    texts = [
        draw.choice(_JOINTS).format(text, draw.choice(alike[label]))
        for text, label in list(zip(labelled.texts, labels, strict=True)) * times
    ]
    return LabelledTexts(texts, np.tile(labelled.targets, (times, 1)))


def facts_of(labelled: LabelledTexts) -> LabelledTexts:
    """The texts that clearly have no sentiment."""
    return labelled.rows(np.flatnonzero(labelled.targets[:, _NONE] > 0.8))
