"""The counts and the stored tweets in Redis, as a source for reports."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from functools import cache
from itertools import islice

from sentuit.analysis.filters import Selection
from sentuit.analysis.report import plural
from sentuit.analysis.source import CountSnapshot, CountSource, Liveness, Reading, Weighted
from sentuit.counting.periods import DAY, FIRST_DAY, Period, cover
from sentuit.counting.scope import Term, not_tracked
from sentuit.files.streams import Progress
from sentuit.results import Result
from sentuit.settings import Settings
from sentuit.store.client import Store
from sentuit.store.samples import newest, sample
from sentuit.store.snapshot import Snapshot, busiest_terms

_STALE_AFTER_SECONDS = 30
_LIVENESS_NOTICES = {
    "empty": "Nothing has been counted in this namespace yet: is `sentuit run` running?",
    "rebuilding": "The counts are still being built from the topic.",
    "behind": "The counts are not live: no worker is counting, or it is behind.",
}


class RedisSource(CountSource):
    def __init__(self, settings: Settings) -> None:
        self._store = Store(settings)

    def now(self) -> float:
        return self._store.clock()

    def snapshot(self, periods: Mapping[str | None, Sequence[Period]]) -> "RedisSnapshot":
        return RedisSnapshot(self._store, periods)

    def busiest(self, period: Period | None, most: int) -> list[str]:
        return busiest_terms(self._store, cover(period or _all_time(self._store)), most)


class RedisSnapshot(CountSnapshot):
    def __init__(self, store: Store, periods: Mapping[str | None, Sequence[Period]]) -> None:
        self._store = store
        self._covers = {period: cover(period) for period in set().union(*periods.values())}
        wanted = {
            term: set().union(*map(self._covers.__getitem__, periods[term])) for term in periods
        }
        self._counts = Snapshot(store, wanted)
        self._state = state = self._counts.state
        self._term = cache(state.term)  # every reading asks for it
        self.fields_seen = state.fields_seen
        self._lost_before = max((loss.before for loss in state.losses), default=0)
        self.counted_until, self.repeats = state.counted_until, state.repeats
        self.liveness: Liveness = "live"
        if not state.exists:
            self.liveness = "empty"
        elif state.rebuilding:
            self.liveness = "rebuilding"
        elif store.clock() - (self.counted_until or 0) > _STALE_AFTER_SECONDS:
            self.liveness = "behind"

    def read(self, term: str | None, period: Period | None) -> Reading:
        buckets = self._covers[period] if period else [None]
        totals, has_gaps = self._counts.counts(term, *buckets)
        since = tracked.since if (tracked := self.term(term)) else None
        if has_gaps and not totals:
            return Reading(totals, "expired")
        if since and period and period.end <= since and not totals:
            return Reading(totals, "untracked")
        start = period.start if period else 0
        begins_too_early = start < self._lost_before or (since and start <= since)
        is_short = has_gaps or begins_too_early or self.liveness in ("empty", "rebuilding")
        return Reading(totals, "partial" if is_short else "whole")

    def term(self, name: str | None) -> Term | None:
        if name and not self._term(name):
            raise not_tracked(name)
        return self._term(name) if name else None

    def terms(self) -> Mapping[str, Term]:
        return self._state.live_terms

    def notices(self, term: str | None) -> list[str]:
        state = self._state
        notices = state.notices()
        if self.liveness != "live":
            notices.append(_LIVENESS_NOTICES[self.liveness])
        if (tracked := self.term(term)) and tracked.since:
            began = f"{datetime.fromtimestamp(tracked.since, UTC):%Y-%m-%d %H:%M} UTC"
            is_backfilling = tracked.status == "counting back"
            earlier = "tweets are being counted now" if is_backfilling else "counts are not whole"
            notices.append(f"{tracked.text!r} is counted since {began}; earlier {earlier}.")
        if state.undated:
            undated = plural(state.undated, "tweet")
            notices.append(f"Only the all-time total has the {undated} with an impossible time.")
        if state.unreadable:
            unreadable = plural(state.unreadable, "record")
            notices.append(f"Of the output topic, {unreadable} could not be read as results.")
        return notices

    def tweets(self, selection: Selection, progress: Progress | None) -> Iterator[Result]:
        from sentuit.querying.topic import counted_results  # reports need no Kafka client

        if self._state.exists:
            scope = self.scope(selection.term)
            yield from counted_results(self._store, self._state, scope, selection, progress)

    def sample(self, selection: Selection, size: int) -> Weighted:
        period = selection.period or _all_time(self._store)
        stored = sample(self._store, self.scope(selection.term), period, size)
        return [each for each in stored if selection.admits(each[0])]

    def newest(self, selection: Selection, most: int) -> list[Result]:
        period = selection.period or _all_time(self._store)
        stored = newest(self._store, self.scope(selection.term), period, selection.polarity)
        return list(islice(filter(selection.admits, stored), most))


def _all_time(store: Store) -> Period:
    return Period(FIRST_DAY, (int(store.clock()) // DAY + 2) * DAY)
