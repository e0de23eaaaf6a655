"""Finds a post's fields, by their NAMES or by the user's paths, in objects and rows alike."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, lru_cache
from itertools import product
from typing import Any, TypeVar

import msgspec

from sentuit.text import plain
from sentuit.tweets.decoding import object_in
from sentuit.tweets.post import LONG_TEXTS, MAX_OBJECT_FIELDS, MISSING, NAMES, Json, Unreadable

RETWEET_SIGNS = ("retweet_of", "original_author_id", "retweeted_author")
"""Only a retweet has a value in these fields."""

# Where the user locates a field, the others that could stand in for it are not used either.
_STAND_INS = {"retweet": RETWEET_SIGNS, "reply": ("reply_to",), "variant": ("country",)}
# A field ignores objects and lists. But a bad id or time must reach the check that rejects it.
_CONTAINERS = (dict, list)
_IGNORED = {"id": (), "created_at": (), "references": (dict,), "versions": (dict,)}
# MongoDB, Avro and DynamoDB put a value in an object that names its type: {"$date": …}.
_TYPE_NAMES = frozenset(
    "$date $oid $numberLong $numberInt $numberDouble string long int S N".split()
)
_LONGEST_NAME = _MOST_MATCHED_KEYS = 200
_LONG_TEXT_RANKS = len(LONG_TEXTS.split())
_MOST_CACHED = 8192
ABSENT: Any = object()
"""Stands for a path that leads nowhere, as None may be a value."""


class KeyMatch(msgspec.Struct):
    """The key that gave a field its value. Of two matches, the lower rank wins."""

    rank: float
    key: str
    name: str = ""
    """The key, `normalized`."""


Fields = dict[str, Any]
"""A post's fields as the input has them: nothing here is checked yet.

Beside the fields of NAMES, `matches` holds each field's KeyMatch, and `wrappers` the objects around
the post, innermost first. A platform may set `platform`, `edited` and `escaped`.
"""
_Found = TypeVar("_Found")
_cache: dict[object, Any] = {}


def find_fields(post: Json) -> Fields:
    fields: Fields = {"matches": {}}
    _collect(post, "", fields, fields["matches"])
    return fields


def _collect(source: Json, parent: str, fields: Fields, matches: dict[str, KeyMatch]) -> None:
    """Adds each value whose name outranks its field's match. `parent` is the path to `source`."""
    for key, field, match, nested in _cached(_layout, source, parent):
        value = source[key]
        if value is None:
            continue
        if nested:
            if type(value) is str and not parent and value.startswith("{"):
                value = object_in(value) or value  # a table holds an object as text
            if type(value) is dict:
                _collect(value, nested, fields, matches)
                if len(value) != 1:  # so it is not a value inside the name of its type
                    continue
        if not field or (field in matches and match.rank >= matches[field].rank):
            continue
        if type(value) is dict:
            value = untyped(value)
        if type(value) is str:
            # An empty text is kept, or another column, such as a comment, would take its place.
            if value in MISSING and (field != "text" or match.rank < _LONG_TEXT_RANKS):
                continue
        elif field == "text" or type(value) in _IGNORED.get(field, _CONTAINERS):
            continue
        fields[field], matches[field] = value, match


def _layout(source: Json, parent: str) -> list[tuple[str, str, KeyMatch, str]]:
    """The keys that matter, best first, each with its field, and its path if fields are in it."""
    (named, parents), layout = _names(), []
    for key in source:
        name = normalized(key)
        field, rank = named.get((parent, name), ("", 0))
        nested = parent + name if name and parent + name in parents else ""
        if field or nested:
            # A database's own `_id` or `@timestamp` yields to the post's.
            match = KeyMatch(rank + 100 * key.startswith(("_", "@")), key, name)
            layout.append((key, field, match, nested))
    return sorted(layout, key=lambda entry: entry[2].rank)[:_MOST_MATCHED_KEYS]


@cache
def _names() -> tuple[dict[tuple[str, str], tuple[str, int]], set[str]]:
    """The field and rank for each path to an object and key in it, and all such paths."""
    named: dict[tuple[str, str], tuple[str, int]] = {}
    for field, names in NAMES.items():
        for rank, name in enumerate(names.replace("_", "").split()):
            parts = name.split(".")
            for cut in range(len(parts)):
                named.setdefault(("".join(parts[:cut]), "".join(parts[cut:])), (field, rank))
    return named, {parent for parent, _ in named}


