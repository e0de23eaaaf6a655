"""A change to the counts, and its encoding for scripts/change.lua. Pure."""

import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import msgspec

from sentuit.counting.periods import HOUR
from sentuit.counting.scope import Term
from sentuit.settings import Settings
from sentuit.store.state import FORMAT_VERSION, Loss

KeyType = Literal["hash", "string", "zset", "any"]

CALLS_IN_A_STEP = 8000
"""About how many commands one script may run. Each takes two or three microseconds."""


class Step:
    """The operations that one script runs. They name their keys by place, counted from 1."""

    def __init__(self) -> None:
        self.places: dict[str, int] = {}
        self.kinds: list[KeyType] = []
        self.operations: list[tuple[Any, ...]] = []
        self.calls = 0

    def add(self, name: str, keys: Mapping[str, KeyType], arguments: Sequence[Any]) -> None:
        for key, kind in keys.items():
            if key not in self.places:
                self.kinds.append(kind)
                self.places[key] = len(self.kinds)
        self.operations.append((name, len(keys), *map(self.places.get, keys), *arguments))

    def encoded(self) -> bytes:
        step = {"keys": list(self.places), "kinds": self.kinds, "operations": self.operations}
        # The id tells this step from an equal one that enters the journal later.
        return msgspec.json.encode({"id": uuid.uuid4().hex} | step)


@dataclass
class Change:
    """Operations on any keys, and then one on the state, so that the cursors move last."""

    expect: Mapping[str, str]
    """State fields that must be as given, or nothing is applied."""
    set: dict[str, str | int | Term | Loss] = field(default_factory=dict)
    increase: dict[str, int] = field(default_factory=dict)
    drop: Sequence[str] = ()
    note_cursors: Sequence[str] = ()
    """State fields that are set to the cursors as they stand when the change is applied."""
    posts: Mapping[str, float] | None = None
    """The times of posts to remember as counted. A repeat or a lost total refuses the change."""
    adds_counts: bool = False
    """Apply all its steps or none, through the journal. Any other change may stop halfway."""
    even_if_full: bool = False
    """Apply it even if Redis is out of memory."""
    starts_afresh: bool = False
    """Do not wait for the journal, as this change deletes it."""
    steps: list[Step] = field(default_factory=lambda: [Step()])

    @property
    def is_empty(self) -> bool:
        return not self.steps[0].operations

    def run(self, operation: str, keys: Mapping[str, KeyType], *arguments: Any, calls: int) -> None:
        """Adds one of the scripts' `operations`, which makes about `calls` calls."""
        if self.steps[-1].calls and self.steps[-1].calls + calls > CALLS_IN_A_STEP:
            self.steps.append(Step())
        self.steps[-1].calls += calls
        self.steps[-1].add(operation, keys, arguments)

    def command(self, name: str, key: str, kind: KeyType, *arguments: str | int) -> None:
        self.run("command", {key: kind}, name, *arguments, calls=3 + len(arguments) // 4)

    def conditions(self, settings: Settings) -> dict[str, Any]:
        return {
            "expect": self.expect,
            "needs_total": self.posts is not None,
            "posts_at": int(max(self.posts.values())) if self.posts else 0,
            "window": settings.repeat_window_hours * HOUR,
            "capacity": settings.max_remembered_posts,
            "starts_afresh": self.starts_afresh,
            "grows": bool(self.set or not self.is_empty) and not self.even_if_full,
            "format": FORMAT_VERSION,
        }

    def encoded_steps(self, state_key: str) -> list[bytes]:
        """Call it once. The last step also changes the state."""
        fields = [text for name, value in self.set.items() for text in (name, _as_text(value))]
        arguments = self.drop, fields, self.increase, self.note_cursors
        self.steps[-1].add("state", {state_key: "hash"}, arguments)
        return [step.encoded() for step in self.steps]


def _as_text(value: str | int | Term | Loss) -> str:
    return msgspec.json.encode(value).decode() if isinstance(value, Term | Loss) else str(value)
