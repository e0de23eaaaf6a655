"""Reads the buckets of some periods at one moment, and judges whether each period is whole."""

from collections import Counter
from collections.abc import Sequence

from sentuit.analysis.periods import Period, cover
from sentuit.analysis.report import Reading, Status
from sentuit.counts.keys import DAY, PARTIAL, Grain, Keys, written_bit
from sentuit.counts.store import Read, Store


class Snapshot:
    def __init__(self, store: Store, term: str | None, periods: Sequence[Period]) -> None:
        self._keys = keys = Keys(store.keys.namespace, term)
        buckets = {bucket for period in periods for bucket in cover(period)}
        marks = {keys.written_within(start) for grain, start in buckets if grain != "day"}
        reads: list[Read] = [("HGETALL", keys.total), ("GET", keys.written_days)]
        reads += [("HGETALL", keys.bucket(*bucket)) for bucket in buckets]
        reads += [("GET", key) for key in marks]
        self.state, answers = store.snapshot(reads)
        self._found = {key: answer for (_, key), answer in zip(reads, answers, strict=True)}
        self._started = f"started:{term or ''}" in self.state.fields
        self._term = self.state.terms.get(term or "")
        self._rebuilding = self.state.rebuilding
        self._lost_before = max((loss.before for loss in self.state.losses), default=0)

    def read(self, period: Period | None) -> Reading:
        """None reads all time."""
        if period:
            parts = [(self._keys.bucket(*bucket), bucket) for bucket in cover(period)]
            stored = [self._found[key] for key, _ in parts]
            gone = any(not self._found[key] and self._was_written(*bucket) for key, bucket in parts)
        else:
            stored = [self._found[self._keys.total]]
            gone = self._started and not stored[0]
        fields: Counter[str] = Counter()
        for bucket in stored:
            for name, amount in bucket.items():
                fields[name] += int(amount)
        return Reading(fields, self._status(period, fields, gone))

    def _status(self, period: Period | None, fields: Counter[str], gone: bool) -> Status:
        start = period.start if period else 0
        since = self._term.since if self._term else None
        if gone and not fields:
            return "expired"
        if since and period and period.end <= since and not fields:
            return "untracked"
        short = gone or fields[PARTIAL] or self._rebuilding or start < self._lost_before
        return "partial" if short or (since and start <= since) else "whole"

    def _was_written(self, grain: Grain, start: int) -> bool:
        days = self._found[self._keys.written_days]
        if not self._started or not _may_be_set(days, written_bit("day", start - start % DAY)):
            return False
        return grain == "day" or _may_be_set(
            self._found[self._keys.written_within(start)], written_bit(grain, start)
        )


def _may_be_set(bits: bytes | None, bit: int) -> bool:
    """Marks that are themselves gone could have said anything."""
    if bits is None:
        return True
    return bit // 8 < len(bits) and bool(bits[bit // 8] & 0x80 >> bit % 8)
