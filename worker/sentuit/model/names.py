"""The rule that proposes a tweet's names. The model then drops those that are no name.

A candidate is a mention, a hashtag, or a run of words with capitals. A word in lower case, or one
that opens a sentence, qualifies only if the corpus capitalizes it often enough, or lacks it.
"""

import numpy as np

from sentuit.model.tokenizer import Kind
from sentuit.model.tokens import Tokens
from sentuit.model.vocabulary import Capitalization
from sentuit.model.windows import Integers

MOST_CANDIDATES = 64


def candidates(tokens: Tokens) -> tuple[Integers, Integers]:
    """The first and the last entry of each candidate, in order. A text has a limited number."""
    # Markers are left out, and each piece of a word is judged as its first piece is.
    is_marker = (tokens.kinds == Kind.LENGTHENED) | (tokens.kinds == Kind.SHOUTED)
    places = np.flatnonzero((tokens.words >= 0) & ~is_marker)
    kinds = tokens.kinds[places]
    before = np.roll(kinds, 1)

    is_word, is_lower = kinds <= Kind.UPPER, kinds == Kind.LOWER
    in_sentence = (before <= Kind.UPPER) | (before == Kind.PAUSE)
    written = ~is_lower * 1 + ((kinds == Kind.TITLE) & in_sentence)
    named = is_word & (tokens.capitalizations[places] + written >= Capitalization.MOSTLY)
    same_case = is_lower == np.roll(is_lower, 1)
    goes_on = (named & np.roll(named, 1) & same_case) | (kinds == Kind.IN_HASHTAG)
    inside = named | goes_on | (kinds == Kind.MENTION) | np.roll(goes_on, -1)

    firsts = places[inside & ~goes_on]
    lasts = places[np.flatnonzero(inside & ~np.roll(goes_on, -1)) + 1] - 1
    rows = tokens.rows[firsts]
    allowed = np.arange(len(rows)) - np.searchsorted(rows, rows) < MOST_CANDIDATES
    return firsts[allowed], lasts[allowed]
