"""A file as a source for reports: matched and counted by the worker's own code, but in memory."""

import random
import time
from array import array
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Self

import msgspec
import zstandard
from more_itertools import chunked
from msgspec.structs import asdict

from sentuit.analysis.filters import Selection
from sentuit.analysis.report import plural
from sentuit.analysis.source import CountSnapshot, CountSource, Reading, Weighted
from sentuit.counting.matcher import Match, Matcher, as_counted
from sentuit.counting.periods import MINUTE, Period
from sentuit.counting.queries import check_term, looks_like_query
from sentuit.counting.scope import Measure, Scope, Term
from sentuit.counting.tally import Labels, Totals, labels_of, minute_of
from sentuit.files.results import json_lines
from sentuit.files.streams import InputName, Progress
from sentuit.querying.file_results import file_results
from sentuit.results import Delete, Result, post_key
from sentuit.revisions import Revisions, short_key
from sentuit.settings import FileSettings
from sentuit.tweets.post import Line

_BATCH = 100  # posts that are compressed together


class FileSource(CountSource, CountSnapshot):
    """Keeps the posts compressed, with an index in order of time, so that it needs no buckets.

    A post is known by its number in the file, and counts by its first result. A term here may
    also be a subject's query. As nothing changes, the source is its own snapshot.
    """

    liveness = "file"

    def __init__(
        self, lines: Iterator[Line], settings: FileSettings, origin: InputName, tone: bool
    ) -> None:
        self._measure: Measure = "tone" if tone else "towards"
        self._revisions = Revisions()
        self._batches: list[bytearray] = []
        self._minutes = array("q")  # of each post; 0 if it has no usable time
        # For each scope, how each post counts in it, or None if the post does not match.
        self._labels: dict[Scope | None, list[Labels | None]] = {None: []}
        self._shared: dict[Labels, Labels] = {}
        self.fields_seen = set()
        self._notices: list[str] = []

        results, now = file_results(lines, settings, origin, self._notices), self.now()
        for batch in chunked(self._without_repeats(results), _BATCH):
            self._labels[None] += (self._labels_of(each, Match(each["polarity"])) for each in batch)
            self._minutes.extend(minute_of(each, now) or 0 for each in batch)
            # A copy, because zstandard's own answer holds as much memory as its input.
            self._batches.append(bytearray(zstandard.compress(json_lines(batch), 1)))
        self._by_time = array("i", sorted(range(len(self._minutes)), key=self._minutes.__getitem__))

        if last := max(self._minutes, default=0):
            self.span = Period(min(filter(None, self._minutes)), last + MINUTE)
        if undated := self._minutes.count(0):
            tweets = plural(undated, "tweet")
            self._notices.append(f"Only the all-time total has the {tweets} with no usable time.")

    def now(self) -> float:
        return time.time()

    def snapshot(self, periods: Mapping[str | None, Sequence[Period]]) -> Self:
        """Matches the terms that have not been asked for yet, in one pass."""
        if scopes := {self.scope(term) for term in periods} - self._labels.keys():
            new: dict[Scope, list[Labels | None]] = {scope: [] for scope in scopes if scope}
            matcher = Matcher(new)
            for result in self._results(range(len(self._minutes))):
                matches = matcher.matches(result)
                for scope, labels in new.items():
                    labels.append((match := matches.get(scope)) and self._labels_of(result, match))
            self.fields_seen |= matcher.fields_seen
            self._labels.update(new.items())
        return self

    def read(self, term: str | None, period: Period | None) -> Reading:
        by_post, totals = self._labels[self.scope(term)], Totals()
        counts = Counter(filter(None, map(by_post.__getitem__, self._within(period))))
        for labels, tweets in counts.items():
            totals.add(labels, tweets)
        return Reading(totals, "whole")

    def term(self, name: str | None) -> Term | None:
        if not name:
            return None
        if not (is_query := looks_like_query(name)):
            check_term(name)
        return Term(name, None, query=name if is_query else None, measure=self._measure)

    def notices(self, term: str | None) -> list[str]:
        return list(self._notices)

    def tweets(self, selection: Selection, progress: Progress | None) -> Iterator[Result]:
        return self._listed(selection.term, self._selected(selection), progress)

    def sample(self, selection: Selection, size: int) -> Weighted:
        posts = self._selected(selection)
        drawn = random.Random(0).sample(posts, min(len(posts), size))
        tweets = self._listed(selection.term, drawn)
        return [(tweet, len(posts) / len(drawn)) for tweet in tweets if not tweet.get("deleted")]

    def _without_repeats(self, results: Iterable[Result | Delete]) -> Iterator[Result]:
        seen: set[int] = set()
        for record in results:
            self._revisions.note(record)
            if isinstance(record, dict):
                if (key := short_key(post_key(record))) in seen:
                    self.repeats += 1
                else:
                    seen.add(key)
                    yield record

    def _labels_of(self, result: Result, match: Match) -> Labels:
        """Equal labels are one object, so that a post takes only a pointer in each scope."""
        labels = labels_of(result, match)
        return self._shared.setdefault(labels, labels)

    def _within(self, period: Period | None) -> Sequence[int]:
        if not period:
            return range(len(self._minutes))
        start, end = (bisect_left(self._by_time, t, key=self._minutes.__getitem__) for t in period)
        return self._by_time[start:end]

    def _selected(self, selection: Selection) -> list[int]:
        by_post = self._labels[self.scope(selection.term)]
        admitted = {labels for labels in list(self._shared) if selection.admits(asdict(labels))}
        return [post for post in self._within(selection.period) if by_post[post] in admitted]

    def _listed(
        self, term: str | None, posts: list[int], progress: Progress | None = None
    ) -> Iterator[Result]:
        scope = self.scope(term)
        matcher = Matcher([scope] if scope else [])
        for result in self._results(sorted(posts), progress):
            tweet = as_counted(result, matcher.matches_and_all(result)[scope])
            yield self._revisions.current(tweet)

    def _results(self, posts: Iterable[int], progress: Progress | None = None) -> Iterator[Result]:
        """Takes the posts in the order of the file."""
        for batch, some in groupby(posts, key=lambda post: post // _BATCH):
            lines = zstandard.decompress(self._batches[batch]).split(b"\n")
            yield from (msgspec.json.decode(lines[post % _BATCH]) for post in some)
            if progress:
                progress(batch + 1, len(self._batches))
