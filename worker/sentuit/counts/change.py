"""A change to the counts, and its encoding for change.lua. Pure."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import orjson

from sentuit.counts.keys import DAY, HOUR, SECONDS, Grain, Keys, written_bit
from sentuit.counts.state import FORMAT_VERSION
from sentuit.counts.tally import Scope, example_of
from sentuit.settings import Settings

OLD_BUCKETS_ALLOWED = 100_000
EXAMPLES_KEPT_SECONDS = DAY


def microseconds(epoch_seconds: float) -> int:
    return int(1e6 * epoch_seconds)


@dataclass
class Change:
    expect: Mapping[str, str]
    """State fields that must be as given, or nothing is applied."""
    set: dict[str, str | int] = field(default_factory=dict)
    increase: dict[str, int] = field(default_factory=dict)
    drop: Sequence[str] = ()
    note_cursors: Sequence[str] = ()
    unlink: Sequence[str] = ()
    scopes: Mapping[str | None, Scope] = field(default_factory=dict)
    needs_total: bool = False
    """Refuse the change if the total has vanished."""
    with_examples: bool = False
    frees_memory: bool = False
    """Apply it even if Redis is full."""


class Encoding:
    """The script's keys and its one argument."""

    def __init__(self, change: Change, settings: Settings, now: float) -> None:
        self._settings, self._now = settings, now
        self._retention: dict[Grain, int] = {
            "minute": settings.minute_retention_hours * HOUR,
            "hour": settings.hour_retention_days * DAY,
            "day": settings.day_retention_days * DAY,
        }
        self._places: dict[str, int] = {}
        self._kinds: list[str] = []
        keys = Keys(settings.namespace)
        self._place(keys.state, "hash")
        argument = {
            "expect": change.expect,
            "set": {name: str(value) for name, value in change.set.items()},
            "increase": change.increase,
            "drop": change.drop,
            "note_cursors": change.note_cursors,
            "unlink": [self._place(key, "any") for key in change.unlink],
            "total": change.needs_total and self._place(keys.total, "hash"),
            "scopes": [
                self._scope(Keys(settings.namespace, term), scope, change.with_examples)
                for term, scope in change.scopes.items()
            ],
            "grows": bool(change.set or change.scopes) and not change.frees_memory,
            "format": FORMAT_VERSION,
            "allowance": OLD_BUCKETS_ALLOWED,
            "today": written_bit("day", int(now)),
            "kinds": self._kinds,
        }
        self.keys = list(self._places)
        self.argument = orjson.dumps(argument)

    def _place(self, key: str, kind: str) -> int:
        if key not in self._places:
            self._kinds.append(kind)
            self._places[key] = len(self._kinds)
        return self._places[key]

    def _scope(self, keys: Keys, scope: Scope, with_examples: bool) -> dict[str, Any]:
        total: Counter[str] = Counter()
        buckets: defaultdict[tuple[Grain, int], Counter[str]] = defaultdict(Counter)
        for (minute, fields), amount in scope.counts.items():
            targets = [total]
            if minute is not None:
                targets += [
                    buckets[grain, minute - minute % size] for grain, size in SECONDS.items()
                ]
            for target in targets:
                for name in fields:
                    target[name] += amount
        days: dict[int, dict[str, Any]] = {
            start: self._bucket(keys, grain, start, fields)
            | {"written": self._place(keys.written_within(start), "string"), "within": []}
            for (grain, start), fields in buckets.items()
            if grain == "day"
        }
        for (grain, start), counts in buckets.items():
            if grain != "day":
                days[start - start % DAY]["within"].append(self._bucket(keys, grain, start, counts))
        return {
            "name": keys.term or "",
            "total": self._place(keys.total, "hash"),
            "fields": total,
            "written": self._place(keys.written_days, "string"),
            "days": list(days.values()),
            "examples": with_examples and self._examples(keys, scope),
        }

    def _bucket(self, keys: Keys, grain: Grain, start: int, fields: Counter[str]) -> dict[str, Any]:
        is_old = start + SECONDS[grain] < self._now - self._retention[grain]
        return {
            "key": self._place(keys.bucket(grain, start), "hash"),
            "bit": written_bit(grain, start),
            "fields": fields,
            "ttl": self._retention[grain],
            "allowance": is_old and self._place(keys.allowance(grain), "string"),
        }

    def _examples(self, keys: Keys, scope: Scope) -> dict[str, Any] | bool:
        most = self._settings.examples
        return bool(most) and {
            "key": self._place(keys.examples, "zset"),
            "items": [
                (str(microseconds(self._now) + order), example_of(result))
                for order, result in enumerate(scope.results[-most:])
            ],
            "oldest": str(microseconds(self._now - EXAMPLES_KEPT_SECONDS)),
            "most": most,
            "ttl": EXAMPLES_KEPT_SECONDS,
        }
