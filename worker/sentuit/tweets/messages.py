"""Reads a message's bytes as posts, deletes and rejects. Bad input never raises an error."""

from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any

import msgspec

from sentuit.errors import SentuitError, is_machine_fault
from sentuit.results import Delete
from sentuit.settings import ReadingSettings
from sentuit.tweets import decoding
from sentuit.tweets.bare_text import check_bare_text, is_plain_text
from sentuit.tweets.fields import Fields, apply_paths, inherit, match_names, values_at
from sentuit.tweets.ids import deletes_of, read_id
from sentuit.tweets.platforms import PLATFORMS, mastodon, x
from sentuit.tweets.post import (
    MAX_PAGE_POSTS,
    MAX_RECORD_BYTES,
    MAX_RECORD_TEXT,
    MAX_TEXT_LENGTH,
    PRIVATE,
    Json,
    Post,
    Reject,
    Unreadable,
    as_bytes,
)
from sentuit.tweets.values import ONLY_X_LINK, has_media, is_true, read_post, read_text, writable

Item = Post | Reject | Delete | None
"""None stands for an event that is skipped."""

WRAPPERS = (
    "data payload statuses tweet tweets post posts status feed results items records rows hits "
    "message messages body value after fullDocument _source tweet_create_events"
).split()
"""An object without a text of its own may hold a post, or a list of them, under one of these."""

_encode = msgspec.json.Encoder(enc_hook=str).encode
_NAMES = [platform.NAME for platform in PLATFORMS]
_DELETE_FIELDS = frozenset(Delete.__struct_fields__)
_MAX_WRAPPERS = 10
_SETTINGS_KEY = "sentuit:settings"
_MAX_SETTINGS_BYTES = 2**14


class _Totals(msgspec.Struct):
    """What a record's posts add up to so far."""

    characters: int = 0
    kept_bytes: int = 0

    def check(self, posts: int) -> None:
        if posts > MAX_PAGE_POSTS:
            excess = f"{MAX_PAGE_POSTS:,} posts"
        elif self.characters > MAX_RECORD_TEXT:
            excess = f"{MAX_RECORD_TEXT:,} characters of text, counting each retweet in full"
        elif self.kept_bytes > MAX_RECORD_BYTES:
            excess = f"{MAX_RECORD_BYTES:,} bytes of kept fields"
        else:
            return
        raise Unreadable("too_large", f"the page has over {excess}: send fewer posts in each")


class Context(msgspec.Struct):
    """What surrounds a post in its message."""

    original: Any
    """What a reject would hold: the message's bytes or, in a page, one post's parsed JSON."""
    totals: _Totals = msgspec.field(default_factory=_Totals)
    parents: tuple[Json, ...] = ()
    """The objects that the post was taken out of, innermost first."""
    inherited: Fields | None = None
    includes: x.Includes | None = None


