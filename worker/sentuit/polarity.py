"""The four classes, in the order of every model's output."""

from typing import Literal, NamedTuple

Polarity = Literal["N", "NEU", "NONE", "P"]
POLARITIES: tuple[Polarity, ...] = ("N", "NEU", "NONE", "P")
UNKNOWN_VARIANT = "unknown"


class Labelled(NamedTuple):
    """A tweet with its true polarity."""

    text: str
    label: Polarity
    variant: str | None = None
