"""A tweet's time, however it is spelled, as UTC text. A spelling that is in doubt is refused."""

import re
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import cache, lru_cache
from time import gmtime, strftime
from zoneinfo import ZoneInfo, available_timezones

from sentuit.settings import DateOrder
from sentuit.tweets.post import Unreadable

_UTC_TEXT = "%Y-%m-%dT%H:%M:%SZ"
_YEAR_10000_MS = 253_402_300_800_000
_LONGEST = 100

_NUMBER = re.compile(r"(\d+)(?:\.\d+)?", re.ASCII)
# Seconds, milliseconds, microseconds or nanoseconds since 1970, told apart by their length.
# For each length, how many of the digits are the seconds.
_EPOCH_DIGITS = {9: 9, 10: 10, 13: 10, 16: 10, 19: 10}
# 20260301, 202603010905, 20260301T090512Z and the like.
_COMPACT = re.compile(
    r"(20\d\d|19\d\d)-?(\d\d)-?(\d\d)(?:[T _]?(\d\d)(\d\d)(\d\d)?(?:\.?\d{3})?)?(?![\d:])"
)
# Ten digits that may be 2026030109, to the hour, or 2603010905, with a short year.
_LIKE_A_COMPACT_TIME = re.compile(
    r"20[012]\d(0\d|1[012])[0-3]\d[012]?\d|2\d(0[1-9]|1[012])[0-3]\d[012]\d[0-5]\d"
)
_CLOCK = re.compile(
    r"(?<![\d:+.])(?P<hour>\d\d?)"
    r"(?:[:h](?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,]\d+)?)?|(?=\s?[ap]\.?\s?m\b))"
    r"\s?(?:(?P<half>[ap])\.?\s?m\b\.?|(?:h|hs|hrs|horas)\b\.?)?",
    re.IGNORECASE,
)
_OFFSET = re.compile(r"(?:GMT|UTC)? ?([+-])(\d\d?)(?::?([03]0|45))?(?![\d:])")
_ZONE_NAME = re.compile(r"[A-Z][a-z]+(?:/[\w+-]+){1,2}|[A-Z]{1,5}\b")
# Hours east of UTC. CST, CDT, AST, BST and IST are left out: each names several zones.
_ABBREVIATIONS = {
    name: timezone(timedelta(hours=hours))
    for hours, names in {
        3: "EEST",
        2: "CEST EET",
        1: "CET WEST",
        0: "UTC GMT UT Z WET",
        -3: "ART UYT CLST PYST BRT",
        -4: "EDT CLT BOT PYT VET",
        -5: "EST COT PET ECT",
        -6: "MDT",
        -7: "MST PDT",
        -8: "PST",
    }.items()
    for name in names.split()
}
_zone_names = cache(available_timezones)
_ENGLISH_MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split()
_MONTH_NUMBERS = {name: f"{number:02}" for number, name in enumerate(_ENGLISH_MONTHS, 1)}
_SPANISH_MONTH = re.compile(
    r"\b(?:(ene(?:ro)?)|(febrero)|(marzo)|(abr(?:il)?)|(mayo)|(junio)|(julio)|(ago(?:sto)?)"
    r"|(set|sep?tiembre)|(octubre)|(noviembre)|(dic(?:iembre)?))\b"
)
# A leading `mar` is Tuesday, not March, if a month's name follows.
_SPANISH_FILLER = re.compile(
    r"^(?:(?:lun|mi[eé]|jue|vie|s[aá]b|dom)\w*|martes|mar\b(?=.*[a-z]{3}))|\b(?:del?|a las?)\b|·"
)


def read_time(
    value: object, order: DateOrder | None = None, clock: object = None, zone: object = None
) -> str | None:
    """`clock` and `zone` come from fields of their own. A time without any zone is taken as UTC."""
    if type(value) is str and not clock and zone in (None, "UTC") and (utc := _common_form(value)):
        return utc
    if type(value) is int and 10**9 <= value < 2 * 10**9:
        return second_text(value)
    if value is None or value == "" or value != value:
        return None
    try:
        if type(value) not in (str, int, float) or len(text := str(value).strip(' "')) > _LONGEST:
            raise ValueError
        if (number := _NUMBER.fullmatch(text)) and (seconds := _epoch(number[1])) is not None:
            return second_text(seconds)
        return _in_utc(_written(text, order, clock, zone))
    except (ValueError, OSError, ArithmeticError):
        raise _refusal("is not a time") from None


