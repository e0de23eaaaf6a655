"""Which words of the corpus are names, and copies of tweets with other names in them."""

import random
import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from sentuit.model.tokenizer import tokenize
from sentuit.model.vocabulary import Capitalization, Lexicon
from sentuit.text import LINK
from sentuit_training.data.labels import LabelledTexts, Marks, SoftMark, rewritten

_NOT_PROSE = re.compile(rf"(?:{LINK}|[@#]\w+|\bRT\b)[:,]?")
# A capital tells of a name only in the middle of a sentence; a small letter tells anywhere.
_TELLING_CASE = re.compile(r"(?<=[\w,] )[A-ZÁÉÍÓÚÑ]\w+|\b[a-záéíóúñ]\w*")
_FEWEST_USES, _FUNCTION_WORDS = 3, 120
_OFTEN, _MOSTLY = 0.12, 0.5


class Usage(NamedTuple):
    uses: int
    share: float
    """Of those uses, the share that has a capital."""


def capitalization(texts: Iterable[str]) -> dict[str, Usage]:
    """For each word, spelled as a token. The commonest comes first."""
    spellings: Counter[str] = Counter()
    for text in texts:
        if not text.isupper():
            spellings.update(_TELLING_CASE.findall(_NOT_PROSE.sub(".", text)))
    uses: Counter[str] = Counter()
    capitalized: Counter[str] = Counter()
    for spelling, count in spellings.items():
        word = tokenize(spelling)[0]
        uses[word] += count
        capitalized[word] += count * spelling[0].isupper()
    return {word: Usage(n, capitalized[word] / n) for word, n in uses.most_common()}


def build_lexicon(texts: Iterable[str], marked: LabelledTexts) -> Lexicon:
    """`marked` tells which capitalized words, such as "Navidad", are usually no name."""
    as_name: Counter[str] = Counter()
    for text, marks in zip(marked.texts, marked.marks, strict=True):
        for start, end, scores in marks:
            if text[start] != "#":
                as_name.update(
                    dict.fromkeys(tokenize(text[start:end]), 1 if scores[-1] < 0.5 else -1)
                )

    lexicon = Lexicon()
    for rank, (word, (uses, share)) in enumerate(capitalization(texts).items()):
        if uses < _FEWEST_USES:
            break
        if share >= _MOSTLY:
            lexicon[word] = Capitalization.MOSTLY if as_name[word] < 0 else Capitalization.NAME
        elif rank < _FUNCTION_WORDS and as_name[word] < 0.05 * uses:
            lexicon[word] = Capitalization.NEVER
        else:
            lexicon[word] = Capitalization.OFTEN if share >= _OFTEN else Capitalization.SELDOM
    return lexicon


def names_in(marked: LabelledTexts) -> list[str]:
    """Each name as often as it is marked, but for mentions and hashtags."""
    return [
        text[start:end]
        for text, marks in zip(marked.texts, marked.marks, strict=True)
        for start, end, scores in marks
        if scores[-1] < 0.1 and text[start] not in "@#"
    ]


def renamed(labelled: LabelledTexts, names: list[str], share: float, seed: int) -> LabelledTexts:
    """That share of the tweets get other names, so that no name tells its own label."""
    draw = random.Random(seed)

    def other_name(name: str, mark: SoftMark) -> str:
        return _stand_in(names, draw) if mark.scores[-1] < 0.5 and name[0] not in "@#" else name

    def changed(text: str, marks: Marks) -> tuple[str, Marks]:
        is_chosen = marks and names and draw.random() < share
        return rewritten(text, marks, name=other_name) if is_chosen else (text, marks)

    return labelled.each(changed)


def _stand_in(names: list[str], draw: random.Random) -> str:
    kind, name = draw.random(), draw.choice(names)
    if kind < 0.1:
        return "@usuario"
    if kind < 0.17:  # a new brand in lower case, which the model reads in pieces
        return (name.split()[0][:4] + draw.choice(names).split()[-1][-4:]).lower()
    return name
