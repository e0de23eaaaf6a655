"""One message's bytes in; its posts, deletes and rejects out. Pure, and never raises."""

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

import orjson

from sentuit.errors import SentuitError
from sentuit.settings.reading import ReadingSettings
from sentuit.tweets import envelopes
from sentuit.tweets.countries import MISSING
from sentuit.tweets.decoding import (
    check_bare_text,
    decoded,
    deserialized,
    is_serialised,
    parsed,
    parsed_quickly,
    server_sent_event,
)
from sentuit.tweets.escapes import whole_characters
from sentuit.tweets.fields import ABSENT, Fields, Origin, follow, match_names, untyped
from sentuit.tweets.post import (
    MAX_PAGE_POSTS,
    MAX_RECORD_BYTES,
    MAX_RECORD_TEXT,
    Delete,
    Json,
    Post,
    Reject,
    Unreadable,
    as_bytes,
)
from sentuit.tweets.values import read_post, read_text

__all__ = ["Item", "MessageReader", "decoded", "parsed", "read_message", "read_text", "row_message"]

Item = Post | Reject | Delete | None
"""None stands for an event that is skipped."""

# An object without a text of its own may hold a post, or a list of them, under one of these.
_WRAPPERS = (
    "data payload statuses tweet tweets post posts status feed results items message value "
    "after fullDocument _source"
).split()
_MAX_WRAPPERS = 10
_SETTINGS_KEY = "sentuit:settings"
_MAX_SETTINGS_BYTES = 4096
# A field that the user has located also stands in for these.
_REPLACED_WITH = {"retweet": ("retweet_of",), "reply": ("reply_to",), "variant": ("country",)}
_LONG_INTEGER = re.compile(rb"[0-9]{20}")


class _Context(NamedTuple):
    """What surrounds a post in its message."""

    parents: tuple[Json, ...] = ()
    """The objects that it was taken out of, innermost first."""
    inherited: Fields | None = None
    includes: envelopes.Includes | None = None


_TOP = _Context()


