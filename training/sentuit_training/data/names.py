"""Tells the corpus's proper nouns (people, brands, parties, places) by their capital letters."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from sentuit.model.tokenizer import tokenize
from sentuit.text import LINK

_NOT_PROSE = re.compile(rf"(?:{LINK}|[@#]\w+|\bRT\b)[:,]?")
# A capital tells of a name only in the middle of a sentence; a small letter tells anywhere.
_TELLING_CASE = re.compile(r"(?<=[\w,] )[A-ZÁÉÍÓÚÑ]\w+|\b[a-záéíóúñ]\w*")
_FEWEST_USES, _FEWEST_LETTERS, _CAPITALIZED_SHARE = 3, 3, 0.5


class Capitalization(NamedTuple):
    uses: int
    share: float
    """Of those uses, the share that has a capital."""


def capitalization(texts: Iterable[str]) -> dict[str, Capitalization]:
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
    return {word: Capitalization(n, capitalized[word] / n) for word, n in uses.most_common()}


def proper_nouns(texts: Iterable[str]) -> list[str]:
    return [
        word
        for word, (uses, share) in capitalization(texts).items()
        if uses >= _FEWEST_USES and len(word) >= _FEWEST_LETTERS and share >= _CAPITALIZED_SHARE
    ]
