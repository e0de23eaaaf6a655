"""How much more often each country uses each word, and each pair of words, than usual.

The two sources cover different countries and were collected differently. So each is compared with
its own tweets from the five countries that both cover, and what is peculiar to a source cancels.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, groupby

import numpy as np
from numpy.typing import NDArray

from sentuit.model.tokenizer import tokenize
from sentuit.model.variants import Features, pair_keys
from sentuit.tweets.countries import SPANISH_SPEAKING
from sentuit_training.data.corpora import Tweet
from sentuit_training.data.embeddings import Vectors
from sentuit_training.data.identities import NATIONALITIES

Scores = NDArray[np.float32]
Tokens = list[str]

_TWEETS_PER_AUTHOR = 95
_WORDS_WELL_COUNTED = 30_000


@dataclass(frozen=True)
class Ratios:
    """A column for each source, country and degree of caution. Row 0 is zero."""

    words: list[str]
    pairs: NDArray[np.int64]
    word_columns: Scores
    pair_columns: Scores
    countries: list[str]
    """The country that each column speaks of."""


def authors_of(tweets: Sequence[Tweet]) -> list[tuple[str, list[Tokens]]]:
    """The corpus lists each author's tweets together, without names: runs of them stand in."""
    authors = []
    for country, run in groupby(tweets, lambda tweet: tweet.country):
        tokens = [tokenize(re.sub(r"#\w+", "", tweet.text)) for tweet in run]
        starts = range(0, len(tokens), _TWEETS_PER_AUTHOR)
        authors += [(country, tokens[start : start + _TWEETS_PER_AUTHOR]) for start in starts]
    return authors


def choose_words(
    authors: list[tuple[str, list[Tokens]]], tables: dict[str, dict[str, int]], most: int
) -> list[str]:
    """The words that are commonest in any one country, but for those that name a country."""
    # Writing about Mexico is not writing like a Mexican.
    names = [*chain(*SPANISH_SPEAKING.values(), *NATIONALITIES), "españa"]
    banned = {tokens[0] for tokens in map(tokenize, names) if len(tokens) == 1}
    used = Counter(word for _, tweets in authors for tokens in tweets for word in tokens)
    share: dict[str, float] = {}
    for counts in (used, *tables.values()):
        total = sum(counts.values())
        for word, count in counts.items():
            if count >= 5 and (counts is used or word.isalpha()):
                share[word] = max(share.get(word, 0), count / total)
    ranked = sorted(share.keys() - banned, key=lambda word: (-share[word], word))
    return [word for word in ranked[: 2 * most] if word in used or tokenize(word) == [word]][:most]


def count_ratios(
    authors: list[tuple[str, list[Tokens]]],
    tables: dict[str, dict[str, int]],
    words: list[str],
    vectors: Vectors,
) -> Ratios:
    features = Features(words, np.zeros(1, np.int64))
    rows = [features.word_rows(tweets) for _, tweets in authors]
    keys = [np.unique(pair_keys(author)) for author in rows]
    found, users = np.unique(np.concatenate(keys), return_counts=True)
    pairs = np.union1d(found[users >= 6], [0])

    # An author counts once for a word, so that nobody's pet subject passes for their country's.
    countries = sorted({country for country, _ in authors})
    by_word = {country: np.zeros(len(words) + 1) for country in countries}
    by_pair = {country: np.zeros(len(pairs)) for country in countries}
    for (country, _), author_rows, author_keys in zip(authors, rows, keys, strict=True):
        by_word[country][np.unique(author_rows)] += 1
        places = np.searchsorted(pairs, author_keys, side="right") - 1
        by_pair[country][places[pairs[places] == author_keys]] += 1
    # The tables write ñ as n.
    spelled = [word.replace("ñ", "n") if word.isalpha() else "" for word in ["", *words]]
    by_table = {
        country: np.array([table.get(word, 0) for word in spelled], float)
        for country, table in tables.items()
    }

    shared = sorted(by_table.keys() & by_word.keys())
    from_tables = [_log_ratios(by_table, shared, prior) for prior in (8, 200)]
    from_authors = [_log_ratios(by_word, shared, prior) for prior in (2, 20)]
    smoothed = _by_meaning(np.hstack([from_tables[0], from_authors[0]]), words, vectors)
    word_columns = np.hstack([*from_tables, *from_authors, smoothed])
    return Ratios(
        words,
        pairs,
        np.pad(word_columns, ((0, 0), (0, len(countries)))),
        np.pad(_log_ratios(by_pair, shared, 3), ((0, 0), (word_columns.shape[1], 0))),
        [*by_table, *by_table, *countries, *countries, *by_table, *countries, *countries],
    )


def _by_meaning(ratios: Scores, words: list[str], vectors: Vectors) -> Scores:
    """The ratios as a word's vector predicts them: a rare word borrows from those like it."""
    rows = {word: row for row, word in enumerate(vectors.words, 1)}
    table = np.pad(vectors.unit().values, ((1, 0), (0, 0)))[
        [rows.get(word, 0) for word in ["", *words]]
    ]
    common = table[:_WORDS_WELL_COUNTED]
    ridge = common.T @ common + np.eye(table.shape[1])
    return np.asarray(
        table @ np.linalg.solve(ridge, common.T @ ratios[:_WORDS_WELL_COUNTED]), np.float32
    )


def _log_ratios(counts: dict[str, NDArray[np.float64]], shared: list[str], prior: int) -> Scores:
    """Seen against expected. The prior count pulls rare words towards saying nothing."""
    totals = {country: row[1:].sum() for country, row in counts.items()}
    usual = np.mean([counts[country] / totals[country] for country in shared], axis=0)
    ratios = np.stack(
        [
            np.log((row + prior) / (usual * totals[country] + prior))
            for country, row in counts.items()
        ],
        1,
    )
    ratios[0] = 0
    return ratios.astype(np.float32)