class MessageReader:
    """Reads messages under the user's settings for fields, kept fields and dates."""

    def __init__(self, settings: ReadingSettings | None = None) -> None:
        self._paths = settings.paths if settings else {}
        self._keep = settings.keep if settings else ()
        self._date_order = settings.date_order if settings else None
        self._with_sent_settings = lru_cache(16)(self._overridden)

    def read(self, message: bytes | None) -> list[Item]:
        """One item, or one for each place in a page."""
        if not message:
            return [None]
        try:
            value = parsed_quickly(message)
            if value is not None and not (self._keep and _LONG_INTEGER.search(message)):
                items = self._read_value(value, message, _TOP)
                # A bad id may be only one that the quick parser has rounded.
                if type(items[0]) is Post and len(items) == 1:
                    return items
                if not any(type(item) is Reject and item.reason == "bad_field" for item in items):
                    return items
            return self._read_string(decoded(message).strip(), message, _TOP)
        except Unreadable as error:
            return [Reject(error.reason, error.detail, message)]
        except Exception as error:  # otherwise one message could stop its partition for good
            return [Reject("failed", f"reading it failed with {type(error).__name__}", message)]

    def columns(self, names: Iterable[str]) -> dict[str, str]:
        """For each field that one of these column names would give, that name."""
        return match_names(names, self._paths)

    def with_settings(self, message: bytes) -> bytes:
        """The message in a form that any worker reads as this reader would."""
        settings = {"fields": self._paths, "keep": self._keep, "date_order": self._date_order}
        if any(settings.values()):
            with suppress(UnicodeDecodeError):  # the worker rejects it under any settings
                return orjson.dumps({_SETTINGS_KEY: settings, "message": message.decode()})
        return message

    def _overridden(self, sent: bytes) -> "MessageReader":
        """A reader with the settings that a message brought, over this reader's own."""
        settings = orjson.loads(sent)
        try:
            return MessageReader(
                ReadingSettings.load(
                    fields=self._paths | settings["fields"],
                    keep=[*self._keep, *settings["keep"]],
                    date_order=settings["date_order"] or self._date_order,
                )
            )
        except (SentuitError, LookupError, TypeError):
            raise Unreadable("bad_field", f"{_SETTINGS_KEY} is not valid") from None

    def _read_string(self, text: str, original: Any, context: _Context) -> list[Item]:
        """A string is bare text, or a message that was serialised once or several times."""
        if not text:
            return [None]
        if (value := deserialized(text)) is not None:
            return self._read_value(value, original, context)
        if event := server_sent_event(text):
            return self._read_value(event, original, context)
        check_bare_text(text)
        return [read_text(text, original)]

    def _read_value(self, value: Any, original: Any, context: _Context) -> list[Item]:
        try:
            if type(value) is dict:
                return self._read_object(value, original, context)
            if type(value) is str:
                return self._read_string(value.strip(), original, context)
            if type(value) is not list:
                raise Unreadable("no_text", "the post is not a JSON object")
        except Unreadable as error:
            return [Reject(error.reason, error.detail, as_bytes(original))]
        return self._read_page(value, context)

    def _read_page(self, posts: list[Any], context: _Context, key: str = "") -> list[Item]:
        too_many = Unreadable("too_large", f"the page has over {MAX_PAGE_POSTS:,} posts")
        if len(posts) > MAX_PAGE_POSTS:
            raise too_many
        items: list[Item] = []
        characters = kept_bytes = 0
        for post in posts:
            # A path such as `data.lang` means this post's, not the list's.
            if key and (self._keep or self._paths):
                context.parents[0][key] = post
            if type(post) is list:
                raise Unreadable("no_text", 'the posts are lists: in pandas, use orient="records"')
            for item in self._read_value(post, post, context):
                items.append(item)
                if type(item) is Post:
                    characters += len(item.text)
                    kept_bytes += len(orjson.dumps(item.extra)) if item.extra else 0
            if len(items) > MAX_PAGE_POSTS:
                raise too_many
            if characters > MAX_RECORD_TEXT or kept_bytes > MAX_RECORD_BYTES:
                raise Unreadable(
                    "too_large",
                    f"the page's posts have over {MAX_RECORD_TEXT:,} characters of text, or over "
                    f"{MAX_RECORD_BYTES:,} bytes of kept fields: send fewer in each",
                )
        return items or [None]

    def _read_object(self, value: Json, original: Any, context: _Context) -> list[Item]:
        if _SETTINGS_KEY in value and context is _TOP:
            sent, message = orjson.dumps(value[_SETTINGS_KEY]), value.get("message")
            if len(sent) > _MAX_SETTINGS_BYTES or type(message) is not str:
                raise Unreadable("bad_field", f"{_SETTINGS_KEY} is not valid")
            return self._with_sent_settings(sent).read(message.encode(errors="replace"))
        if "text" not in value and envelopes.is_event(value):
            return [envelopes.delete_of(value)]
        if context.includes:
            value = envelopes.joined(value, context.includes)
        fields = envelopes.fields_of(value)
        if context.inherited is not None:
            fields = _merged(context.inherited, fields)
        if "text" not in fields and (key := self._wrapper(value)):
            return self._read_inside(value, key, fields, original, context)
        if self._paths:
            self._apply_paths(fields, (value, *context.parents))
        text = fields.get("text")
        if type(text) is not str or not text or text.isspace():
            if envelopes.has_media(value) and "text" in fields:
                return [None]
            raise Unreadable("no_text", self._no_text(value, fields))
        post = read_post(fields, original, self._date_order)
        if post.text[0] in '{["' and (inner := _serialised_post(post.text)):
            if "text" in self._paths:
                raise Unreadable("no_text", "the field that was named for the text holds JSON")
            del fields["text"]
            return self._read_inside(value | {"text": inner}, "text", fields, original, context)
        envelopes.identify(post, fields, value)
        if self._keep or post.extra:
            post.extra = _writable((post.extra or {}) | self._kept((value, *context.parents)))
        return [post]

    def _wrapper(self, value: Json) -> str | None:
        """The key that holds this object's post or posts, if it is only a wrapper."""
        path = self._paths.get("text")
        for key in _WRAPPERS:
            inner = value.get(key)
            if type(inner) in (dict, list) or (type(inner) is str and is_serialised(inner)):
                # The user's path for the text may lead somewhere else than into this key.
                beside = (
                    path and not path.startswith(f"{key}.") and follow(value, path) is not ABSENT
                )
                return None if beside else key
        return "payload" if value.keys() == {"schema", "payload"} else None  # Kafka Connect

    def _read_inside(
        self, wrapper: Json, key: str, fields: Fields, original: Any, context: _Context
    ) -> list[Item]:
        if len(context.parents) >= _MAX_WRAPPERS:
            raise Unreadable("too_deep", f"the post is inside over {_MAX_WRAPPERS} wrappers")
        inner = wrapper[key]
        if inner is None:
            return [None]
        if type(inner) is str and (value := deserialized(inner)) is not None:
            inner = value
        if type(inner) is list:  # of a page's own fields, only these hold for each of its posts
            for name in fields.keys() - {"variant", "country"}:
                del fields[name]
        if wrapper.get("event") == "status.update":
            fields["edited"] = True
        includes = envelopes.includes_of(wrapper) if "includes" in wrapper else None
        if key == "data" and envelopes.is_x_response(wrapper):
            fields["in_x_response"] = True
        context = _Context((wrapper | {key: inner}, *context.parents), fields, includes)
        if type(inner) is list:
            return self._read_page(inner, context, key)
        return self._read_value(inner, original, context)

    def _apply_paths(self, fields: Fields, scopes: tuple[Json, ...]) -> None:
        for field, path in self._paths.items():
            value = untyped(_nearest(scopes, path))
            for replaced in (field, *_REPLACED_WITH.get(field, ())):
                fields.pop(replaced, None)
            if value is not ABSENT and (
                field == "text" or type(value) is not str or value not in MISSING
            ):
                fields[field], fields.origins[field] = value, Origin(0, path)

    def _kept(self, scopes: tuple[Json, ...]) -> Json:
        kept = {path: _nearest(scopes, path) for path in self._keep}
        return {path: value for path, value in kept.items() if value is not ABSENT}

    def _no_text(self, value: Json, fields: Fields) -> str:
        if "text" in fields:
            return "the text is empty or is not a string"
        if "text" in self._paths:
            return f"there is no text at {self._paths['text'][:200]}"
        if "event" in value:
            return "the message is an event of an unknown kind, and holds no post"
        if type(value.get(match_names(value, {}).get("text", ""))) in (dict, list):
            return 'the text is a column of values: in pandas, use orient="records"'
        return 'the object has no "text": say where it is with --field or SENTUIT_FIELDS'