def _cached(find: Callable[[Json, str], _Found], source: Json, name: str) -> _Found:
    """A stream's objects have few sets of keys, so `find` runs once for each set and name."""
    # Only a hash of the keys is kept, because they may be as large as a sender likes.
    found = _cache.get(search := (find, name, hash(tuple(source))))
    if found is None:
        if len(source) > MAX_OBJECT_FIELDS:
            raise Unreadable("too_large", f"an object has over {MAX_OBJECT_FIELDS:,} fields")
        if len(_cache) >= _MOST_CACHED:
            _cache.clear()
        found = _cache[search] = find(source, name)
    return found


def inherit(fields: Fields, outer: Fields) -> None:
    """Fills the gaps from the object that was wrapped around this post."""
    for field, value in outer.items():
        if field != "matches" and not fields.get(field):
            fields[field] = value
            if field in outer["matches"]:
                fields["matches"][field] = outer["matches"][field]


def apply_paths(fields: Fields, paths: Mapping[str, str], objects: Sequence[Json]) -> None:
    """Takes these fields from where the user says they are, and from nowhere else."""
    values = values_at(paths.values(), objects)
    for field, path in paths.items():
        for replaced in (field, *_STAND_INS.get(field, ())):
            fields.pop(replaced, None)
        value = untyped(values.get(path, ABSENT))
        is_missing = field != "text" and type(value) is str and value in MISSING
        if value is not ABSENT and not is_missing:
            fields[field], fields["matches"][field] = value, KeyMatch(0, path, normalized(path))


def match_names(names: Iterable[str], paths: Mapping[str, str]) -> dict[str, str]:
    """For each field, the column that gives it. `paths` holds the user's own choices."""
    row = {name: name for name in names}
    columns = {field: key for key, field, _, _ in reversed(_layout(row, "")) if field}
    for field, path in paths.items():
        # A path may lead into a column that holds objects.
        column = row.get(_key_like(row, path)) or row.get(_key_like(row, path.partition(".")[0]))
        columns.pop(field, None)
        if column:
            columns[field] = column
    return columns


def values_at(paths: Iterable[str], objects: Sequence[Json]) -> Json:
    """`objects` are a post and then its wrappers, and a path may start at any of them."""
    values = {}
    for path, start in product(paths, objects):
        if path not in values and (value := follow(start, path)) is not ABSENT:
            values[path] = value
    return values


def follow(value: Any, path: str) -> Any:
    """The value at a user's dotted path, or ABSENT. A number picks from a list, from 0."""
    while True:
        name, dot, rest = path.partition(".")
        if type(value) is dict:
            if path in value:  # a column's name may hold dots
                return value[path]
            key = _key_like(value, name)
            if dot and type(value.get(key)) not in (dict, list):
                return value.get(_key_like(value, path), ABSENT)
            value = value.get(key, ABSENT)
        elif type(value) is list and name.isdecimal() and int(name) < len(value):
            value = value[int(name)]
        else:
            return ABSENT
        if not dot:
            return value
        path = rest


def at(value: object, *keys: str) -> Any:
    """The value under these exact keys, or None."""
    for key in keys:
        if not isinstance(value, dict):
            return None
        value = value.get(key)
    return value


def objects_in(value: object) -> list[Json]:
    return [item for item in value if type(item) is dict] if type(value) is list else []


def untyped(value: Any) -> Any:
    """`{"$date": {"$numberLong": "1"}}` gives `"1"`."""
    while type(value) is dict and len(value) == 1 and not _TYPE_NAMES.isdisjoint(value):
        (value,) = value.values()
    return value


def normalized(name: str) -> str:
    """A name without its case, accents and separators: `Created At` gives `createdat`."""
    return _normalized(name) if len(name) <= _LONGEST_NAME else ""


@lru_cache(2 * MAX_OBJECT_FIELDS)
def _normalized(name: str) -> str:
    return re.sub(r"[^a-z0-9]", "", plain(name)) or name.strip()


def _key_like(source: Json, name: str) -> str:
    """The key that differs from `name` only in spelling; if there is none, `name`."""
    return name if name in source else _cached(_respelled, source, name)


def _respelled(source: Json, name: str) -> str:
    wanted = normalized(name)
    return next((key for key in source if wanted and normalized(key) == wanted), name)
