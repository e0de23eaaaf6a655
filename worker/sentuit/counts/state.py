"""The one hash that says what the counts cover: cursors, terms, and what is known to be missing.

It is a single key, so that Redis keeps or loses it whole.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from pydantic import BaseModel

from sentuit.errors import SentuitError

FORMAT_VERSION = 1


class Term(BaseModel, frozen=True):
    text: str
    since: int | None
    """When counting began, in epoch seconds. None: with the first tweet of the counts."""
    status: Literal["counting", "counting back", "removing"] = "counting"


class Loss(BaseModel, frozen=True):
    """Results that the topic no longer held when they were to be counted."""

    detail: str
    before: int
    """Buckets that start before this time may be short."""


@dataclass(frozen=True)
class State:
    fields: dict[str, str]

    def __post_init__(self) -> None:
        if int(self.fields.get("format", FORMAT_VERSION)) != FORMAT_VERSION:
            raise SentuitError(
                f"the counts in Redis have format version {self.fields['format']}, and this "
                f"sentuit reads {FORMAT_VERSION}: use the release that wrote them, or a later one"
            )

    def __getitem__(self, name: str) -> str:
        """An absent field reads as 0, as it does in the scripts."""
        return self.fields.get(name, "0")

    @property
    def ready(self) -> bool:
        return self["status"] == "ready"

    @cached_property
    def terms(self) -> dict[str, Term]:
        return {key: Term.model_validate_json(term) for key, term in self.under("term").items()}

    @property
    def live_terms(self) -> dict[str, Term]:
        return {key: term for key, term in self.terms.items() if term.status != "removing"}

    @property
    def losses(self) -> list[Loss]:
        return [Loss.model_validate_json(loss) for _, loss in sorted(self.under("lost").items())]

    @property
    def rebuilding(self) -> bool:
        """Whether results that were in the topic when counting began are still to be counted."""
        return not self.ready or any(
            int(self[f"cursor:{partition}"]) < int(end)
            for partition, end in self.under("goal").items()
        )

    @property
    def counted_until(self) -> int | None:
        """Every result written before this time is in the counts."""
        times = [int(self[f"fresh:{partition}"]) for partition in range(int(self["partitions"]))]
        return min(times, default=0) or None

    def under(self, kind: str) -> dict[str, str]:
        start = f"{kind}:"
        return {
            name.removeprefix(start): value
            for name, value in self.fields.items()
            if name.startswith(start)
        }

    def guard(self, *names: str) -> dict[str, str]:
        """What a change expects to be as it was when this was read."""
        return {name: self[name] for name in ("epoch", "status", "topic_id", *names)}