read_message = MessageReader().read
"""Reads a message under the default settings."""


def row_message(row: Mapping[str, object]) -> bytes:
    """A table's row as a message: a JSON object with every cell under its column's name."""
    try:
        return orjson.dumps(row, default=str)
    except orjson.JSONEncodeError:
        return orjson.dumps(_writable(row), default=str)


def _merged(outer: Fields, inner: Fields) -> Fields:
    for name, value in outer.items():
        if inner.get(name) in (None, False):
            inner[name] = value
            if name in outer.origins:
                inner.origins[name] = outer.origins[name]
    return inner


def _nearest(scopes: tuple[Json, ...], path: str) -> Any:
    for scope in scopes:
        if (value := follow(scope, path)) is not ABSENT:
            return value
    return ABSENT


def _serialised_post(text: str) -> Any:
    """A text field may hold a whole message. One that only starts like JSON is a text."""
    with suppress(Unreadable):
        if type(value := deserialized(text)) is dict:
            return value
    return None


def _writable(value: Any) -> Any:
    """A copy that JSON writers take: whole characters, and integers past 64 bits as strings."""
    if isinstance(value, dict):
        return {whole_characters(str(key)): _writable(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_writable, value))
    if type(value) is int and not -(2**63) <= value < 2**64:
        return str(value)
    return whole_characters(value) if type(value) is str else value
