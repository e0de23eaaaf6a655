"""The tweets that are stored for the dashboard: their layout, and how they are read.

Each hour of the tweets' own time has one hash, with these fields:

- `<scope>:<polarity>` is a sample: its members, sorted. A member is a post's key, its minute and
  second, and which of its targets was judged. A sample keeps the lowest keys that it was offered.
  As keys are digests, that is a uniform sample, and so is its beginning.
- `last:<scope>:<polarity>` is the last member of a sample that is full.
- `<post key>` is the tweet as JSON, unless it is withdrawn. `#<post key>` counts its samples.
- `><post key>` links a post to its stored retweets, and to its versions if it was edited.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice
from time import gmtime, strftime
from typing import Any, NamedTuple

import msgspec
from more_itertools import chunked, sliced

from sentuit.counting.matcher import Match, as_counted
from sentuit.counting.periods import HOUR, Period
from sentuit.counting.scope import Scope
from sentuit.results import DIGEST_LENGTH, POLARITIES, Polarity, Result, digest, withdrawing_keys
from sentuit.store.client import Store
from sentuit.store.keys import Keys
from sentuit.store.state import Field
from sentuit.text import unescape

MOST_TARGETS = 99
"""No more targets are stored. As a member's target, this number means the tweet's tone."""

_MEMBER_LENGTH = DIGEST_LENGTH + len("mm:ss") + 2
_MOST_SEARCHED = 4000


class _Member(NamedTuple):
    time: int
    post: str
    polarity: Polarity
    target: int


@lru_cache(maxsize=50_000)
def sample_name(scope: Scope | None, polarity: str) -> str:
    """The name covers the query and the measure, so a redefined term gets new samples."""
    return f"{digest(*map(str, scope))[:12] if scope else 'all'}:{polarity}"


def outdated_key(version: str) -> str:
    """The key that is withdrawn when this version of a post is replaced by a later one."""
    return digest("outdated", version)


def stored_hours(store: Store) -> list[int]:
    """The starts of the hours that have samples, the latest first."""
    (hours,) = store.read([("HGET", store.keys.state, Field.SAMPLED_HOURS)])
    return sorted(map(int, (hours or "").split()), reverse=True)


def sample(
    store: Store, scope: Scope | None, period: Period, most: int = 2000
) -> list[tuple[Result, float]]:
    """About `most` random tweets, each with how many tweets of its own hour it stands for."""
    samples = list(_samples(store, scope, _hours(store, period), period, POLARITIES))
    tweets: Counter[str] = Counter()
    for members, weight in samples:
        tweets[members[0].polarity] += round(weight * len(members))
    weights: dict[_Member, float] = {}
    for members, weight in samples:
        # Each polarity gets an equal share of `most`, which its hours split by their counts.
        share = weight * len(members) / tweets[members[0].polarity]
        taken = members[: math.ceil(share * most / len(tweets))]
        weights |= dict.fromkeys(taken, weight * len(members) / len(taken))
    return [(tweet, weights[member]) for member, tweet in _tweets(store, list(weights))]


def newest(
    store: Store, scope: Scope | None, period: Period, polarity: str | None = None
) -> Iterator[Result]:
    """The last few thousand tweets of the samples, by their own time, the newest first."""
    polarities = [each for each in POLARITIES if polarity in (None, each)]

    def members() -> Iterator[_Member]:
        for hours in sliced(_hours(store, period), 4):
            samples = _samples(store, scope, hours, period, polarities)
            yield from sorted((each for members, _ in samples for each in members), reverse=True)

    for some in chunked(islice(members(), _MOST_SEARCHED), 100):
        yield from (tweet for _, tweet in _tweets(store, some))


def fields_in(store: Store, wanted: Mapping[int, Sequence[str]]) -> Iterator[tuple[int, str, str]]:
    """The hour, name and value of each of the wanted fields that exists."""
    parts = [(hour, some) for hour, names in wanted.items() for some in sliced(names, 1000)]
    answers = store.read([("HMGET", store.keys.samples(hour), *some) for hour, some in parts])
    for (hour, some), values in zip(parts, answers, strict=True):
        if any(values):
            yield from ((hour, *each) for each in zip(some, values, strict=True) if each[1])


def _hours(store: Store, period: Period) -> list[int]:
    return [hour for hour in stored_hours(store) if period.start - HOUR < hour < period.end]


def _samples(
    store: Store,
    scope: Scope | None,
    hours: Sequence[int],
    period: Period,
    polarities: Sequence[Polarity],
) -> Iterator[tuple[list[_Member], float]]:
    """Each sample's members within the period, and how many tweets one of them stands for."""
    keys = Keys(store.keys.namespace, scope.name if scope else "")
    names = {polarity: sample_name(scope, polarity) for polarity in polarities}
    wanted = dict.fromkeys(hours, (*names.values(), *(f"last:{name}" for name in names.values())))
    stored = {(hour, name): value for hour, name, value in fields_in(store, wanted)}
    counts = store.read([("HMGET", keys.counts(("hour", hour)), *names) for hour in hours])
    for hour, of_hour in zip(hours, counts, strict=True):
        for (polarity, name), count in zip(names.items(), of_hour, strict=True):
            texts = list(sliced(stored.get((hour, name), ""), _MEMBER_LENGTH))
            members = [_member(str(text), hour, polarity) for text in texts]
            if members := [each for each in members if period.start <= each.time < period.end]:
                is_full = (hour, f"last:{name}") in stored
                yield members, max(1, int(count) / len(texts)) if is_full else 1


