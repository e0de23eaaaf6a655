"""Adds up a batch of result records before Redis is called. Pure."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from functools import lru_cache
from typing import Any

import orjson

from sentuit.counts.keys import DAY, DETECTED, FIRST_DAY, MINUTE, RETWEETS
from sentuit.counts.terms import Matcher
from sentuit.polarity import POLARITIES
from sentuit.text import unescape

Fields = tuple[str, ...]
EXAMPLE_LENGTH = 500

_VARIANT = re.compile(r"[A-Z]{2}|unknown")


@dataclass
class Scope:
    """The tweets of one term, or all tweets."""

    counts: Counter[tuple[int | None, Fields]] = field(default_factory=Counter)
    """By the minute's start (None for a time that cannot be true) and the fields to add to."""
    results: list[dict[str, Any]] = field(default_factory=list)


class Tally:
    def __init__(self, matcher: Matcher, with_all_tweets: bool = True) -> None:
        self._matcher = matcher
        self._always: list[str | None] = [None] if with_all_tweets else []
        self.scopes: defaultdict[str | None, Scope] = defaultdict(Scope)
        self.counted = self.undated = self.unreadable = 0

    def add(self, record: bytes | None, written_at: float) -> None:
        try:
            result = orjson.loads(record or b"")
            detected = result["variant_source"] == "detected"
            fields = _fields(result["polarity"], result["variant"], result["retweet"], detected)
            minute = _minute(result["created_at"][:16]) if result["created_at"] else None
            terms = self._matcher.terms_in(result["text"])
        except (ValueError, TypeError, KeyError):
            self.unreadable += 1
            return
        if minute is None or not FIRST_DAY <= minute <= written_at + DAY:
            minute = None
            self.undated += 1
        for name in (*self._always, *terms):
            scope = self.scopes[name]
            scope.counts[minute, fields] += 1
            scope.results.append(result)
        self.counted += 1


def example_of(result: dict[str, Any]) -> str:
    kept = ("id", "created_at", "polarity", "variant", "retweet", "url")
    text = unescape(str(result["text"]))
    shown = text if len(text) <= EXAMPLE_LENGTH else text[: EXAMPLE_LENGTH - 1] + "…"
    return orjson.dumps({name: result.get(name) for name in kept} | {"text": shown}).decode()


@lru_cache(maxsize=4096)
def _fields(polarity: str, variant: str, retweet: bool, detected: bool) -> Fields:
    if polarity not in POLARITIES or not _VARIANT.fullmatch(variant):
        raise ValueError
    fields = [polarity, f"{variant}:{polarity}", *([DETECTED + variant] if detected else [])]
    return (*fields, *(RETWEETS + name for name in fields if retweet))


@lru_cache(maxsize=4096)
def _minute(text: str) -> int:
    return int(datetime.fromisoformat(f"{text}Z").timestamp()) // MINUTE * MINUTE
