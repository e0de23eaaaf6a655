"""Where each platform keeps a post's text, id, time, place and address."""

import re
from html.parser import HTMLParser
from typing import Any, NamedTuple

from sentuit.tweets.post import MAX_TEXT_LENGTH, Unreadable

Json = dict[str, Any]

_EVENT_FIELDS = frozenset(
    "delete limit scrub_geo status_withheld user_withheld disconnect "
    "warning friends errors meta".split()
)
_X_SIGNS = frozenset({"id_str", "author_id", "edit_history_tweet_ids", "conversation_id"})
_HANDLE = re.compile(r"\w{1,50}", re.ASCII)


def at(value: object, *path: str) -> Any:
    for name in path:
        if not isinstance(value, dict):
            return None
        value = value.get(name)
    return value


def _objects(value: object) -> list[Json]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


class Fields(NamedTuple):
    """As the envelope has them: nothing here is checked yet."""

    text: Any
    id: Any = None
    created_at: Any = None
    country: Any = None
    retweet: Any = False
    url: Any = None


class Includes:
    """The tweets, users and places that an X v2 response lists beside its posts."""

    def __init__(self, listed: object = None) -> None:
        self._by_id = {
            (kind, str(item.get("id"))): item
            for kind in ("tweets", "users", "places")
            for item in _objects(at(listed, kind))
        }

    def get(self, kind: str, identifier: object) -> Json | None:
        return self._by_id.get((kind, str(identifier)))


NO_INCLUDES = Includes()


def fields_of(post: Json, includes: Includes = NO_INCLUDES) -> Fields | None:
    """None for an event that is not a post."""
    if "text" in post or "full_text" in post or "note_tweet" in post:
        return _x(post, includes)
    if "Text" in post:
        return _kafka_connect(post)
    if "content" in post and "account" in post:
        return _mastodon(post)
    if "did" in post and "kind" in post:
        return _bluesky(post)
    if _is_event(post):
        return None
    raise Unreadable("no_text", 'the object has no "text", and is no envelope that is known')


def _is_event(value: Json) -> bool:
    """Strictly: a post in some unknown envelope must become a reject, not vanish."""
    if "event" in value:  # Mastodon's payloads are strings; X's events name a target
        return isinstance(value.get("payload"), str) or "target" in value or len(value) == 1
    return bool(value) and value.keys() <= _EVENT_FIELDS


def _x(post: Json, includes: Includes) -> Fields:
    """X's v1.1 and v2, of which sentuit's own small message is a subset."""
    original = post.get("retweeted_status")
    for reference in _objects(post.get("referenced_tweets")):
        if reference.get("type") == "retweeted":
            original = includes.get("tweets", reference.get("id")) or reference
    identifier = post.get("id_str") or post.get("id")
    url = post.get("url")
    if not _X_SIGNS.isdisjoint(post):
        author = post.get("author") or includes.get("users", post.get("author_id"))
        url = _x_url(at(post, "user", "screen_name") or at(author, "username"), identifier)
    country = at(post, "place", "country_code")
    if geo := post.get("geo"):
        place = includes.get("places", at(geo, "place_id")) or geo
        country = country or at(place, "country_code")
    return Fields(
        (original and _x_text(original)) or _x_text(post),
        identifier,
        post.get("created_at"),
        country,
        bool(original) or post.get("retweet") is True,
        url,
    )


def _x_text(post: object) -> Any:
    return (
        at(post, "note_tweet", "text")
        or at(post, "extended_tweet", "full_text")
        or at(post, "full_text")
        or at(post, "text")
    )


def _x_url(handle: object, identifier: object) -> str | None:
    if not str(identifier).isdigit():
        return None
    named = isinstance(handle, str) and _HANDLE.fullmatch(handle)
    return f"https://x.com/{handle if named else 'i'}/status/{identifier}"


def _kafka_connect(post: Json) -> Fields:
    return Fields(
        at(post, "RetweetedStatus", "Text") or post["Text"],
        post.get("Id"),
        post.get("CreatedAt"),
        at(post, "Place", "CountryCode"),
        post.get("Retweet") is True,
        _x_url(at(post, "User", "ScreenName"), post.get("Id")),
    )


def _bluesky(event: Json) -> Fields | None:
    commit = event.get("commit")
    if (at(commit, "collection"), at(commit, "operation")) != ("app.bsky.feed.post", "create"):
        return None
    author, key = event["did"], at(commit, "rkey")
    return Fields(
        at(commit, "record", "text"),
        f"at://{author}/app.bsky.feed.post/{key}",
        at(commit, "record", "createdAt"),
        url=f"https://bsky.app/profile/{author}/post/{key}",
    )


def _mastodon(status: Json) -> Fields:
    boosted = status.get("reblog")
    shown = boosted if isinstance(boosted, dict) else status
    text, warning = shown.get("content"), shown.get("spoiler_text")
    if isinstance(text, str):
        text = _HtmlText.of(text)
        if warning and isinstance(warning, str):
            text = f"{warning}\n\n{text}".strip()
    return Fields(
        text, status.get("id"), status.get("created_at"), None, shown is boosted, shown.get("url")
    )


class _HtmlText(HTMLParser):
    _LONGEST = 4 * MAX_TEXT_LENGTH
    _BLOCKS = frozenset({"p", "li", "blockquote", "pre", "div", "h1", "h2", "h3"})

    def __init__(self) -> None:
        super().__init__()
        self._parts: list[str] = []

    @classmethod
    def of(cls, markup: str) -> str:
        if len(markup) > cls._LONGEST:
            raise Unreadable("too_long", f"the HTML has over {cls._LONGEST:,} characters")
        reader = cls()
        # The parser is slow on tags that never close, and fails on `<![` and on endless numbers.
        markup = re.sub(r"&(?=#\d{8})", "&amp;", markup)
        reader.feed(re.sub(r"<(?![a-zA-Z/][^<>]*>)", "&lt;", markup))
        reader.close()
        return "".join(reader._parts).strip()

    def handle_data(self, data: str) -> None:
        self._parts.append(data)

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if tag == "br":
            self._parts.append("\n")

    def handle_endtag(self, tag: str) -> None:
        if tag in self._BLOCKS:
            self._parts.append("\n\n")