def _member(text: str, hour: int, polarity: Polarity) -> _Member:
    time = hour + 60 * int(text[-7:-5]) + int(text[-4:-2])
    return _Member(time, text[:DIGEST_LENGTH], polarity, int(text[-2:]))


def _tweets(store: Store, members: Iterable[_Member]) -> list[tuple[_Member, Result]]:
    """Those that still have their text, in the same order."""
    posts, wanted = {member.post: member for member in members}, defaultdict(list)
    for member in posts.values():
        wanted[member.time - member.time % HOUR].append(member.post)
    texts = {post: text for _, post, text in fields_in(store, wanted)}
    # The text of an edit is stored in the hour of the edit.
    missing = {outdated_key(post): post for post in posts if post not in texts}
    if edited := [missing[key] for key in store.held(store.keys.withdrawn, list(missing))]:
        everywhere = dict.fromkeys(stored_hours(store), edited)
        texts |= {post: text for _, post, text in fields_in(store, everywhere)}
    tweets = {post: msgspec.json.decode(texts[post]) for post in posts if post in texts}
    # The texts of a withdrawn account stay until they expire, so they are left out here.
    keys = {post: withdrawing_keys(tweet) for post, tweet in tweets.items()}
    withdrawn = store.held(store.keys.withdrawn, [key for each in keys.values() for key in each])
    shown = (post for post in tweets if withdrawn.isdisjoint(keys[post]))
    return [(posts[post], _as_listed(tweets[post], posts[post])) for post in shown]


def _as_listed(stored: dict[str, Any], member: _Member) -> Result:
    """An edit shows its own text, with the time and the polarity that the post was counted with."""
    text, targets = stored["text"], stored.get("targets") or []
    tweet: Any = dict.fromkeys(("url", "author", "confidence", "targets")) | stored
    tweet["created_at"] = strftime("%Y-%m-%dT%H:%M:%SZ", gmtime(member.time))
    if "&" in text:
        tweet["text"] = unescape(text)
        for target in targets:
            target["text"] = unescape(target["text"])
            target |= {end: len(unescape(text[: target[end]])) for end in ("start", "end")}
    is_judged = member.target < len(targets) and not stored.get("edit_of")
    match = Match(member.polarity, targets[member.target] if is_judged else None)
    return {**as_counted(tweet, match), "polarity": member.polarity}