class MessageReader:
    """Reads messages under the user's settings for fields, kept fields and dates."""

    def __init__(self, settings: ReadingSettings | None = None) -> None:
        self.paths = settings.paths if settings else {}
        self._keep = settings.keep if settings else ()
        self.date_order = settings.date_order if settings else None
        self._reader_for = lru_cache(16)(self._overridden)

    def read(self, message: bytes | Reject | None) -> list[Item]:
        """One item, or one for each place in a page. What a file's reader rejected stays so."""
        if message is None or isinstance(message, Reject):
            return [message]
        try:
            if len(message) > MAX_RECORD_BYTES:
                raise Unreadable("too_large", f"the record has over {MAX_RECORD_BYTES:,} bytes")
            if message.startswith(b'{"'):
                return self._read_object(decoding.parsed(message), Context(message))
            text = decoding.decoded(message).strip()
            if text and is_plain_text(message):
                return [read_text(text, message)]
            return self._read_string(text, Context(message))
        except Unreadable as error:
            return [Reject(error.reason, error.detail, message)]
        except Exception as error:  # otherwise one message could stop its partition for good
            if is_machine_fault(error):
                raise
            return [Reject("failed", f"reading it failed with {type(error).__name__}", message)]

    def columns(self, names: Iterable[str]) -> dict[str, str]:
        """For each field that one of these column names would give, that name."""
        return match_names(names, self.paths)

    def with_settings(self, message: bytes) -> bytes:
        """The message in a form that any worker reads as this reader would."""
        settings = {"fields": self.paths, "keep": self._keep, "date_order": self.date_order}
        if any(settings.values()):
            # A message that cannot be wrapped is rejected under any settings.
            with suppress(ValueError, LookupError, RecursionError, Unreadable):
                is_wrapped = message.startswith(b'{"%s"' % _SETTINGS_KEY.encode())
                text = decoding.loads(message)["message"] if is_wrapped else message.decode()
                return _encode({_SETTINGS_KEY: settings, "message": text})
        return message

    def _read_with_settings(self, wrapped: Json) -> list[Item]:
        """Opens what `with_settings` wrote. Settings past the limit are cut, and fail to parse."""
        try:
            reader = self._reader_for(_encode(wrapped[_SETTINGS_KEY])[:_MAX_SETTINGS_BYTES])
            data = str.encode(wrapped["message"], errors="replace")
        except (SentuitError, LookupError, TypeError, ValueError):
            raise Unreadable("bad_field", f"{_SETTINGS_KEY} is not valid") from None
        # The empty parent marks the message as unwrapped, so settings inside it are not opened.
        return reader._read_value(decoding.decoded(data), Context(data, parents=({},)))

    def _overridden(self, sent: bytes) -> "MessageReader":
        """A reader with the settings that a message brought, over this reader's own."""
        given = msgspec.json.decode(sent)
        settings = ReadingSettings.load(
            fields=self.paths | given["fields"],
            keep=[*self._keep, *given["keep"]],
            date_order=given["date_order"] or self.date_order,
        )
        return MessageReader(settings)

    def _read_value(self, value: Any, context: Context) -> list[Item]:
        original = context.original
        try:
            if type(value) is dict:
                return self._read_object(value, context)
            if type(value) is list:
                return self._read_page(value, context)
            if type(value) is str:
                return self._read_string(value.strip(), context)
            raise Unreadable("no_text", "the post is not a JSON object")
        except Unreadable as error:
            return [Reject(error.reason, error.detail, as_bytes(original))]

    def _read_string(self, text: str, context: Context) -> list[Item]:
        """A string is bare text, or a message that was serialised once or several times."""
        if not text:
            return [None]
        if (value := decoding.deserialized(text)) is not None:
            return self._read_value(value, context)
        if event := mastodon.server_sent_event(text):
            return self._read_value(event, context)
        check_bare_text(text)
        context.totals.characters += min(len(text), MAX_TEXT_LENGTH)
        return [read_text(text, context.original, escaped=bool(decoding.is_json_string(text)))]

    def _read_page(self, posts: list[Any], context: Context, key: str = "") -> list[Item]:
        context.totals.check(len(posts))
        items: list[Item] = []
        for post in posts:
            if type(post) is list:
                raise Unreadable("no_text", 'the posts are lists: in pandas, use orient="records"')
            if key:  # so that a path such as `data.lang` leads to this post
                context.parents[0][key] = post
            context.original = post
            items += self._read_value(post, context)
            context.totals.check(len(items))
        return items or [None]

    def _read_object(self, value: Json, context: Context) -> list[Item]:
        if "platform" in value and _is_own_delete(value):
            own, moment = value.get("id"), value.get("deleted_at")
            is_account = own == value.get("author_id")
            return [*deletes_of(value["platform"] or x.NAME, own, moment, is_account)] or [None]
        if value.get("text") is None:
            if _SETTINGS_KEY in value and not context.parents:
                return self._read_with_settings(value)
            if (deletes := _deletes_in(_without_nulls(value))) is not None:
                return [*deletes] or [None]
        if context.includes:
            value = x.joined(value, context.includes)
        for platform in PLATFORMS:
            if (fields := platform.fields(value)) is not None:
                break
        assert fields is not None
        if "visibility" in fields and fields["visibility"] in PRIVATE:
            return [None]
        if context.inherited:
            inherit(fields, context.inherited)
        # In a wrapper, `message` holds an API's note, such as "OK", and not a post's text.
        if ("text" not in fields or fields["text"] is value.get("message")) and (
            key := self._wrapper(value)
        ):
            return self._read_inside(value, key, fields, context)
        if self.paths:
            apply_paths(fields, self.paths, (value, *context.parents))
        return self._read_post(value, fields, context)

    def _read_post(self, value: Json, fields: Fields, context: Context) -> list[Item]:
        text: Any = fields.get("text")
        is_blank = type(text) is not str or not text or text.isspace()
        if (is_blank or ONLY_X_LINK.fullmatch(text)) and "text" in fields and has_media(value):
            return [None]
        if is_blank:
            if deletes := _deletes_in(_unflattened(value)):
                return [*deletes]
            raise Unreadable("no_text", self._why_no_text(value, fields))
        if len(text) <= MAX_TEXT_LENGTH:  # `read_post` rejects a longer text at once
            context.totals.characters += len(text)
            # The text may itself be a whole message, as JSON or as Python prints it.
            if text[0] in "{\"'b" and (inner := decoding.object_in(text)):
                if "text" in self.paths:
                    raise Unreadable("no_text", "the field that was named for the text holds JSON")
                return self._read_inside(value | {"text": inner}, "text", fields, context)
        post = read_post(fields, value, context.original, self.date_order, self.paths)
        if len(post.text) > len(text):  # it was cut, and has been made whole
            context.totals.characters += len(post.text)
        _identify(post, fields, value)
        if self._keep or post.extra:
            kept = values_at(self._keep, (value, *context.parents))
            post.extra = writable((post.extra or {}) | kept)
            context.totals.kept_bytes += len(_encode(post.extra))
        return [post]

    def _wrapper(self, value: Json) -> str | None:
        """The key that holds this object's post or posts, if it is only a wrapper."""
        for key in filter(value.__contains__, WRAPPERS):
            inner = value[key]
            if type(inner) in (dict, list) or (
                type(inner) is str and decoding.is_serialised(inner)
            ):
                path = self.paths.get("text")
                if path and not path.startswith(f"{key}.") and values_at([path], [value]):
                    return None  # the user says that the text is beside this key, not in it
                return key
        return "payload" if value.keys() == {"schema", "payload"} else None  # Kafka Connect

    def _read_inside(self, wrapper: Json, key: str, fields: Fields, context: Context) -> list[Item]:
        """Reads what is under `key`. The wrapper's `fields`, such as an id, fill its gaps."""
        if len(context.parents) >= _MAX_WRAPPERS:
            raise Unreadable("too_deep", f"the post is inside over {_MAX_WRAPPERS} wrappers")
        inner = wrapper[key]
        if inner is None:
            return [None]
        if type(inner) is str and (value := decoding.deserialized(inner)) is not None:
            inner = value
        fields.pop("text", None)
        if type(inner) is list:  # of a page's fields, only these hold for each post
            for name in fields.keys() - {"variant", "country", "date_order", "matches"}:
                del fields[name]
        fields["wrappers"] = (wrapper, *fields.get("wrappers", ()))
        parents = (wrapper | {key: inner}, *context.parents)
        context = Context(context.original, context.totals, parents, fields, x.includes_of(wrapper))
        if type(inner) is list:
            return self._read_page(inner, context, key)
        return self._read_value(inner, context)

    def _why_no_text(self, value: Json, fields: Fields) -> str:
        if "text" in self.paths:
            return f"there is no text at {self.paths['text'][:200]}"
        column = match_names(value, {}).get("text")
        if column and type(value[column]) in (dict, list):
            return 'the text is a column of values: in pandas, use orient="records"'
        if column or "text" in fields:
            return "the text is empty or is not a string"
        if "event" in value:
            return "the message is an event of an unknown kind, and holds no post"
        return 'the object has no "text": say where it is with --field or SENTUIT_FIELDS'


