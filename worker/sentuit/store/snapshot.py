"""Reads counts for queries: buckets as of one moment, and the busiest terms of a range."""

import heapq
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import lru_cache
from urllib.parse import unquote

from sentuit.counting.periods import DAY, Bucket
from sentuit.counting.scope import term_name
from sentuit.counting.tally import Totals
from sentuit.store.client import Read, Store
from sentuit.store.keys import PARTIAL, Keys, figure_of, is_set, written_bit
from sentuit.store.state import Field, State

_RANKED_IN_ALL, _RANKED_IN_A_BUCKET = 6000, 200


class Snapshot:
    """The state, and the totals and wanted buckets of some terms. The term None is all tweets."""

    def __init__(
        self, store: Store, wanted: Mapping[str | None, Iterable[Bucket]] | None = None
    ) -> None:
        self._names = {term: term_name(term) if term else "" for term in (None, *(wanted or ()))}
        self._keys = {term: Keys(store.keys.namespace, name) for term, name in self._names.items()}
        commands = {store.keys.state: "HGETALL"}
        for term, keys in self._keys.items():
            commands[keys.written_days] = "GET"
            for bucket in (None, *(wanted or {}).get(term, ())):
                commands[keys.counts(bucket)] = commands[keys.models(bucket)] = "HGETALL"
                if bucket and bucket[0] != "day":
                    commands[keys.written_within(bucket[1])] = "GET"
        answers = store.read([(command, key) for key, command in commands.items()])
        self._answers = dict(zip(commands, answers, strict=True))
        self.state = State(self._answers[store.keys.state])

    def counts(self, term: str | None, *buckets: Bucket | None) -> tuple[Totals, bool]:
        """Their sum, and whether any lost tweets by expiring or by eviction. None is the total."""
        keys, totals, has_gaps = self._keys[term], Totals(), False
        for bucket in buckets:
            if fields := self._answers[keys.counts(bucket)]:
                has_gaps |= PARTIAL in fields
                figures = {figure_of(name): int(n) for name, n in fields.items() if name != PARTIAL}
                models = self._answers[keys.models(bucket)]
                totals.figures.update(figures)
                totals.by_model.update({model: int(n) for model, n in models.items()})
            elif self.state.started(self._names[term]):
                has_gaps |= self._was_written(keys, bucket)
        return totals, has_gaps

    @property
    def total_vanished(self) -> bool:
        """Whether Redis has lost the total of all tweets, but not the state."""
        return self.state.started() and not self._answers[self._keys[None].counts(None)]

    @property
    def records(self) -> int:
        """How many records of the output topic the counter has read."""
        if self.state.has(Field.RECORDS):
            return self.state.number(Field.RECORDS)
        counted = sum(self.counts(None, None)[0].polarities().values())
        return counted + self.state.repeats + self.state.unreadable

    def _was_written(self, keys: Keys, bucket: Bucket | None) -> bool:
        if not bucket:
            return True
        grain, start = bucket
        bits = {keys.written_days: written_bit("day", start - start % DAY)}
        if grain != "day":
            bits[keys.written_within(start)] = written_bit(grain, start)
        # If a bitmap is itself gone, the bucket may have been written.
        return all(
            self._answers[key] is None or is_set(self._answers[key], bit)
            for key, bit in bits.items()
        )


def busiest_terms(store: Store, buckets: Iterable[Bucket], most: int) -> list[str]:
    """The terms with the most tweets in these buckets, the busiest first, and then some with none.

    Only the leading terms of each bucket are added up, so the order can be wrong among close ones.
    """
    keys = [store.keys.busiest(bucket) for bucket in buckets]
    depth = max(most, min(_RANKED_IN_A_BUCKET, _RANKED_IN_ALL // max(1, len(keys))))
    reads: list[Read] = [("ZREVRANGE", key, "0", str(depth - 1), "WITHSCORES") for key in keys]
    tweets: Counter[str] = Counter()
    for ranking in filter(None, store.read(reads)):
        for term, amount in zip(ranking[::2], ranking[1::2], strict=True):
            tweets[unquote(term)] += int(amount)
    tracked = _tracked(store, *store.read([("HGET", store.keys.state, Field.TERMS_VERSION)]))
    return [tracked[name] for name in heapq.nlargest(most, tracked, key=tweets.__getitem__)]


@lru_cache(maxsize=4)
def _tracked(store: Store, terms_version: str) -> dict[str, str]:
    """Each term's text by its name. The whole state is read only when the terms have changed."""
    return {name: term.text for name, term in sorted(store.state().live_terms.items())}
