"""Reads, from the output topic, the very results that a figure in Redis counts."""

from collections.abc import Iterator
from tempfile import TemporaryFile

import msgspec
import zstandard

from sentuit.analysis.filters import Selection
from sentuit.counting.matcher import Matcher, as_counted
from sentuit.counting.periods import DAY
from sentuit.counting.scope import Scope
from sentuit.counting.tally import minute_of
from sentuit.files.streams import Progress
from sentuit.kafka.cluster import Cluster, open_cluster
from sentuit.kafka.scan import scan
from sentuit.results import Delete, Result, json_as, post_key, read_result, withdrawing_keys
from sentuit.revisions import Revisions, short_key
from sentuit.store.binding import refuse_other_topic
from sentuit.store.client import Store
from sentuit.store.deliveries import written_at
from sentuit.store.ledger import Ledger
from sentuit.store.state import State

_SLOTS = 2**24


def counted_results(
    store: Store, state: State, scope: Scope | None, selection: Selection, progress: Progress | None
) -> Iterator[Result]:
    """In the order of the topic, without the repeats, and as edits and deletes have left them.

    A post's edits and deletes may come anywhere after it, so the results wait in a temporary file.
    """
    matcher, revisions = Matcher([scope] if scope else []), Revisions()
    # A Bloom filter of the listed posts' keys, so that other posts' deletes take no memory.
    wanted = bytearray(_SLOTS)
    with TemporaryFile() as file:
        with open_cluster(store.settings) as cluster, zstandard.open(file, "wb") as spool:
            for result, counted in _scanned(cluster, store, state, scope, selection, progress):
                revisions.note(result)
                match = matcher.matches_and_all(result).get(scope) if counted else None
                tweet = match and as_counted(result, match)
                if listed := tweet and selection.admits(tweet):
                    spool.write(msgspec.json.encode(tweet) + b"\n")
                if listed or result.get("edit_of"):
                    for key in withdrawing_keys(result):
                        wanted[short_key(key) % _SLOTS] = 1
            for delete in read_deletes(cluster, state.delete_topic):
                if wanted[short_key(delete.key) % _SLOTS]:
                    revisions.note(delete)
        file.seek(0)
        for line in zstandard.open(file, "rt", encoding="utf-8"):
            yield revisions.current(msgspec.json.decode(line))


def read_deletes(cluster: Cluster, topic: str = "") -> Iterator[Delete]:
    for chunk in scan(cluster, cluster.topic(topic or cluster.settings.delete_topic)):
        yield from filter(None, (json_as(Delete, record.value) for record in chunk.records))


def _scanned(
    cluster: Cluster,
    store: Store,
    state: State,
    scope: Scope | None,
    selection: Selection,
    progress: Progress | None,
) -> Iterator[tuple[Result, bool]]:
    """Each result from the range's start on, with False if it is a repeat or outside the range."""
    topic = cluster.topic(store.settings.output_topic)
    refuse_other_topic(state, topic.name, topic.id)
    # A tweet's own time counts only if it is at most a day after its result was written.
    earliest = selection.period.start - DAY if selection.period else 0
    starts = cluster.offsets_since(topic, 1000 * earliest)
    ranges = {n: range(starts[n], end) for n, end in cluster.offsets(topic, "stable").items()}
    ledger, now = Ledger(store, state, ranges), store.clock()
    # A rebuild clears the ledger. The list is then of all that the rebuild is going to count.
    is_rebuilding = state.rebuilding or store.state().epoch != state.epoch
    seen: set[int] = set()
    for chunk in scan(cluster, topic, ranges, progress):
        for record in chunk.records:
            if not (result := read_result(record.value)):
                continue
            counted = is_rebuilding or ledger.counted(chunk.partition, record.offset, scope)
            if counted and (is_rebuilding or ledger.lost_blocks):
                counted = (key := short_key(post_key(result))) not in seen
                seen.add(key)
            yield result, counted and selection.covers(minute_of(result, written_at(record, now)))
