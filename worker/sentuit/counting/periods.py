"""Ranges of time, and the stored buckets that cover them. Pure."""

import re
from datetime import datetime, timedelta, tzinfo
from typing import Literal, NamedTuple

from sentuit.errors import SentuitError

Grain = Literal["minute", "hour", "day"]
RowGrain = Grain | Literal["week"]
"""The size of a report's rows. A week is not stored, but summed from its days."""
Bucket = tuple[Grain, int]
"""A grain, and the start in epoch seconds."""

MINUTE, HOUR, DAY, WEEK = 60, 3600, 86_400, 604_800
SECONDS: dict[Grain, int] = {"minute": MINUTE, "hour": HOUR, "day": DAY}
FIRST_DAY = 1_136_073_600  # 2006-01-01, before the first tweet
MAX_ROWS = 5000

_UNITS = {"m": MINUTE, "min": MINUTE, "h": HOUR, "d": DAY, "w": WEEK}


class Period(NamedTuple):
    """In epoch seconds. The end is not included."""

    start: int
    end: int

    @property
    def seconds(self) -> int:
        return self.end - self.start


def seconds_in(duration: str) -> int:
    match = re.fullmatch(r"(\d{1,6})\s*(min|[mhdw])", duration.strip().lower())
    if not match or not int(match[1]):
        raise SentuitError(f"{duration[:40]!r} is not a duration: write it like 30m, 2h, 7d or 4w")
    return int(match[1]) * _UNITS[match[2]]


def period_of(
    last: str | None,
    since: str | datetime | None,
    until: str | datetime | None,
    zone: tzinfo,
    now: float,
) -> Period:
    """Widened to whole minutes. `until` is not included, unless it is the same day as `since`."""
    if last and since:
        raise SentuitError("give either `last` or `since`, not both")
    end = _epoch(until, zone) if until else now
    start = _epoch(since, zone) if since else FIRST_DAY
    latest = now + 2 * DAY  # no bucket starts after it
    if (
        FIRST_DAY <= start == end <= latest
        and start == (day := bucket_at(int(start), "day", zone)).start
    ):
        end = day.end
    if last:
        start = end - seconds_in(last)
        # Finer buckets that far back have expired, under the default retention.
        start -= start % (
            MINUTE if end - start <= DAY else HOUR if end - start <= 60 * DAY else DAY
        )
    if start >= end:
        raise SentuitError("the range is empty: its start is not before its end")
    start, end = (int(min(max(moment, FIRST_DAY), latest)) for moment in (start, end))
    return Period(start - start % MINUTE, end + (-end % MINUTE if until else MINUTE - end % MINUTE))


def bucket_at(moment: int, grain: RowGrain, zone: tzinfo) -> Period:
    """The local minute, hour, day or week that holds a moment. A week starts on Monday."""
    local = datetime.fromtimestamp(moment, zone).replace(second=0)
    if grain in ("day", "week"):  # by the calendar: a local day may have 23 or 25 hours
        days, past = (7, local.weekday()) if grain == "week" else (1, 0)
        midnight = local.replace(hour=0, minute=0, fold=0) - timedelta(past)
        return Period(int(midnight.timestamp()), int((midnight + timedelta(days)).timestamp()))
    start = moment - moment % MINUTE - (local.minute * MINUTE if grain == "hour" else 0)
    return Period(start, start + SECONDS[grain])


def split(period: Period, grain: RowGrain, zone: tzinfo) -> list[Period]:
    """The local minutes, hours, days or weeks that the period touches."""
    if grain != "week" and period.seconds / SECONDS[grain] > MAX_ROWS:
        raise SentuitError(
            f"that range has over {MAX_ROWS:,} {grain}s: shorten it, or choose a coarser grain"
        )
    periods = [bucket_at(period.start, grain, zone)]
    while (start := periods[-1].end) < period.end:
        periods.append(Period(start, bucket_at(start, grain, zone).end))
    return periods


def cover(period: Period) -> list[Bucket]:
    """The fewest stored buckets that make up the period exactly."""
    buckets, start = [], max(period.start, FIRST_DAY)
    while start < period.end:
        aligned = (each for each in reversed(SECONDS) if start % SECONDS[each] == 0)
        grain = next(each for each in aligned if start + SECONDS[each] <= period.end)
        buckets.append((grain, start))
        start += SECONDS[grain]
    return buckets


def _epoch(moment: str | datetime, zone: tzinfo) -> float:
    try:
        parsed = datetime.fromisoformat(moment.strip()) if isinstance(moment, str) else moment
        return (parsed if parsed.tzinfo else parsed.replace(tzinfo=zone)).timestamp()
    except (ValueError, OverflowError):
        raise SentuitError(
            f"{str(moment)[:40]!r} is not a time: write it like 2026-03-01 or 2026-03-01T09:05"
        ) from None
