"""How much more often each country uses each word, and each pair of words, than usual.

The two sources cover different countries and were collected differently. So each is compared with
its own tweets from the five countries that both cover, and what is peculiar to a source cancels.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, count, groupby, repeat

import numpy as np
from numpy.typing import NDArray

from sentuit.model.tokenizer import tokenize
from sentuit.model.variants import pair_keys
from sentuit.model.windows import Integers
from sentuit.results import UNKNOWN_VARIANT
from sentuit.tweets.countries import SPANISH_SPEAKING
from sentuit_training.data.corpora import Tweet
from sentuit_training.data.identities import NATIONALITIES
from sentuit_training.data.names import capitalization

Columns = NDArray[np.float32]
Words = list[str]
Author = tuple[str, list[Words]]
"""An author's country and tweets."""

_TWEETS_PER_AUTHOR = 95
_DISTINCTIVE = 0.7  # a log ratio: twice the usual rate
_FLAG = re.compile(r"[\U0001F1E6-\U0001F1FF]")


@dataclass(frozen=True)
class Ratios:
    """A column for each source, country and degree of smoothing. Row 0 is zero."""

    words: list[str]
    pairs: NDArray[np.int64]
    word_columns: Columns
    pair_columns: Columns
    countries: list[str]
    """The country that each column speaks of."""


def authors_of(tweets: Sequence[Tweet]) -> list[Author]:
    """The corpus lists each author's tweets together, without names: runs of them stand in."""
    authors = []
    for country, run in groupby(tweets, lambda tweet: tweet.country):
        tokens = [tokenize(re.sub(r"#\w+", "", tweet.text)) for tweet in run]
        starts = range(0, len(tokens), _TWEETS_PER_AUTHOR)
        authors += [(country, tokens[start : start + _TWEETS_PER_AUTHOR]) for start in starts]
    return authors


def common_words(texts: Iterable[str], capitalized_share: float) -> set[str]:
    """The words that are not names: people write them in lower case, if not always."""
    # Writing about Mexicans, or about Costa Rica, is not writing like one.
    places = chain(*SPANISH_SPEAKING.values(), *NATIONALITIES)
    banned = {word for name in places for word in tokenize(name) if len(word) > 2}
    shares = capitalization(texts).items()
    return {word for word, (_, share) in shares if share <= capitalized_share} - banned


def choose_words(
    authors: list[Author],
    tables: dict[str, dict[str, int]],
    common: set[str],
    most: int,
) -> list[str]:
    """The common words and symbols that are most frequent in any one source."""
    used = Counter(word for _, tweets in authors for tokens in tweets for word in tokens)
    symbols = {token for token in used if not (token.isalnum() or _FLAG.match(token))}
    share: dict[str, float] = {}
    for counts in (used, *tables.values()):
        total = sum(counts.values())
        for word in counts.keys() & (common | symbols):
            if counts[word] >= 5:
                share[word] = max(share.get(word, 0), counts[word] / total)
    return sorted(share, key=lambda word: (-share[word], word))[:most]


def word_rows(row_of: dict[str, int], tweets: Sequence[Words]) -> tuple[Integers, Integers]:
    """What the detector reads: each tweet's rows and then a 0, and how many that makes."""
    tokens = chain.from_iterable(chain.from_iterable(zip(tweets, repeat(("",)))))
    rows = np.fromiter(map(row_of.get, tokens, repeat(0)), np.int64)
    return rows, np.fromiter(map(len, tweets), np.int64) + 1


def count_ratios(
    authors: list[Author],
    tables: dict[str, dict[str, int]],
    words: list[str],
    topical_sources: list[list[Words]],
) -> Ratios:
    row_of = dict(zip(words, count(1)))
    rows = [word_rows(row_of, tweets)[0] for _, tweets in authors]
    keys = [np.unique(pair_keys(author)) for author in rows]
    all_pairs, users = np.unique(np.concatenate(keys), return_counts=True)
    pairs = np.union1d(all_pairs[users >= 6], [0])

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
    # One distinctive word says more than many that are a little more frequent than usual.
    distinctive = [np.maximum(each[0] - _DISTINCTIVE, 0) for each in (from_tables, from_authors)]
    by_country = np.hstack([*from_tables, *from_authors, *distinctive])
    speaks_of = [*by_table, *by_table, *countries, *countries, *by_table, *countries]
    pair_columns = _log_ratios(by_pair, shared, 3)

    # A topical word says nothing for any country, alone or in a pair: only for `unknown`.
    topical = _topical_words(row_of, authors, topical_sources)
    topical &= np.array([word.isalpha() for word in ["", *words]])
    by_country[topical] = 0
    pair_columns[topical[pairs >> 32] | topical[pairs & 0xFFFFFFFF]] = 0
    listed = np.arange(len(words) + 1) > 0
    word_columns = np.column_stack([by_country, listed, topical])
    return Ratios(
        words,
        pairs,
        np.pad(word_columns, ((0, 0), (0, len(countries)))),
        np.pad(pair_columns, ((0, 0), (word_columns.shape[1], 0))),
        [*speaks_of, UNKNOWN_VARIANT, UNKNOWN_VARIANT, *countries],
    )


def _topical_words(
    row_of: dict[str, int], authors: list[Author], sources: list[list[Words]]
) -> NDArray[np.bool_]:
    """For each row: whether two countries' news or politics use it at twice the usual rate."""

    def counts(tweets: Iterable[Words]) -> NDArray[np.int64]:
        uses = np.bincount(word_rows(row_of, list(tweets))[0], minlength=len(row_of) + 1)
        uses[0] = 0
        return uses

    by_country = [
        counts(chain.from_iterable(tweets for own, tweets in authors if own == country))
        for country in {country for country, _ in authors}
    ]
    usual = np.median([uses / uses.sum() for uses in by_country], axis=0)
    frequent = [uses + 3 > 2 * (usual * uses.sum() + 3) for uses in map(counts, sources)]
    return np.asarray(sum(frequent, np.zeros(len(row_of) + 1)) >= 2)


def _log_ratios(counts: dict[str, NDArray[np.float64]], shared: list[str], prior: int) -> Columns:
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
