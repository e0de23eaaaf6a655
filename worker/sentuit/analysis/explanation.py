"""What some tweets are about, and what sets them apart from a baseline."""

import heapq
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any, NamedTuple

from more_itertools import unique_everseen
from pydantic import BaseModel, Field

from sentuit.analysis.filters import Selection
from sentuit.analysis.names import NameSentiment, blamed_and_praised
from sentuit.analysis.report import plural
from sentuit.analysis.reporter import term_notices
from sentuit.analysis.samples import Reservoir
from sentuit.analysis.source import CountSnapshot, CountSource, Weighted
from sentuit.analysis.themes import Theme, find_themes
from sentuit.analysis.words import Words, commonest
from sentuit.counting.periods import DAY, FIRST_DAY, HOUR, Period
from sentuit.counting.scope import Measure
from sentuit.errors import SentuitError
from sentuit.files.streams import Progress
from sentuit.results import POLARITIES
from sentuit.text import unescape

_MOST_EXAMINED, _MOST_STORED = 10_000, 2000
_MOST_LISTED, _MOST_REPEATS, _MOST_TYPICAL, _SAMPLE_SIZE = 10, 5, 5, 100


class Feature(BaseModel):
    """A word, hashtag or mention, how many tweets have it, and their net sentiment."""

    text: str
    tweets: int
    tweets_before: int
    net: float


class Repeat(BaseModel):
    """A text, and how many tweets are copies or near copies of it."""

    text: str
    tweets: int
    share: float
    polarity: str


class Explanation(BaseModel):
    term: str | None
    measure: Measure
    start: datetime | None
    end: datetime | None
    against: str | None
    compared: bool
    """Whether the baseline had enough texts. If not, the lists have the commonest words."""
    before_start: datetime | None
    tweets: int
    tweets_before: int
    """How many tweets the baseline has, whether or not it is the time before."""
    examined: int
    """How many texts were read. With fewer than `tweets`, the lists' numbers are estimates."""
    polarities: dict[str, int]
    themes: list[Theme]
    blamed: list[NameSentiment]
    praised: list[NameSentiment]
    words: list[Feature]
    hashtags: list[Feature]
    mentions: list[Feature]
    repeated: list[Repeat]
    typical: Sequence[Mapping[str, Any]]
    notices: list[str]
    sample: Sequence[Mapping[str, Any]] = Field(exclude=True, repr=False)
    """A random hundred of the tweets, for the dashboard."""


class _Side(NamedTuple):
    """The tweets to explain, or their baseline."""

    polarities: Mapping[str, int]
    sample: Weighted


def explain(
    source: CountSource,
    selection: Selection,
    stored: bool,
    progress: Progress | None,
    against: str | None,
) -> Explanation:
    """Samples the whole topic or file or, with `stored`, only the tweets that Redis keeps."""
    if against and against.lower() in ("before", "rest"):
        against = against.lower()
    against = against or ("before" if selection.period else selection.polarity and "rest")
    other = _baseline(selection, against)
    sides = [selection, other] if other else [selection]
    periods = [side.period for side in sides if side.period]
    snapshot = source.snapshot({side.term: periods for side in sides})
    term = snapshot.term(selection.term)
    subjects = " ".join(t.query or t.text for side in sides if (t := snapshot.term(side.term)))
    if stored or snapshot.liveness == "file":
        size = _MOST_STORED if stored else _MOST_EXAMINED
        own = _sampled(snapshot, selection, size)
        baseline = _sampled(
            snapshot, other, size, selection.polarity if against == "rest" else None
        )
    else:
        own, baseline = _scanned(snapshot, selection, other, progress)

    words = Words(own.sample, baseline.sample, ignored=subjects)
    findings = words.standing_out() if words.has_baseline else {}
    net_of = words.own | words.baseline if against == "rest" else words.own
    themes = find_themes(words, findings, term, net_of)
    features = _features(words, findings)
    blamed, praised = blamed_and_praised(words, _MOST_LISTED)

    notices: list[str] = []
    for side in unique_everseen(sides, key=lambda side: side.term):
        said = [*snapshot.notices(side.term), *term_notices(snapshot, side)]
        notices += [each for each in said if each not in notices]
    notices += _coverage(own, selection)
    if own.sample and against and not words.has_baseline:
        notices.append("The baseline has too few different texts to compare with.")
    elif own.sample and against and not findings:
        notices.append("Nothing stands out from the baseline, with copies of a text as one.")
    typical: list[Mapping[str, Any]] = [theme.typical for theme in themes]
    typical += [words.tweets[n] for n in sorted(words.distinct) if words.tweets[n] not in typical]
    return Explanation(
        term=term.text if term else None,
        measure=term.measure if term else "tone",
        start=selection.local(selection.period and selection.period.start),
        end=selection.local(selection.period and selection.period.end),
        against=against,
        compared=words.has_baseline,
        before_start=selection.local(periods[1].start if against == "before" else None),
        tweets=sum(own.polarities.values()),
        tweets_before=sum(baseline.polarities.values()),
        examined=len(own.sample),
        polarities={name: own.polarities.get(name, 0) for name in POLARITIES},
        themes=themes,
        blamed=blamed,
        praised=praised,
        words=features[""],
        hashtags=features["#"],
        mentions=features["@"],
        repeated=_repeated(words),
        typical=typical[:_MOST_TYPICAL],
        notices=notices,
        sample=words.random_tweets(_SAMPLE_SIZE),
    )