def record_time(timestamp_ms: int) -> str | None:
    """A Kafka record's time. Producers may leave it out (-1) or set any number."""
    return second_text(timestamp_ms // 1000) if 0 <= timestamp_ms < _YEAR_10000_MS else None


@lru_cache(256)
def second_text(seconds: int) -> str:
    return strftime(_UTC_TEXT, gmtime(seconds))


def _common_form(text: str) -> str | None:
    """A shortcut for ISO 8601 and for X's form, which nearly every message has."""
    if len(text) == 30 and text[19:26] == " +0000 ":  # Fri Mar 13 09:05:00 +0000 2026
        text = f"{text[26:]}-{_MONTH_NUMBERS.get(text[4:7])}-{text[8:10]}T{text[11:19]}Z"
    punctuation = text[4:20:3]
    try:
        moment = datetime.fromisoformat(text)
        if punctuation == "--T::Z" and len(text) == 20:
            return text
        if punctuation.startswith(("--T::", "-- ::")):
            return _in_utc(moment) if moment.utcoffset() else f"{text[:10]}T{text[11:19]}Z"
    except (ValueError, OverflowError):
        pass
    return None


def _epoch(digits: str) -> int | None:
    if digits == "0":
        return 0
    if digits[0] == "2" and _LIKE_A_COMPACT_TIME.fullmatch(digits):
        raise _refusal("could be a date with its time, or seconds since 1970")
    if len(digits) == 5:
        raise _refusal("is a spreadsheet's day number, not a date")
    return int(digits[: _EPOCH_DIGITS[len(digits)]]) if len(digits) in _EPOCH_DIGITS else None


def _written(text: str, order: DateOrder | None, clock_field: object, zone: object) -> datetime:
    """Takes the clock and the zone out of the text, and reads what is left as the date."""
    if compact := _COMPACT.match(text):
        text = "{}-{}-{} {}:{}:{}".format(*compact.groups("")).rstrip(" :") + text[compact.end() :]
    if clock_field and (":" not in text or re.search(r"[T ]0?0:00(:00(\.0+)?)?$", text)):
        # The date has no clock, or the midnight that a spreadsheet adds to every date.
        clock_text = str(clock_field)[:_LONGEST]
        has_date = re.match(r"\d{4}-\d\d-", clock_text)
        text = clock_text if has_date else f"{_CLOCK.sub('', text).rstrip('T')} {clock_text}"
    clock = _CLOCK.search(text)
    if not clock:
        return _localized(_date(text, order), time(), zone)
    before, after = text[: clock.start()], text[clock.end() :].lstrip(" ([")
    if re.search(r"(?:GMT|UTC| |^\d{4}-\d\d-\d\d)-$", before):
        raise ValueError  # this is a zone's offset, and there is no clock
    if own_zone := _OFFSET.match(after):
        # A name after the offset adds nothing: `-0600 CST`, `GMT-0600 (hora estándar central)`.
        after = re.sub(r"[(\[].*[)\]]|\b[A-Z]{3,5}\b", "", after[own_zone.end() :])
        zone = own_zone[0]
    elif own_zone := _ZONE_NAME.match(after):
        after = after[own_zone.end() :].lstrip(")]")
        if not zone or own_zone[0] in _ABBREVIATIONS or "/" in own_zone[0]:
            zone = own_zone[0]
    elif zone and re.search(r"\d{4}", before) and not re.search(r"\d", after):
        after = ""  # a name such as "Hora estándar romance", which the zone's own field replaces
    day_text = re.sub(r"(?<=\d)[T_]$", "", before) + " " + after
    hour, minute, second = (int(clock[part] or 0) for part in ("hour", "minute", "second"))
    if clock["half"] and hour <= 12:
        hour = hour % 12 + 12 * (clock["half"] in "pP")
    return _localized(_date(day_text, order), time(hour, minute, second), zone)


@lru_cache(4096)
def _date(text: str, order: DateOrder | None) -> date:
    from dateutil import parser  # slow to import, and only unusual spellings need it

    text = _SPANISH_FILLER.sub(" ", text.lower()).strip(" ,-")
    text = _SPANISH_MONTH.sub(lambda month: _ENGLISH_MONTHS[(month.lastindex or 0) - 1], text)
    numbers = re.findall(r"\d+", text)
    if len(numbers) != (3 if re.fullmatch(r"[\d\W]+", text) else 2) or max(map(len, numbers)) > 4:
        raise ValueError  # a part is missing, or the text holds more than a date
    if len(numbers[0]) == 4:
        order = "mdy"

    def parse(day_first: bool, filler: int = 1) -> datetime:
        default = datetime(2000 + filler, filler, filler, tzinfo=UTC)
        return parser.parse(text, default=default, dayfirst=day_first)

    day = parse(order == "dmy")
    # dateutil fills a missing part from the default, so a second default shows if it had to.
    if day != parse(order == "dmy", 3) or day.time() != time():
        raise ValueError
    if order is None and (day != parse(True) or re.fullmatch(r"\d\d-\d\d-\d\d", text)):
        raise _refusal("could be day/month or month/day", ", or give --date-order")
    return day.date()


def _localized(day: date, clock: time, zone: object) -> datetime:
    moment = datetime.combine(day, clock, _zone(str(zone).strip()[:_LONGEST]) if zone else UTC)
    if moment.utcoffset() != moment.replace(fold=1).utcoffset():
        raise _refusal("falls in the hour when that zone's clocks change")
    return moment


@lru_cache(256)
def _zone(name: str) -> tzinfo:
    if name.upper() in _ABBREVIATIONS:
        return _ABBREVIATIONS[name.upper()]
    offset = _OFFSET.fullmatch(f"+{name}" if name[:1].isdigit() else name)
    # Three digits, as in -300, may be minutes or hours and minutes.
    if offset and int(offset[2]) <= 14 and not re.fullmatch(r"[+-]?\d{3}", name):
        size = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(-size if offset[1] == "-" else size)
    if "/" in name and name in _zone_names():
        return ZoneInfo(name)
    raise _refusal("has a time zone that is unknown, or that names several zones")


def _in_utc(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat()[:19] + "Z"


def _refusal(problem: str, remedy: str = "") -> Unreadable:
    return Unreadable(
        "bad_field", f"created_at {problem}: write it like 2026-03-01T09:05:12Z{remedy}"
    )
