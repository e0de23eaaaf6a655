"""Clauses of the corpus, each beside its negation.

Few tweets negate a word of praise, so a small model learns to add up words and to skip the "no".
A pair that differs in nothing else shows it what the "no" does.
"""

import random
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

_CLAUSE = re.compile(r"[^.,;:!?¡¿…\n]+")
_NEGATIONS = ("no", "no", "no", "no", "ya no", "nunca")
_ALREADY_NEGATED = frozenset("no ni nunca jamás jamas tampoco nada nadie sin".split())
_WORDS_IN_A_CLAUSE = range(2, 11)


def negation_pairs(texts: Sequence[str]) -> dict[str, str]:
    """Each short clause that can be negated, with its negation, in a seeded order."""
    negatable, chance = _negatable_words(texts), random.Random(0)
    pairs = {}
    for words in filter(_is_plain, _clauses(texts)):
        place = next((place for place, word in enumerate(words) if word in negatable), None)
        if place is not None:
            negated = [*words[:place], chance.choice(_NEGATIONS), *words[place:]]
            pairs[" ".join(words)] = " ".join(negated)
    return dict(chance.sample(list(pairs.items()), len(pairs)))


def _is_plain(words: list[str]) -> bool:
    """Words alone: an emoji or a hashtag would go on saying what the negation denies."""
    return (
        len(words) in _WORDS_IN_A_CLAUSE
        and all(word.isalpha() for word in words)
        and _ALREADY_NEGATED.isdisjoint(words)
    )


def _negatable_words(texts: Sequence[str]) -> set[str]:
    """Words that often follow "no": finite verbs, and the pronouns that lead them."""
    uses: Counter[str] = Counter()
    after_no: Counter[str] = Counter()
    for words in _clauses(texts):
        uses.update(words)
        after_no.update(word for before, word in pairwise(words) if before == "no")
    return {word for word, times in after_no.items() if times >= max(5, 0.04 * uses[word])}


def _clauses(texts: Sequence[str]) -> Iterator[list[str]]:
    return (clause.lower().split() for text in texts for clause in _CLAUSE.findall(text))
