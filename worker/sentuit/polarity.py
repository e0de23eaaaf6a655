"""The four classes, in the order of every model's output."""

from typing import Literal

Polarity = Literal["N", "NEU", "NONE", "P"]
POLARITIES: tuple[Polarity, ...] = ("N", "NEU", "NONE", "P")
UNKNOWN_VARIANT = "unknown"
