"""Themes: groups of words that share their tweets, with their phrases and a query for them.

docs/methods.md gives the method.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pydantic import BaseModel

from sentuit.analysis.samples import folded
from sentuit.analysis.words import Words, commonest, everyday_shares, overlap_chance, stem
from sentuit.counting.scope import Term

_MOST_THEMES, _MOST_CANDIDATES = 12, 150
_MOST_WORDS, _MOST_PHRASES = 5, 5
_LEAST_TEXTS, _LEAST_SHARE_OF_FORM = 3, 0.05
_LEAST_RATIO_TO_EVERYDAY = 4
_LEAST_OVERLAP, _MOST_OVERLAP_CHANCE, _NEARLY_ALL = 0.2, 0.0005, 0.8
_NEGATIONS = ("no", "sin")


class Theme(BaseModel):
    phrases: list[str]
    stands_out: bool
    """Whether its first word is surely more common than in the baseline."""
    tweets: int
    share: float
    baseline_share: float | None
    net: float
    typical: dict[str, Any]
    query: str


def find_themes(
    words: Words, standing_out: Mapping[str, float], term: Term | None, net_of: set[int]
) -> list[Theme]:
    """Themes that stand out come first. Only the tweets in `net_of` count towards their nets."""
    scores = _scores(words, standing_out)
    ranked = sorted(scores, key=lambda key: (key not in standing_out, -scores[key], key))
    themes: list[Theme] = []
    shown: set[int] = set()
    for stems in _grouped(words, ranked[:_MOST_CANDIDATES])[:_MOST_THEMES]:
        stems = stems[:_MOST_WORDS]
        forms, numbers = _forms(words, stems)
        first_words_texts = words.having[stems[0]] & words.distinct
        shown.add(typical := _typical(words, first_words_texts - shown or first_words_texts))
        tweets, in_baseline = words.weight(numbers & words.own), words.weight(numbers - words.own)
        themes.append(
            Theme(
                phrases=_phrases(words, stems),
                stands_out=stems[0] in standing_out,
                tweets=round(tweets),
                share=round(tweets / words.weight(words.own), 4),
                baseline_share=(
                    round(in_baseline / words.weight(words.baseline), 4) if words.baseline else None
                ),
                net=words.net(numbers & net_of),
                typical=dict(words.tweets[typical]),
                query=_query(term, forms),
            )
        )
    return themes


def _scores(words: Words, standing_out: Mapping[str, float]) -> dict[str, float]:
    """Scores the stems that are far commoner here than in everyday tweets: they name a topic."""
    everyday, scores = everyday_shares(), {}
    rarest = min(everyday.values())
    for key, numbers in words.having.items():
        if key[0] not in "#@" and (texts := len(numbers & words.distinct)) >= _LEAST_TEXTS:
            ratio = texts / len(words.distinct) / everyday.get(key, rarest)
            if ratio >= _LEAST_RATIO_TO_EVERYDAY:
                scores[key] = standing_out.get(key, texts) * math.log(ratio) ** 2
    return scores


def _grouped(words: Words, ranked: Sequence[str]) -> list[list[str]]:
    """Each stem joins the group whose first stem it overlaps most, or else starts a group."""
    texts, total = {key: words.having[key] & words.distinct for key in ranked}, len(words.distinct)

    def overlap(key: str, first: str) -> float:
        """The share of `key`'s texts that also have `first`, beyond what chance would give."""
        shared, one, other = len(texts[key] & texts[first]), len(texts[key]), len(texts[first])
        excess = shared / one - other / total
        if excess < _LEAST_OVERLAP * (1 - other / total):
            return 0
        return excess if overlap_chance(shared, one, other, total) <= _MOST_OVERLAP_CHANCE else 0

    def adds_nothing(key: str, first: str) -> bool:
        """Whether nearly all `key`'s texts have `first`, and the reverse if `first` is in most."""
        shared, one, other = len(texts[key] & texts[first]), len(texts[key]), len(texts[first])
        return shared >= _NEARLY_ALL * (one if 2 * other <= total else max(one, other))

    groups: dict[str, list[str]] = {}
    for key in ranked:
        most, first = max(((overlap(key, first), first) for first in groups), default=(0, key))
        if most:
            groups[first].append(key)
        elif not any(adds_nothing(key, first) for first in groups):
            groups[key] = [key]
    return list(groups.values())


def _forms(words: Words, stems: Sequence[str]) -> tuple[list[str], set[int]]:
    """The commonest forms of the stems, and the tweets that a search for any of them finds."""
    forms: list[str] = []
    for key in stems:
        uses = Counter(folded(each).removeprefix("#") for each in words.spelled(key).elements())
        least = _LEAST_SHARE_OF_FORM * max(uses.values())
        forms += sorted((form for form in uses if uses[form] >= least), key=lambda f: (-uses[f], f))
    matching = {*forms, *(f"#{form}" for form in forms)}
    candidates = set().union(*(words.having[key] for key in stems))
    return forms, {number for number in candidates if matching.intersection(words.tokens[number])}


def _query(term: Term | None, forms: Sequence[str]) -> str:
    def literal(text: str) -> str:
        return text if text.isalnum() or len(text) == 1 else f'"{text}"'

    query = " OR ".join(map(literal, forms))
    subject = term and (f"({term.query})" if term.query else literal(term.text))
    return f"{subject} AND ({query})" if subject else query


def _phrases(words: Words, stems: Sequence[str]) -> list[str]:
    """The phrases around the stems, ranked by uses times length. A part of one is left out."""
    spellings: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for number in set().union(*(words.having[key] for key in stems)) & words.distinct:
        for phrase, spelling in dict(_phrases_in(words, number, stems)).items():
            spellings[phrase][spelling] += 1
    texts = {phrase: each.total() for phrase, each in sorted(spellings.items())}
    chosen: list[str] = []
    for phrase in sorted(texts, key=lambda each: -texts[each] * len(each.split())):
        if texts[phrase] >= _LEAST_TEXTS and not any(f" {phrase} " in f" {c} " for c in chosen):
            chosen.append(phrase)
        if len(chosen) == _MOST_PHRASES:
            break
    return [commonest(spellings[phrase]) for phrase in chosen]


def _phrases_in(words: Words, number: int, stems: Sequence[str]) -> Iterator[tuple[str, str]]:
    """A tweet's phrases of up to three words with one of the stems: stemmed, and as spelled."""
    tokens = words.tokens[number]
    stemmed = tuple(map(stem, tokens))
    telling = list(map(words.is_telling, tokens))
    for middle in (n for n, each in enumerate(stemmed) if each in stems and telling[n]):
        for start in range(max(0, middle - 2), middle + 1):
            for end in range(middle + 1, min(start + 3, len(tokens)) + 1):
                if telling[end - 1] and (telling[start] or tokens[start] in _NEGATIONS):
                    yield " ".join(stemmed[start:end]), " ".join(words.spellings[number][start:end])


def _typical(words: Words, numbers: set[int]) -> int:
    """The tweet that shares the most words with the others, allowing for its length."""
    stems = {n: set(map(stem, filter(words.is_telling, words.tokens[n]))) for n in sorted(numbers)}
    uses = Counter(key for each in stems.values() for key in each)
    # An exact sum, as the order of a set differs between processes.
    shared = {n: math.fsum(math.sqrt(uses[key] - 1) for key in each) for n, each in stems.items()}
    return max(stems, key=lambda n: shared[n] / (len(stems[n]) + 8))
