"""A tweet's time, however it is spelled, as UTC text."""

import re
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from time import gmtime, strftime
from typing import Literal

from dateutil import parser

from sentuit.tweets.post import Unreadable

DateOrder = Literal["dmy", "mdy"]

_EPOCH = re.compile(r"\d{9,13}(\.\d+)?")
_DIGITS_OF_A_DATE = re.compile(r"20\d{6}(\d{6})?")  # as an epoch: the year 1970, or after 2600
_TWITTER = re.compile(r"\w{3} \w{3} \d\d \d\d:\d\d:\d\d [+-]\d{4} \d{4}")
_YEAR_FIRST = re.compile(r"\d{4}\D|\d{8}")
_FIRST_MILLISECONDS = 10**11  # as seconds, this would be the year 5138
_YEAR_10000_MS = 253_402_300_800_000
_MONTHS = "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre"


class _Bilingual(parser.parserinfo):
    JUMP = [*parser.parserinfo.JUMP, "de", "del"]  # noqa: RUF012
    MONTHS = [  # noqa: RUF012
        (*english, spanish, spanish[:3])  # type: ignore[misc]
        for english, spanish in zip(parser.parserinfo.MONTHS, _MONTHS.split(), strict=True)
    ]


_SPELLED = parser.parser(_Bilingual())


def read_time(value: object, order: DateOrder | None = None) -> str | None:
    """A time without a zone is taken as UTC."""
    if value is None or value == "":
        return None
    try:
        moment = _moment(value, order)
        if moment.tzinfo:
            moment = moment.astimezone(UTC)
    except (ValueError, OSError, ArithmeticError):
        raise Unreadable(
            "bad_field", "created_at is not a time: write it like 2026-03-01T09:05:12Z"
        ) from None
    return moment.isoformat()[:19] + "Z"


def record_time(timestamp_ms: int) -> str | None:
    """A Kafka record's time. Producers may leave it out (-1) or set any number."""
    if not 0 <= timestamp_ms < _YEAR_10000_MS:
        return None
    return strftime("%Y-%m-%dT%H:%M:%SZ", gmtime(timestamp_ms // 1000))


def _moment(value: object, order: DateOrder | None) -> datetime:
    if isinstance(value, int) and _DIGITS_OF_A_DATE.fullmatch(str(value)):
        value = str(value)
    if isinstance(value, int | float) and not isinstance(value, bool):
        return datetime.fromtimestamp(value / 1000 if value >= _FIRST_MILLISECONDS else value, UTC)
    if not isinstance(value, str) or len(value) > 80:
        raise ValueError
    value = value.strip()
    if _EPOCH.fullmatch(value):
        return _moment(float(value), order)
    if _TWITTER.fullmatch(value):
        return parsedate_to_datetime(value)
    try:
        return datetime.fromisoformat(value)
    except ValueError:
        return _spelled(value, "mdy" if _YEAR_FIRST.match(value) else order)


def _spelled(text: str, order: DateOrder | None) -> datetime:
    def parse(day_first: bool, filler: int) -> datetime:
        default = datetime(2000 + filler, filler, filler, tzinfo=UTC)
        return _SPELLED.parse(text, default, tzinfos=_numeric_zone, dayfirst=day_first)

    # dateutil reads GMT-3 as POSIX does, three hours east; people mean west.
    text = re.sub(r"(?:GMT|UTC)(?=[+-]\d)", "", text)
    text = re.sub(r"\b([ap])\.\s?m\.", r"\1m", text)
    moment = parse(order == "dmy", 1)
    if moment != parse(order == "dmy", 3):
        raise ValueError  # the year, month or day is missing
    if order is None and moment != parse(True, 1):
        raise Unreadable(
            "bad_field",
            "created_at could be day/month or month/day: write it like 2026-03-01, "
            "or give a table's --date-order",
        )
    return moment


def _numeric_zone(name: str | None, offset: int | None) -> int | None:
    if name and offset is None:
        raise ValueError  # CST, for one, names several zones
    return offset
