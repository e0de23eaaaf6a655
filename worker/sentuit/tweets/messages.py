"""One message's bytes in; its posts and rejects out. Pure, and never raises."""

import json
import re
from collections.abc import Iterable, Mapping
from typing import Any

import orjson

from sentuit.settings.reading import ReadingSettings
from sentuit.tweets.countries import SPANISH_SPEAKING, read_variant
from sentuit.tweets.envelopes import NO_INCLUDES, Includes, at, fields_of
from sentuit.tweets.fields import match_names
from sentuit.tweets.post import (
    MAX_FIELD_LENGTH,
    MAX_NESTING,
    MAX_PAGE_POSTS,
    MAX_RECORD_BYTES,
    MAX_TEXT_LENGTH,
    Delete,
    Post,
    Reject,
    Unreadable,
    as_bytes,
)
from sentuit.tweets.times import read_time

Item = Post | Reject | Delete | None
"""None stands for an event that is not a post."""

_LIKE_JSON = re.compile(r'\s*(?:\[\s*)?\{\s*(?:"|\}\s*\]?\s*$)')
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")
_MANUAL_RETWEET = re.compile(r"RT @\w+:")
_TOO_DEEP = f"the JSON nests more than {MAX_NESTING} levels"


class MessageReader:
    """Reads messages under the user's settings for fields, kept fields and dates."""

    def __init__(self, settings: ReadingSettings | None = None) -> None:
        self._paths = settings.paths if settings else {}

    def read(self, message: bytes | None) -> list[Item]:
        """One item, or one for each place in a page."""
        return read_message(message)

    def columns(self, names: Iterable[str]) -> dict[str, str]:
        """For each field that one of these column names would give, that name."""
        return match_names(names, self._paths)

    def with_settings(self, message: bytes) -> bytes:
        """The message in a form that any worker reads as this reader would."""
        return message


def row_message(row: Mapping[str, object]) -> bytes:
    """A table's row as a message: a JSON object with every cell under its column's name."""
    return orjson.dumps(row, default=str)


def read_message(message: bytes | None) -> list[Item]:
    """One item, or one for each place in a page."""
    if not message:
        return [None]
    try:
        text = decoded(message)
        if not _LIKE_JSON.match(text):
            return [read_text(text.strip(), message) if text.strip() else None]
        return _read_json(parsed(text), message)
    except Unreadable as error:
        return [Reject(error.reason, error.detail, message)]
    except Exception as error:  # otherwise one message could stop its partition for good
        return [Reject("bad_field", f"reading it failed with {type(error).__name__}", message)]


def read_text(text: object, original: Any) -> Post:
    if not isinstance(text, str) or not text or text.isspace():
        raise Unreadable("no_text", "the text is empty or is not a string")
    if len(text) > MAX_TEXT_LENGTH:
        raise Unreadable("too_long", f"the text has over {MAX_TEXT_LENGTH:,} characters")
    return Post(_mended(text), retweet=bool(_MANUAL_RETWEET.match(text)), original=original)


def decoded(message: bytes) -> str:
    if len(message) > MAX_RECORD_BYTES:
        raise Unreadable("too_large", f"the record has over {MAX_RECORD_BYTES:,} bytes")
    advice = "save or send it as UTF-8"
    if b"\0" in message:
        raise Unreadable("not_utf8", f"a zero byte shows UTF-16 or binary data: {advice}")
    try:
        return message.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise Unreadable("not_utf8", f"byte {error.start} is not UTF-8: {advice}") from None


def parsed(text: str) -> Any:
    # Faster parsers round ids past 64 bits and refuse half an emoji.
    try:
        value = json.loads(text)
    except RecursionError:
        raise Unreadable("too_deep", _TOO_DEEP) from None
    except ValueError as error:
        raise Unreadable("bad_json", str(error)[:200]) from None
    if text.count("{") + text.count("[") > MAX_NESTING and _nests_too_deep(value):
        raise Unreadable("too_deep", _TOO_DEEP)
    return value


def _nests_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_NESTING):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
        if not level:
            return False
    return True


def _read_json(value: Any, message: bytes) -> list[Item]:
    if isinstance(value, dict) and "payload" in value:
        if "schema" in value or value.get("event") == "update":  # Kafka Connect's wrapper
            value = value["payload"]
        if value is None:
            return [None]
        if isinstance(value, str):
            if not _LIKE_JSON.match(value):
                return [read_text(value, message)]
            value = parsed(value)
    includes, variant = NO_INCLUDES, at(value, "variant")
    if isinstance(value, dict) and "text" not in value:
        body = value.get("data", value.get("statuses"))
        if isinstance(body, dict | list):
            value, includes = body, Includes(value.get("includes"))
    if isinstance(value, list):
        if len(value) > MAX_PAGE_POSTS:
            raise Unreadable("too_large", f"the page has over {MAX_PAGE_POSTS:,} posts")
        return [_read_post(post, includes, variant, post) for post in value] or [None]
    return [_read_post(value, includes, variant, message)]


def _read_post(value: object, includes: Includes, variant: object, original: Any) -> Item:
    try:
        if not isinstance(value, dict):
            raise Unreadable("no_text", "the post is not a JSON object")
        fields = fields_of(value, includes)
        if fields is None:
            return None
        post = read_text(fields.text, original)
        post.id = _read_id(fields.id)
        post.created_at = read_time(fields.created_at)
        post.retweet |= fields.retweet
        post.url = _read_url(fields.url)
        if given := read_variant(value.get("variant", variant)):
            post.variant, post.variant_source = given, "given"
        elif (country := str(fields.country).upper()) in SPANISH_SPEAKING:
            post.variant, post.variant_source = country, "place"
    except Unreadable as error:
        return Reject(error.reason, error.detail, as_bytes(original))
    return post


def _read_id(value: object) -> str | None:
    if value is None or value == "":
        return None
    if type(value) not in (str, int) or len(str(value)) > MAX_FIELD_LENGTH:
        raise Unreadable(
            "bad_field", f"id is not a string or integer of at most {MAX_FIELD_LENGTH} characters"
        )
    return _mended(str(value))


def _read_url(value: object) -> str | None:
    if isinstance(value, str) and value.startswith(("https://", "http://")):
        return _mended(value) if len(value) <= MAX_FIELD_LENGTH else None
    return None


def _mended(text: str) -> str:
    return text if text.isascii() else _LONE_SURROGATE.sub("\ufffd", text)