def row_message(row: Mapping[str, object]) -> bytes:
    """A table's row as a message: a JSON object with every cell under its column's name."""
    try:
        return _encode(row)
    except (UnicodeEncodeError, TypeError):
        return _encode(writable(row))


def _is_own_delete(value: Json) -> bool:
    """Whether this is a delete record, or a result or row that sentuit marked as deleted."""
    if "variant_source" in value and is_true(value.get("deleted")):
        return value["platform"] in (None, "", *_NAMES)
    if "deleted_at" not in value or value["platform"] not in _NAMES:
        return False
    return all(name in _DELETE_FIELDS or cell in (None, "") for name, cell in value.items())


def _deletes_in(event: Json) -> list[Delete] | None:
    """What an event withdraws, perhaps nothing. None if no platform knows it as an event."""
    for platform in PLATFORMS:
        if (deletes := platform.deletes(event)) is not None:
            return deletes
    return None


def _unflattened(row: Json) -> Json:
    """The object that a table holds as dotted names, or as text in cells. Empty if it is no row."""
    whole: Json = {}
    for name, cell in row.items():
        if type(cell) is dict:
            return {}
        if cell not in (None, ""):
            place, (*parents, key) = whole, name.split(".", _MAX_WRAPPERS)
            for parent in parents:
                if type(place.get(parent)) is not dict:
                    place[parent] = {}
                place = place[parent]
            place[key] = (type(cell) is str and decoding.object_in(cell)) or cell
    return whole


def _without_nulls(row: Json) -> Json:
    """An event is known by its keys, but in a table it also has the posts' columns, as nulls."""
    return {name: cell for name, cell in row.items() if cell is not None}


def _identify(post: Post, fields: Fields, source: Json) -> None:
    """Sets the platform and the first id, by which repeats and edits are known."""
    if "variant_source" in fields:  # one of sentuit's own results keeps what was known of it
        if fields["variant_source"] == "detected":
            post.variant, post.variant_source = None, "detected"
        elif fields["variant_source"] in ("place", "profile") and post.variant:
            post.variant_source = fields["variant_source"]
        if source.get("platform") in _NAMES:
            post.platform, post.edit_of = source["platform"], read_id(source.get("edit_of"))
        if isinstance(source.get("extra"), dict):
            post.extra = source["extra"]
        return
    for platform in PLATFORMS if post.id or post.url or "uri" in fields else ():
        if platform.owns(post, fields) and post.id:
            post.platform = platform.NAME
            if fields.get("edited"):
                post.edit_of = post.id
            return
