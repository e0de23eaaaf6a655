"""Seeded folds of labelled tweets, alike in their classes and variants."""

import random
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sentuit.errors import SentuitError
from sentuit.files.labelled import Labelled
from sentuit.model.tokenizer import tokenize

FEWEST_TWEETS = 20


def has_enough_tones(tweets: Sequence[Labelled]) -> bool:
    toned = [tweet for tweet in tweets if tweet.label]
    return len({t.text for t in toned}) >= FEWEST_TWEETS and len({t.label for t in toned}) > 1


def check_enough(tweets: Sequence[Labelled], or_targets: bool = False) -> None:
    marked = {tweet.text for tweet in tweets if tweet.targets}
    if has_enough_tones(tweets) or (or_targets and len(marked) >= FEWEST_TWEETS):
        return
    toned = {tweet.text: str(tweet.label) for tweet in tweets if tweet.label}
    raise SentuitError(
        f"training needs at least {FEWEST_TWEETS} different tweets of two classes or more; these "
        f"are {len(toned)}, of {', '.join(sorted({*toned.values()})) or 'no class'}"
        + (f", and {len(marked)} that judge a name" if marked else "")
        + (", which this model cannot learn" if marked and not or_targets else "")
    )


def folds_of(tweets: Sequence[Labelled], count: int, seed: int) -> NDArray[np.int64]:
    """Each tweet's fold. Copies of a text share one, or held-out scores would flatter."""
    texts = [" ".join(tokenize(tweet.text)) for tweet in tweets]
    kinds = {
        text: (tweet.variant or "", tweet.label or "")
        for text, tweet in zip(texts, tweets, strict=True)
    }
    distinct = list(kinds)
    random.Random(seed).shuffle(distinct)
    distinct.sort(key=kinds.__getitem__)
    fold = {text: place % count for place, text in enumerate(distinct)}
    return np.array([fold[text] for text in texts], np.int64)


def chosen(tweets: Sequence[Labelled], mask: NDArray[np.bool_]) -> list[Labelled]:
    return [tweets[row] for row in np.flatnonzero(mask).tolist()]
