"""The questions that `sentuit counts`, the dashboard and Python programs ask of the counts."""

import time
from datetime import UTC, datetime
from typing import Any, Self

import orjson

from sentuit.analysis.periods import Period, period_of, split, zone_named
from sentuit.analysis.reading import Snapshot
from sentuit.analysis.report import ALL_VARIANTS, Report, Row
from sentuit.analysis.sentiment import shifts
from sentuit.counts.change import EXAMPLES_KEPT_SECONDS, microseconds
from sentuit.counts.keys import SECONDS, Grain, Keys
from sentuit.counts.state import State, Term
from sentuit.counts.store import Read, Store
from sentuit.counts.terms import term_key
from sentuit.counts.tracking import tracked_key
from sentuit.errors import SentuitError
from sentuit.polarity import POLARITIES, UNKNOWN_VARIANT
from sentuit.settings import Settings
from sentuit.tweets.countries import country_of

STALE_AFTER_SECONDS = 30
_USUAL_RANGE: dict[Grain, str] = {"minute": "1h", "hour": "24h", "day": "30d"}


class Counts:
    """Reads only. Safe to share between threads."""

    def __init__(self, settings: Settings | None = None) -> None:
        self._store = Store(settings or Settings.load())

    @classmethod
    def connect(cls, redis_url: str | None = None, namespace: str | None = None) -> Self:
        return cls(Settings.load(redis_url=redis_url, namespace=namespace))

    def query(
        self,
        *,
        term: str | None = None,
        variant: str | None = None,
        last: str | None = None,
        since: str | datetime | None = None,
        until: str | datetime | None = None,
        grain: Grain | None = None,
        timezone: str | None = None,
        retweets: bool = True,
    ) -> Report:
        """All time unless a range or a grain is given. `until` is not included."""
        zone, wanted = zone_named(timezone), _variant_named(variant)
        if grain and grain not in SECONDS:
            raise SentuitError("the grain is minute, hour or day")
        if grain and not (last or since):
            last = _USUAL_RANGE[grain]
        whole = period_of(last, since, until, zone, time.time()) if last or since or until else None
        periods = split(whole, grain, zone) if whole and grain else []
        if periods:
            whole = Period(periods[0].start, periods[-1].end)
        key = term_key(term) if term else None
        snapshot = Snapshot(self._store, key, [*periods, *filter(None, [whole])])
        tracked = snapshot.state.terms[tracked_key(snapshot.state, term)] if term else None
        if tracked and tracked.status == "removing":
            raise SentuitError(f"{term!r} is being removed")

        def local(moment: int | None) -> datetime | None:
            return datetime.fromtimestamp(moment, zone) if moment else None

        def rows(period: Period | None, variants: list[str]) -> list[Row]:
            reading = snapshot.read(period)
            start, end = map(local, period or (None, None))
            known: dict[str, Any] = {"start": start, "end": end, "status": reading.status}
            known["term"] = tracked.text if tracked else None
            return [
                Row.model_validate(known | {"variant": name} | reading.numbers(name, retweets))
                for name in variants
            ]

        summary, *variants = rows(whole, [wanted, *snapshot.read(whole).variants()])
        buckets = [rows(period, [wanted])[0] for period in periods]
        for row, shift in zip(buckets, shifts([row.sample for row in buckets]), strict=True):
            row.shift = shift
        return Report(
            summary=summary,
            variants=[
                row for row in variants if row.total and wanted in (ALL_VARIANTS, row.variant)
            ],
            buckets=buckets,
            counted_until=local(snapshot.state.counted_until),
            term_since=local(tracked.since if tracked else None),
            notices=_notices(snapshot.state, tracked, [summary, *buckets]),
        )

    def terms(self) -> list[Term]:
        return [term for _, term in sorted(self._store.state().live_terms.items())]

    def busiest_terms(self, most: int) -> list[str]:
        """The terms with the most tweets of all time."""
        terms = self._store.state().live_terms
        reads: list[Read] = [
            ("HGETALL", Keys(self._store.keys.namespace, key).total) for key in terms
        ]
        sizes = [
            sum(int(total.get(name, 0)) for name in POLARITIES)
            for total in self._store.snapshot(reads)[1]
        ]
        ranked = sorted(zip(sizes, terms, strict=True), key=lambda pair: (-pair[0], pair[1]))
        return [terms[key].text for _, key in ranked[:most]]

    def examples(
        self, term: str | None = None, variant: str | None = None, retweets: bool = True
    ) -> list[dict[str, Any]]:
        """Tweets that were counted lately, the newest first."""
        wanted = _variant_named(variant)
        keys = Keys(self._store.keys.namespace, term_key(term) if term else None)
        stored = self._store.newest(
            keys.examples, microseconds(time.time() - EXAMPLES_KEPT_SECONDS)
        )
        return [
            example
            for example in sorted(
                map(orjson.loads, stored), key=lambda each: each["created_at"] or "", reverse=True
            )
            if wanted in (ALL_VARIANTS, example["variant"]) and (retweets or not example["retweet"])
        ]


def _variant_named(name: str | None) -> str:
    if not name or name.lower() in (ALL_VARIANTS, UNKNOWN_VARIANT):
        return (name or ALL_VARIANTS).lower()
    if country := country_of(name):
        return country
    raise SentuitError(f"{name[:40]!r} is not a variant: write it like MX, or unknown")


def _notices(state: State, term: Term | None, rows: list[Row]) -> list[str]:
    if "epoch" not in state.fields:
        return ["Nothing has been counted in this namespace yet: is `sentuit run` running?"]
    notices = [f"Some counts are missing: {loss.detail}." for loss in state.losses]
    if state.rebuilding:
        notices.append("The counts are still being built from the topic.")
    elif time.time() - (state.counted_until or 0) > STALE_AFTER_SECONDS:
        notices.append("The counts are not live: no worker is counting, or it is behind.")
    if term and term.since:
        began = datetime.fromtimestamp(term.since, UTC).strftime("%Y-%m-%d %H:%M UTC")
        going = term.status == "counting back"
        notices.append(
            f"This term is counted since {began}; "
            + (
                "earlier tweets are being counted now."
                if going
                else "earlier counts are not whole."
            )
        )
    if any(row.status == "expired" for row in rows):
        notices.append(
            "Some buckets have expired: a coarser grain or rounder range is kept longer."
        )
    if undated := int(state["undated"]):
        notices.append(f"{undated:,} tweets with an impossible time count in the total alone.")
    if unreadable := int(state["unreadable"]):
        notices.append(f"{unreadable:,} records in the output topic were not results.")
    return notices
