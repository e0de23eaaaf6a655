"""Checks the fields of a post, as exports spell them, and makes a Post of them."""

import re
from collections.abc import Container
from typing import Any

from sentuit.settings import DateOrder
from sentuit.tweets.countries import SPANISH_SPEAKING, country_of, read_variant
from sentuit.tweets.cut_texts import is_cut, whole_text
from sentuit.tweets.dating import id_posted_at, post_time
from sentuit.tweets.escapes import restored, whole_characters
from sentuit.tweets.fields import ABSENT, RETWEET_SIGNS, Fields, at, follow
from sentuit.tweets.ids import NO_ID, X_ADDRESS, is_spoiled, other_id, read_id
from sentuit.tweets.places import country_at
from sentuit.tweets.post import MAX_FIELD_LENGTH, MAX_TEXT_LENGTH, MISSING, Json, Post, Unreadable

_MANUAL_RETWEET = re.compile(r"RT @\w+:")
_TRUE = frozenset("true t verdadero 1 1.0 yes y si sí".split())
_RETWEET_TYPES = frozenset("retweet retweeted rt repost reposted reblog retuit share".split())
_REPLY_TYPES = frozenset({"reply", "replied_to", "replies to", "respuesta"})
_BASIC_FIELDS = frozenset({"text", "id", "created_at", "matches"})
_PROFILE_ADDRESS = re.compile(r"(?:https?://)?(?:[\w-]+\.)+[a-z]+/(?:profile/|users/)?([^/?#\s]+)")
_MEDIA = (
    "attachments attachments.media_keys media photos media_attachments extended_entities "
    "entities.media embed"
).split()
_NO_MEDIA: tuple[object, ...] = (ABSENT, None, False, [], {}, "[]", "{}", *MISSING)
ONLY_X_LINK = re.compile(r"\s*+(?:RT @\w+: )?(?:https?://t\.co|pic\.(?:twitter|x)\.com)/\w+\s*")
"""The text that X gives a post that has an image or a video and no words."""


def read_text(text: object, original: Any, escaped: bool = False) -> Post:
    """A post with this text, restored if it was escaped or mis-decoded, and no other field."""
    if isinstance(text, str):
        if len(text) > MAX_TEXT_LENGTH:
            raise Unreadable("too_long", f"the text has over {MAX_TEXT_LENGTH:,} characters")
        text = restored(text, escaped)
        if text and not text.isspace():
            retweet = text[0] == "R" and bool(_MANUAL_RETWEET.match(text))
            return Post(text, retweet=retweet, original=original)
    raise Unreadable("no_text", "the text is empty or is not a string")


def read_post(
    fields: Fields, row: Json, original: Any, order: DateOrder | None, located: Container[str]
) -> Post:
    """The whole `row` is searched for a better id, time or text, unless the user `located` it."""
    text, identifier = fields["text"], fields.get("id")
    # If the id is quoted, every cell was written as JSON, and the text's quotes are not its own.
    quoted = text[0] == '"' and type(identifier) is str and identifier[:1] == '"'
    post = read_text(None if text in MISSING else text, original, quoted or "escaped" in fields)
    if identifier is not None and (post_id := read_id(identifier)):
        post.id, post.id_field = post_id, fields["matches"]["id"].key
    if not _BASIC_FIELDS.issuperset(fields):
        _describe(post, fields)
    address = post.url and "id" not in located and X_ADDRESS.match(post.url)
    if address and post.id != address[1] and (not post.id or is_spoiled(post.id, address[1])):
        post.id, post.id_field = address[1], fields["matches"]["url"].key
    if dated := post_time(fields, {} if "created_at" in located else row, post.id, order):
        post.created_at, post.time_field = dated
        if not post.id and "id" not in located and (found := id_posted_at(dated[0], row)):
            (post.id, post.id_field), fields["platform"] = found, "x"
    if len(row) > 1 and "text" not in located and is_cut(post):
        post.text = whole_text(post.text, row)
    return post


def _describe(post: Post, fields: Fields) -> None:
    """Sets all but the text, the id and the time."""
    _locate(post, fields)
    if "post_type" in fields:
        kind = str(fields["post_type"])[:20].lower()
        post.retweet |= kind in _RETWEET_TYPES
        post.reply = kind in _REPLY_TYPES
    if "retweet" in fields and _is_set(fields["retweet"], _RETWEET_TYPES):
        post.retweet = True
    for sign in RETWEET_SIGNS:
        if sign in fields and fields[sign] not in NO_ID:
            post.retweet = True
            break
    if "reply" in fields and _is_set(fields["reply"], _REPLY_TYPES):
        post.reply = True
    elif "reply_to" in fields:
        post.reply |= fields["reply_to"] not in NO_ID
    if post.retweet:
        post.retweet_of = other_id(fields.get("retweet_of") or fields.get("referenced_id"))
        post.original_author_id = other_id(fields.get("original_author_id"))
    if "author_id" in fields:
        post.author_id = other_id(fields["author_id"])
    if "url" in fields and (url := _short_text(fields["url"])).startswith(("https://", "http://")):
        post.url = url
    # Some exports give the profile's address, or the whole user as text.
    if "author" in fields and (author := _short_text(fields["author"])) and author[0] != "{":
        profile = "/" in author and _PROFILE_ADDRESS.match(author)
        post.author = (profile[1] if profile else author).lstrip("'@") or None


def has_media(post: Json) -> bool:
    record = post.get("retweeted_status") or post.get("reblog") or post.get("legacy") or post
    for key in ("commit", "record", "record", "value"):  # where Bluesky's forms have the post
        record = at(record, key) or record
    return any(follow(record, path) not in _NO_MEDIA for path in _MEDIA)


def _locate(post: Post, fields: Fields) -> None:
    """Sets the variant from its own field, or else from a country, a geotag or the profile."""
    if "variant" in fields and (code := read_variant(fields["variant"])):
        post.variant, post.variant_source = code, "given"
        return
    country, place, location = fields.get("country"), fields.get("place"), fields.get("location")
    if "place_name" in fields:
        country, place = None, place or country
    if type(country) is str and (code := country_of(country)):
        post.variant, post.variant_source = code, "given"
    elif type(place) is str and (code := country_of(place)) in SPANISH_SPEAKING:
        post.variant, post.variant_source = code, "place"
    elif type(location) is str and (code := country_at(location)):
        post.variant, post.variant_source = code, "profile"


def _is_set(flag: object, types: frozenset[str]) -> bool:
    """Whether a flag says yes. It may instead hold one of `types`, or the other post or its id."""
    if not flag or type(flag) in (bool, dict, list):
        return bool(flag)
    word = str(flag)[:30].strip(' "').lower()
    return word in _TRUE or word in types or (len(word) >= 15 and word.isdigit())


def is_true(flag: object) -> bool:
    return str(flag)[:30].strip(' "').lower() in _TRUE


def _short_text(value: object) -> str:
    if type(value) is not str or len(value) > MAX_FIELD_LENGTH:
        return ""
    return (value if value.isascii() else whole_characters(value)).strip(' "')


def writable(value: Any) -> Any:
    """A copy that JSON writers take: whole characters, and integers past 64 bits as strings."""
    if isinstance(value, dict):
        return {whole_characters(str(key)): writable(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(writable, value))
    if type(value) is int and not -(2**63) <= value < 2**64:
        return str(value)
    return whole_characters(value) if type(value) is str else value