def _baseline(selection: Selection, against: str | None) -> Selection | None:
    """The tweets to compare with. For `rest`, the caller must take out the chosen polarity."""
    if against == "before":
        if not (period := selection.period):
            raise SentuitError("comparing with the time before needs a range, such as --last 24h")
        # The baseline lasts a day at least, so that even a quiet term has enough tweets in it.
        start = period.start - max(period.seconds, DAY)
        return replace(selection, period=Period(max(FIRST_DAY, start - start % HOUR), period.start))
    if against == "rest":
        if not selection.polarity:
            raise SentuitError("`rest` is the other polarities: choose one, such as --polarity N")
        return replace(selection, polarity=None)
    return replace(selection, term=against) if against else None


def _sampled(
    snapshot: CountSnapshot, side: Selection | None, size: int, without: str | None = None
) -> _Side:
    if not side:
        return _Side({}, [])
    counts = snapshot.read(side.term, side.period).totals.polarities(side.variant, side.retweets)
    counts = {name: n for name, n in counts.items() if side.polarity in (None, name)}
    counts.pop(without or "", None)
    sample = [each for each in snapshot.sample(side, size) if each[0]["polarity"] in counts]
    # Scale the weights down to the exact count. Scaling up would credit expired texts to these.
    factor = min(1, (sum(counts.values()) or math.inf) / (sum(weight for _, weight in sample) or 1))
    return _Side(counts, [(tweet, weight * factor) for tweet, weight in sample])


def _scanned(
    snapshot: CountSnapshot, own: Selection, other: Selection | None, progress: Progress | None
) -> list[_Side]:
    """Samples both sides from the topic. It takes one pass, unless their terms differ."""
    mine, theirs = Reservoir(_MOST_EXAMINED), Reservoir(_MOST_EXAMINED)
    both, start = own, ""
    if other and other.term != own.term:
        for tweet in snapshot.tweets(other, progress):
            theirs.add(tweet)
    elif other and other.period and own.period:
        both = replace(other, period=Period(other.period.start, own.period.end))
        start = f"{datetime.fromtimestamp(own.period.start, UTC):%Y-%m-%dT%H:%M}"
    elif other:
        both = other
    for tweet in snapshot.tweets(both, progress):
        is_mine = own.polarity in (None, tweet["polarity"]) and (tweet["created_at"] or "") >= start
        (mine if is_mine else theirs).add(tweet)
    return [_Side(side.polarities, side.sample) for side in (mine, theirs)]


def _coverage(side: _Side, selection: Selection) -> list[str]:
    """A notice of how many texts the lists rest on, if that is fewer than the tweets."""
    tweets, texts = sum(side.polarities.values()), len(side.sample)
    if texts >= tweets:
        return []
    if not texts:
        return ["No text of these tweets is at hand."]
    notice = f"The lists are estimated from the texts of {plural(texts, 'tweet')}."
    covered = round(sum(weight for _, weight in side.sample))
    if covered < tweets and selection.period:
        times = [tweet["created_at"] or "" for tweet, _ in side.sample]
        first, last = (datetime.fromisoformat(pick(times)) for pick in (min, max))
        notice += (
            f" Those date from {first.astimezone(selection.zone):%Y-%m-%d %H:%M} to "
            f"{last.astimezone(selection.zone):%Y-%m-%d %H:%M %Z}, and stand for only "
            f"{covered:,} of the {tweets:,}."
        )
    return [notice]


def _features(words: Words, findings: Mapping[str, float]) -> dict[str, list[Feature]]:
    """What stands out or, with no baseline, is commonest: as words, hashtags and mentions."""
    if not words.has_baseline:
        common = (key for key, numbers in words.having.items() if len(numbers & words.own) > 1)
        findings = {key: len(words.having[key] & words.distinct) for key in common}
    features: dict[str, list[Feature]] = {"": [], "#": [], "@": []}
    for key in sorted(findings, key=lambda key: (-findings[key], key)):
        listed = features.get(key[0], features[""])
        if len(listed) == _MOST_LISTED:
            continue
        text, numbers = commonest(words.spelled(key)), words.having[key]
        if key[0] == "#" or text[0] != "#":  # a hashtag is not listed again under its stem
            listed.append(
                Feature(
                    text=text,
                    tweets=round(words.weight(numbers & words.own)),
                    tweets_before=round(words.weight(numbers - words.own)),
                    net=words.net(numbers & words.own),
                )
            )
    return features


def _repeated(words: Words) -> list[Repeat]:
    groups = (group for group in words.copies if len(group) > 1)
    return [
        Repeat(
            text=unescape(words.tweets[group[0]]["text"]),
            tweets=round(words.weight(group)),
            share=round(words.weight(group) / words.weight(words.own), 4),
            polarity=commonest(Counter(words.tweets[number]["polarity"] for number in group)),
        )
        for group in heapq.nlargest(_MOST_REPEATS, groups, key=words.weight)
    ]
