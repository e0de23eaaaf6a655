"""Ids as exports spell them, and what an id of X tells."""

import re
from contextlib import suppress

from sentuit.results import SHORTEST_X_ID, Delete
from sentuit.tweets.escapes import whole_characters
from sentuit.tweets.post import MAX_FIELD_LENGTH, MISSING, Unreadable
from sentuit.tweets.times import read_time

X_ADDRESS = re.compile(r"https?://(?:\w+\.)?(?:twitter|x)\.com/\S*?/status(?:es)?/(\d+)")
NO_ID = (None, 0, -1, "0", "0.0", "-1", "False", "FALSE", "false")
"""What exports write for the id of a post that was not retweeted or replied to."""

_X_EPOCH_MS = 1_288_834_974_657
# Exports keep spreadsheets from rounding an id by making it text: "123", ="123", '123, x123.
_GUARDED_ID = re.compile(r"""=?"(\d+)"|(?:['x\t]|(?i:id):? ?)(\d{15,20})'?|(\d{1,15})\.0""")
_GROUPED_ID = re.compile(r"\d{1,3}(?:[,.\s]\d{3}){5,6}")  # with separators of thousands
_ROUNDED_ID = re.compile(r"\d[.,]?\d*E\+\d+|\d{16,}\.0", re.IGNORECASE)


def read_id(value: object) -> str | None:
    """None for no id, and for one that a spreadsheet has rounded, which many posts may share."""
    if type(value) is str and value.isdigit() and len(value) <= MAX_FIELD_LENGTH:
        return value
    if type(value) is int and abs(value) < 10**30:
        return str(value)
    if value is None or value != value:
        return None
    if type(value) in (str, int, float) and len(text := str(value)) <= MAX_FIELD_LENGTH:
        if guarded := _GUARDED_ID.fullmatch(text):
            return guarded[guarded.lastindex or 0]
        if _GROUPED_ID.fullmatch(text):
            return re.sub(r"\D", "", text)
        if _ROUNDED_ID.fullmatch(text):
            return None
        if type(value) is not float:
            return None if text.strip() in MISSING else whole_characters(text.strip())
    raise Unreadable(
        "bad_field", f"id is not a string or integer of at most {MAX_FIELD_LENGTH} characters"
    )


def other_id(value: object) -> str | None:
    """The id of an account or of another post. A bad one is no reason to reject this post."""
    if type(value) is str and value.isdigit() and 1 < len(value) < MAX_FIELD_LENGTH:
        return value
    if type(value) is str and (address := X_ADDRESS.match(value[:MAX_FIELD_LENGTH])):
        return address[1]
    try:
        return None if value is None or value in NO_ID else read_id(value)
    except Unreadable:
        return None


def is_spoiled(given: str, true: str) -> bool:
    """Whether `given` is the true id after a prefix, or with zeros past its fifteenth digit."""
    return given == true[:15].ljust(len(true), "0") or given.endswith(f":{true}")


def posted_at(identifier: str) -> int | None:
    """If this is an id of X, the second when it was made. X keeps that in all but the last 22 bits.

    Any long number gives some time, so believe it only where another field agrees.
    """
    if SHORTEST_X_ID <= len(identifier) < 20 and identifier.isdecimal():
        return ((int(identifier) >> 22) + _X_EPOCH_MS) // 1000
    return None


def deletes_of(
    platform: str, identifier: object, moment: object = None, is_account: bool = False
) -> list[Delete]:
    """The delete that a notice asks for, if it has an id. It holds even if its time is bad."""
    if identifier is None:
        return []
    if not (own := read_id(identifier)):
        raise Unreadable("bad_field", "the id to delete is empty or was rounded: send it as text")
    deleted_at = None
    with suppress(Unreadable):
        deleted_at = read_time(moment)
    return [Delete(own, platform, deleted_at, own if is_account else None)]
