"""TEMPORARY: old names, until their callers have moved."""

from sentuit.counts.writes.change import Change

__all__ = ["EXAMPLES_KEPT_SECONDS", "Change", "microseconds"]
EXAMPLES_KEPT_SECONDS = 86_400


def microseconds(epoch_seconds: float) -> int:
    return int(1e6 * epoch_seconds)
