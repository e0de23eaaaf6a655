"""Says which records of the output topic are in the counts.

Which delivery of a post is counted depends on the order in which partitions were read. So the
counter marks each repeat in a bitmap, and whoever reads the topic again asks here. The bitmaps
never expire, so the `volatile` eviction policies spare them. A hash holds how many marks each
should have, so a bitmap that another policy has evicted is noticed.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache

from more_itertools import sliced

from sentuit.counting.scope import Scope
from sentuit.store.change import Change
from sentuit.store.client import Store
from sentuit.store.deliveries import TopicRecord
from sentuit.store.keys import is_set
from sentuit.store.state import State

_OFFSETS_IN_A_BLOCK = 2**16


class Ledger:
    """Answers as of `state`, for these offsets of each partition. It reads Redis only once."""

    def __init__(self, store: Store, state: State, ranges: Mapping[int, range]) -> None:
        self._state, self._uncounted = state, cache(state.uncounted)
        keys = {
            (number, block): store.keys.repeats(state.topic_id, number, block)
            for number, offsets in ranges.items()
            for block in range(_block(offsets.start), _block(offsets.stop) + 1)
        }
        (marks,) = store.read([("HGETALL", store.keys.repeats_in_blocks)])
        bitmaps = store.read([("GET", key) for key in keys.values()])
        self._blocks = {block: bits or b"" for block, bits in zip(keys, bitmaps, strict=True)}
        self.lost_blocks = {
            block
            for block, key in keys.items()
            if key in marks and int.from_bytes(self._blocks[block]).bit_count() < int(marks[key])
        }

    def counted(self, partition: int, offset: int, scope: Scope | None = None) -> bool:
        """Whether this result is in the counts of all tweets, or of a scope that it matches."""
        if offset >= self._state.cursors.get(partition, 0) or self.is_repeat(partition, offset):
            return False
        return not scope or offset not in self._uncounted(scope.name).get(partition, ())

    def is_repeat(self, partition: int, offset: int) -> bool:
        return is_set(self._blocks[partition, _block(offset)], offset % _OFFSETS_IN_A_BLOCK)

    def is_lost(self, partition: int, offset: int) -> bool:
        """Whether Redis has lost the marks that say if this result was a repeat."""
        return (partition, _block(offset)) in self.lost_blocks


def mark_repeats(change: Change, store: Store, topic: str, repeats: Iterable[TopicRecord]) -> None:
    bits: defaultdict[str, list[str]] = defaultdict(list)
    for repeat in repeats:
        key = store.keys.repeats(topic, repeat.partition, _block(repeat.offset))
        bits[key] += "SET", "u1", str(repeat.offset % _OFFSETS_IN_A_BLOCK), "1"
    for key, arguments in bits.items():
        for some in sliced(arguments, 2000):
            change.command("BITFIELD", key, "string", *some)
        change.command("PERSIST", key, "string")  # release 0.2 gave its bitmaps an expiry
        change.command("HINCRBY", store.keys.repeats_in_blocks, "hash", key, len(arguments) // 4)


def trim_repeats(store: Store, state: State, oldest: Mapping[int, int]) -> None:
    """Deletes the marks of the results that the topic no longer holds."""
    change = Change(state.guard(), even_if_full=True)
    for key in store.read([("HGETALL", store.keys.repeats_in_blocks)])[0]:
        *_, topic_id, partition, block = key.split(":")
        if topic_id != state.topic_id or int(block) < _block(oldest.get(int(partition), 0)):
            change.command("UNLINK", key, "any")
            change.command("HDEL", store.keys.repeats_in_blocks, "hash", key)
    store.apply(change)


def _block(offset: int) -> int:
    return offset // _OFFSETS_IN_A_BLOCK
