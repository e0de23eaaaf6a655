"""What is counted apart from all tweets: terms and subjects, their names and their words."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate, chain, pairwise
from typing import Literal, NamedTuple

import msgspec

from sentuit.errors import SentuitError
from sentuit.text import LINK, unescape, without_accents

MAX_TERMS, MAX_TERM_LENGTH = 10_000, 200

Measure = Literal["towards", "tone"]
"""Which polarity is counted: that towards the words that matched, or the tweet's own."""

Fact = tuple[str, ...]
"""Something that a tweet has or lacks: `("words", "fibra", "optic*")`, `("from", "acme")`,
`("is", "reply")`, `("has", "links")` or `("field", "client_id", "acme")`."""

WORD_OR_SIGN = re.compile(r"\w+|(?<!\w)[#@]\w+|[\U0001F1E6-\U0001F1FF]{2}|\S")
# Looking ahead for the first character makes the search three times as fast.
_LINK_OR_TRADEMARK = re.compile(f"(?=[hHwWpP™℠])(?:{LINK}|[™℠])")


class Scope(NamedTuple):
    """Which tweets a term or a subject counts, and how. A scope of None means all tweets."""

    name: str
    """Folded, so that all spellings are equal. A scope with no query matches these words."""
    query: str | None = None
    measure: Measure = "tone"


class Term(msgspec.Struct, frozen=True):
    """A scope that is being counted, as it is stored."""

    text: str
    """The term as it was typed, or a subject's name."""
    since: int | None
    """When counting began, in epoch seconds. None: with the first tweet of the counts."""
    status: Literal["counting", "counting back", "removing"] = "counting"
    query: str | None = None
    """Only a subject has one."""
    measure: Measure = "tone"
    """The terms that were stored without one count the tone."""

    @property
    def scope(self) -> Scope:
        return Scope(folded(self.text), self.query, self.measure)


def term_name(term: str) -> str:
    """The folded name of a term or a subject. Raises if the text cannot be such a name."""
    if len(term) > MAX_TERM_LENGTH or not folded(term):
        raise SentuitError(
            f"cannot track {term[:40]!r}: a term is a word, phrase, hashtag, mention or emoji of "
            f"at most {MAX_TERM_LENGTH} characters"
        )
    return folded(term)


def not_tracked(term: str) -> SentuitError:
    return SentuitError(
        f"{term!r} is not tracked: `sentuit track list` shows the terms, and "
        "`sentuit track add --backfill` counts a new one"
    )


def folded(text: str) -> str:
    """The text in lower case, without accents, HTML entities or extra spaces."""
    return " ".join(without_accents(unescape(text)).lower().split())


def words_in(text: str) -> list[str]:
    """The text's words, hashtags, mentions, emoji and signs, folded. Links are left out."""
    return WORD_OR_SIGN.findall(searchable(text))


def words_under(text: str, spans: Sequence[tuple[int, int]]) -> list[range]:
    """For each span of a text, the places in `words_in(unescape(text))` that it overlaps."""
    cuts = sorted({0, *chain.from_iterable(spans)})
    pieces = [searchable(unescape(text[start:end])) for start, end in pairwise(cuts)]
    moved = dict(zip(cuts, accumulate(map(len, pieces), initial=0), strict=True))
    words = list(WORD_OR_SIGN.finditer("".join(pieces)))
    return [
        range(
            bisect_right(words, moved[start], key=re.Match.end),
            bisect_left(words, moved[end], key=re.Match.start),
        )
        for start, end in spans
    ]


def searchable(text: str) -> str:
    """The text in lower case, without links or accents."""
    return without_accents(_LINK_OR_TRADEMARK.sub(" ", text)).lower()
