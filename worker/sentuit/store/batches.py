"""Counts batches of the output topic: each post once, in the same change as the cursors."""

from collections.abc import Callable
from dataclasses import dataclass

from sentuit.counting.matcher import Matcher
from sentuit.store.adding import Stretch, add, advancing, in_parts
from sentuit.store.change import Change
from sentuit.store.client import Store
from sentuit.store.deliveries import Delivery, written_at
from sentuit.store.ledger import mark_repeats
from sentuit.store.state import Field, State
from sentuit.store.withdrawals import apply_edits


@dataclass
class Counted:
    counted: int = 0
    repeats: int = 0
    unreadable: int = 0
    finished: bool = False
    """If not, the state has changed, and the rest must be read again from the stored cursors."""


class BatchCounter:
    """Counts for as long as the state keeps its epoch, topic and terms."""

    def __init__(self, store: Store, state: State) -> None:
        self._store, self._state = store, state
        self._matcher = Matcher(term.scope for term in state.live_terms.values())

    def count(self, batch: Stretch, going_on: Callable[[], bool] = lambda: True) -> Counted:
        """A heavy batch is counted in parts. `going_on` is asked before each."""
        summary, matches = Counted(), self._matcher.matches_and_all
        parts = in_parts(batch, lambda each: matches(each.result), self._store.clock())
        summary.finished = all(going_on() and self._count(*part, summary) for part in parts)
        return summary

    def _count(self, part: Stretch, deliveries: list[Delivery], summary: Counted) -> bool:
        # Of a post's deliveries, the earliest is counted. Results that were labelled together are
        # in no particular order, so an edit counts as half a second later than it was written.
        ordered = sorted(deliveries, key=lambda each: each.written_at + each.is_edit / 2)
        earliest = {each.post: each for each in reversed(ordered)}
        store, seen_before = self._store, None
        while apply_edits(store, self._state.guard(), deliveries):
            # A refused change is tried again only if another worker counted one of its posts.
            if (seen := store.held(store.keys.seen, list(earliest))) == seen_before:
                break
            seen_before = seen
            new = {each.post: earliest[each.post] for each in ordered if each.post not in seen}
            repeats = [each.record for each in deliveries if new.get(each.post) is not each]
            change = self._change(part, new, len(deliveries))
            mark_repeats(change, store, self._state.topic_id, repeats)
            if add(store, change, list(new.values())):
                summary.counted += len(new)
                summary.repeats += len(repeats)
                summary.unreadable += len(part.records) - len(deliveries)
                return True
        return False

    def _change(self, part: Stretch, new: dict[str, Delivery], results: int) -> Change:
        """All that a part changes in the state, and the posts that it makes Redis remember."""
        now = self._store.clock()
        change = advancing(Field.CURSOR, part, self._state, self._matcher)
        latest = {record.partition: record for record in part.records}
        change.set |= {Field.FRESH.of(n): int(written_at(each, now)) for n, each in latest.items()}
        change.set |= {Field.FRESH.of(number): int(now) for number in part.caught_up}
        amounts = {
            Field.RECORDS: len(part.records),
            Field.UNREADABLE: len(part.records) - results,
            Field.REPEATS: results - len(new),
            Field.UNDATED: [each.minute for each in new.values()].count(None),
        }
        change.increase = {name: amount for name, amount in amounts.items() if amount}
        change.posts = {post: each.written_at for post, each in new.items()}
        return change
