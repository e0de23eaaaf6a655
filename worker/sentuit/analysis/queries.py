"""Until its callers import `sentuit.querying.counts`."""

from sentuit.querying.counts import Counts

__all__ = ["Counts"]
