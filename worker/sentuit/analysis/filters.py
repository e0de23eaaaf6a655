"""A user's filter, checked and turned into exact periods."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime, tzinfo
from typing import Any, Literal, Self, TypedDict
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from sentuit.counting.periods import DAY, HOUR, Grain, Period, RowGrain, period_of, split
from sentuit.errors import SentuitError
from sentuit.results import POLARITIES, UNKNOWN_VARIANT
from sentuit.tweets.countries import country_of

ALL_VARIANTS = "all"

_DEFAULT_RANGE = {"minute": "1h", "hour": "24h", "day": "30d", "week": "8w", "auto": "24h"}


class Filter(TypedDict, total=False):
    """The keywords of every question. With no range and no grain, it is about all time."""

    term: str | None
    variant: str | None
    last: str | None
    since: str | datetime | None
    until: str | datetime | None
    grain: RowGrain | Literal["auto"] | None
    timezone: str | None
    retweets: bool
    polarity: str | None
    """For lists of tweets and explanations. A report always has all four."""


@dataclass(frozen=True)
class Selection:
    """The tweets that a filter asks about, and the buckets to show them in."""

    term: str | None
    variant: str | None
    """None is all."""
    retweets: bool
    polarity: str | None
    zone: tzinfo
    period: Period | None = None
    """None is all time."""
    grain: RowGrain | None = None
    buckets: tuple[Period, ...] = ()

    @classmethod
    def of(cls, given: Filter, now: float, span: Period | None = None) -> Self:
        """A grain with no start covers a file's `span`, or else a default range that ends now."""
        if unknown := given.keys() - Filter.__annotations__.keys():
            raise TypeError(f"{min(unknown)!r} is not a filter")
        grain, last = given.get("grain"), given.get("last")
        since, until = given.get("since"), given.get("until")
        if grain and grain not in _DEFAULT_RANGE:
            raise SentuitError("the grain is minute, hour, day, week or auto")
        selection = cls(
            term=given.get("term") or None,
            variant=_variant_named(given.get("variant")),
            retweets=given.get("retweets", True),
            polarity=_polarity_named(given.get("polarity")),
            zone=_zone_named(given.get("timezone")),
        )
        if not (grain or last or since or until):
            return selection
        length = last
        if grain and span and not (last or since):
            since, until = selection.local(span.start), until or selection.local(span.end)
        elif grain and not (last or since):
            length = _DEFAULT_RANGE[grain]
        period = period_of(length, since, until, selection.zone, now)
        selection = replace(selection, period=period)
        if grain == "auto":
            return selection.in_buckets(_grain_for(period), widen=False)
        return selection.in_buckets(grain, widen=not last) if grain else selection

    def in_buckets(self, grain: RowGrain, *, widen: bool) -> Self:
        """Either widens the period to whole buckets, or cuts the first and last to the period."""
        assert self.period
        start, end = self.period
        buckets = split(self.period, grain, self.zone)
        if not widen:
            buckets = [Period(max(start, each.start), min(end, each.end)) for each in buckets]
        period = Period(buckets[0].start, buckets[-1].end)
        return replace(self, period=period, grain=grain, buckets=tuple(buckets))

    def coarser(self) -> Self | None:
        """The same range in stored buckets that are kept longer, if there are any."""
        if self.grain == "minute":
            return self.in_buckets("hour", widen=True)
        if any(bucket.seconds != DAY or bucket.start % DAY for bucket in self.buckets):
            return replace(self, zone=UTC).in_buckets("day", widen=True)
        return None

    def admits(self, result: Mapping[str, Any]) -> bool:
        """Checks the variant, the polarity and retweets, but not the term or the time."""
        return (
            self.variant in (None, result["variant"])
            and self.polarity in (None, result["polarity"])
            and (self.retweets or not result["retweet"])
        )

    def covers(self, minute: int | None) -> bool:
        """None is for a tweet with no usable time."""
        return not self.period or self.period.start <= (minute or 0) < self.period.end

    def local(self, moment: int | None) -> datetime | None:
        return datetime.fromtimestamp(moment, self.zone) if moment else None


def _grain_for(period: Period) -> Grain:
    return (
        "minute" if period.seconds <= 7 * HOUR else "hour" if period.seconds <= 8 * DAY else "day"
    )


def _zone_named(name: str | None) -> tzinfo:
    if not name or name.upper() == "UTC":
        return UTC
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise SentuitError(
            f"{name[:60]!r} is not a time zone: write it like America/Mexico_City"
        ) from None


def _variant_named(name: str | None) -> str | None:
    if not name or name.lower() == ALL_VARIANTS:
        return None
    if name.lower() == UNKNOWN_VARIANT:
        return UNKNOWN_VARIANT
    if country := country_of(name):
        return country
    raise SentuitError(f"{name[:40]!r} is not a variant: write it like MX, or unknown")


def _polarity_named(name: str | None) -> str | None:
    if name and name.upper() not in POLARITIES:
        raise SentuitError(f"{name[:40]!r} is not a polarity: write N, NEU, NONE or P")
    return name.upper() if name else None
