"""More examples for the student, whose labels follow from those it has."""

import random
import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from sentuit.model.tokenizer import tokenize
from sentuit.model.windows import Floats
from sentuit.results import POLARITIES
from sentuit_training.data.labels import LabelledTexts, SoftMark

_NONE = POLARITIES.index("NONE")
_FEWEST_USES_OF_AN_EMOJI, _CLEAR = 5, 0.7
_JOINTS = ("{}, {}", "{} y {}", "{}. {}.", "@usuario {}, {}", "@usuario {} y {}")
_OPPOSITIONS = (
    *["{}, pero {}", "{} pero {}", "{} y {}", "{}, {}", "{}. {}"] * 2,
    *(
        "{}; {}",
        "{} {}",
        "{}, en cambio {}",
        "{}, mientras que {}",
        "{}, aunque {}",
        "aunque {}, {}",
    ),
    *("{}. Sin embargo, {}", "mientras {}, {}"),
)
_LONGEST_CLAUSE = 75
_NOT_A_CLAUSE = re.compile(r"^@usuario|http|#|[.!?] \w")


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
    means = np.array([labelled.tones[uses[token]].mean(axis=0) for token in common], np.float32)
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
    clear = np.flatnonzero(labelled.tones.max(axis=1) > _CLEAR).tolist()
    chosen = labelled.rows(draw.choices(clear, k=count) if clear and facts else [])
    texts = []
    for text in chosen.texts:
        parts = draw.choices(facts, k=draw.randint(1, 4))
        parts.insert(draw.choice([len(parts), draw.randint(0, len(parts))]), text)
        texts.append(". ".join(part.rstrip(".") for part in parts))
    return LabelledTexts(texts, chosen.tones)


def in_pairs(labelled: LabelledTexts, times: int) -> LabelledTexts:
    """Each text, that many times, joined to another that has its tone."""
    draw, labels = random.Random(0), labelled.tones.argmax(axis=1).tolist()
    alike = {label: np.flatnonzero(np.equal(labels, label)).tolist() for label in set(labels)}
    pairs = [
        (row, draw.choice(alike[label])) for row, label in enumerate(labels) for _ in range(times)
    ]
    return _joined(labelled, pairs, _JOINTS, labelled.tones.repeat(times, axis=0))


def opposed(labelled: LabelledTexts, count: int) -> LabelledTexts:
    """Two short texts as one, each on a name of its own. They show where a clause ends."""
    by_label: defaultdict[int, list[int]] = defaultdict(list)
    for row, (text, marks) in enumerate(zip(labelled.texts, labelled.marks, strict=True)):
        names = [mark.scores for mark in marks if mark.scores[-1] < 0.5]
        is_clause = len(text) <= _LONGEST_CLAUSE and not _NOT_A_CLAUSE.search(text)
        if is_clause and len(names) == 1 and max(names[0]) > _CLEAR:
            by_label[names[0].index(max(names[0]))].append(row)
    draw = random.Random(0)
    groups = [by_label[POLARITIES.index(label)] for label in ("N", "P", "N", "P", "NONE")]
    pairs = [
        (draw.choice(one), draw.choice(other))
        for one, other in (draw.sample(groups, 2) for _ in range(count))
        if one and other
    ]
    return _joined(labelled, pairs, _OPPOSITIONS, np.zeros((len(pairs), len(POLARITIES))))


def _joined(
    labelled: LabelledTexts, pairs: Sequence[tuple[int, int]], joints: Sequence[str], tones: Floats
) -> LabelledTexts:
    draw, texts, marks = random.Random(0), [], []
    for one, other in pairs:
        before, between, after = draw.choice(joints).split("{}")
        first, second = labelled.texts[one].rstrip(". "), labelled.texts[other]
        starts_with_name = any(mark.start == 0 for mark in labelled.marks[other])
        if "." not in between and not starts_with_name:
            second = second[:1].lower()[:1] + second[1:]
        shifts = (one, len(before)), (other, len(before + first + between))
        texts.append(before + first + between + second + after)
        marks.append(
            [
                SoftMark(start + by, end + by, scores)
                for row, by in shifts
                for start, end, scores in labelled.marks[row]
            ]
        )
    return LabelledTexts(texts, tones, marks)


def facts_of(labelled: LabelledTexts) -> LabelledTexts:
    """The texts that clearly have no sentiment."""
    return labelled.rows(np.flatnonzero(labelled.tones[:, _NONE] > 0.8))
