"""Which field gives a post's time. An X id holds that time too, so each can settle the other."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime

from sentuit.settings import DateOrder
from sentuit.tweets.fields import Fields, find_fields, normalized
from sentuit.tweets.ids import posted_at
from sentuit.tweets.post import Json, Unreadable
from sentuit.tweets.times import read_time, second_text

Found = tuple[str, str]
"""A value, and the name of the field that gave it."""

_WIDEST_ZONE, _ZONE_STEP, _DAY = 14 * 3600, 1800, 86_400
_LIKE_A_ZONE = re.compile(
    r"[+-]\d\d?(?::?\d\d)?$|UTC|GMT|[A-Z]{2,3}T$|(?:Africa|America|Asia|Atlantic|Europe|Pacific)/"
)
_HAS_DATE = re.compile(r"\d{9}|\d{4}.*\d:\d|\d:\d.*\d{4}|\d[-/]\d\d?[-/]\d")
_LIKE_A_DATE = re.compile(r"^1\d{9}(?:\d{3})?$|\d:\d\d|\d[-/.]\d\d?[-/.]\d")
_HAS_OWN_ZONE = re.compile(r":\d\d(?:\.\d+)? ?(?:Z|UTC|GMT|[+-]\d)|^\d{9}")
_ID_OR_ADDRESS = re.compile(r"""(?:https?://\S*/status/|=?["'x])?(\d{15,19})(?:"|[/?]\S*)?""")
_DAY_AND_MONTH = re.compile(r"^(\d{4}-|)(0?[1-9]|1[012])([-/.])(0?[1-9]|1[012])(?!\d)")
_DATE_COLUMN = re.compile(r"date|fecha|tweet|post|publi|time$|hora")  # not a `timestamp` of storage
_LONGEST_TIME = 60
_MIDNIGHT = "T00:00:00Z"


def post_time(
    fields: Fields, row: Json, post_id: str | None, order: DateOrder | None
) -> Found | None:
    """The time in the `created_at` field, unless an X id agrees only with another reading.

    That reading may be of another field, in another zone, or with day and month swapped.
    """
    posted = posted_at(post_id) if post_id and not _is_beyond_doubt(fields, row) else None
    try:
        named = _named_time(fields, order)
    except Unreadable:
        if posted and (settled := _settled_time(fields, row, posted)):
            return settled
        raise
    if posted and named and _agrees(named[0], posted):
        return named
    if posted and (settled := _settled_time(fields, row, posted)):
        return settled
    return _later_date(row, named, order) if named and "followers" in fields else named


def id_posted_at(moment: str, row: Json) -> Found | None:
    """An X id that was made at this moment, from any field that holds one or a post's address."""
    for name, value in row.items():
        found = type(value) in (str, int) and _ID_OR_ADDRESS.fullmatch(str(value))
        if found and _agrees(moment, posted_at(found[1]) or 0) and not moment.endswith(_MIDNIGHT):
            return found[1], name
    return None


def _named_time(fields: Fields, order: DateOrder | None) -> Found | None:
    field, clock, zone = "created_at", fields.get("time"), fields.get("zone")
    if field not in fields:
        if not (clock and _HAS_DATE.search(str(clock)[:100])):
            return None
        field, clock = "time", None
    if "perhaps_zone" in fields and not zone and _LIKE_A_ZONE.match(str(fields["perhaps_zone"])):
        zone = fields["perhaps_zone"]
    match = fields["matches"][field]
    # X's `created_at` is in UTC. A zone beside it and a number of followers is the profile's.
    if zone and (
        match.name.endswith("utc") or (match.name == "createdat" and "followers" in fields)
    ):
        zone = None
    if "date_order" in fields and not order:
        order = "dmy" if fields["date_order"] == "dmy" else "mdy"
    moment = read_time(fields[field], order, clock, zone)
    return (moment, match.key) if moment else None


def _later_date(row: Json, named: Found, order: DateOrder | None) -> Found:
    """Among a profile's columns, `created_at` is the account's if a date column is days later."""
    if normalized(named[1]) != "createdat":
        return named
    others = {name: cell for name, cell in row.items() if _DATE_COLUMN.match(normalized(name))}
    with suppress(Unreadable):
        other = _named_time(find_fields(others), order)
        if other and _seconds(other[0]) > _seconds(named[0]) + 2 * _DAY:
            return other
    return named


def _is_beyond_doubt(fields: Fields, row: Json) -> bool:
    """Whether the time is in UTC, and the row has no spare column that could be a second date."""
    moment = fields.get("created_at")
    is_utc = type(moment) is str and (moment[-1:] == "Z" or " +0000 " in moment)
    if not (is_utc or type(moment) is int):
        return False
    if len(row) < len(fields):  # every key has given a field
        return True
    account = row.get("user") or row.get("User") or row.get("author") or row.get("account")
    return type(account) is dict  # so the account's date is in there


def _settled_time(fields: Fields, row: Json, posted: int) -> Found | None:
    """The first reading that the id agrees with. One with a clock wins over a date alone."""
    day = None
    for found in _readings(fields, row, posted):
        if _agrees(found[0], posted):
            if not found[0].endswith(_MIDNIGHT):
                return found
            day = day or found
    return day


def _readings(fields: Fields, row: Json, posted: int) -> Iterator[Found]:
    """Every time that a field could mean. A local time is put in the zone that fits the id."""
    if "created_at" in fields:
        row = {fields["matches"]["created_at"].key: fields["created_at"]} | row
    for name, value in row.items():
        text = value if type(value) is str else str(value) if type(value) is int else ""
        if not (6 <= len(text) <= _LONGEST_TIME and _LIKE_A_DATE.search(text)):
            continue
        # Day and month may have changed places, even in a date that a spreadsheet has converted.
        for spelling in dict.fromkeys([text, _DAY_AND_MONTH.sub(r"\1\4\3\2", text)]):
            with suppress(Unreadable):
                moment = read_time(spelling, "dmy", fields.get("time"), "UTC") or ""
                gap = posted - _seconds(moment)
                is_local = not (moment.endswith(_MIDNIGHT) or _HAS_OWN_ZONE.search(text))
                if is_local and abs(gap) <= _WIDEST_ZONE + 60:
                    moment = second_text(posted - gap + round(gap / _ZONE_STEP) * _ZONE_STEP)
                yield moment, name


def _agrees(moment: str, posted: int) -> bool:
    """Exports may round the seconds or leave them out, or give only the date in any zone."""
    gap = posted - _seconds(moment)
    if -2 <= gap <= 2:
        return True
    if moment.endswith(_MIDNIGHT):
        return -_WIDEST_ZONE <= gap < _DAY + _WIDEST_ZONE
    return moment.endswith("00Z") and 0 < gap < 60


def _seconds(moment: str) -> int:
    return int(datetime.fromisoformat(moment).timestamp())
