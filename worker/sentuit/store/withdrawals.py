"""Removes the texts that deletes and edits withdraw. The counts stay.

A withdrawn key is first remembered, which stops every worker from storing a text under it. Only
then are the stored texts removed. Everything here can safely be done twice.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from more_itertools import sliced

from sentuit.counting.periods import HOUR
from sentuit.results import DIGEST_LENGTH, Delete, deletable_ids, json_as
from sentuit.store.change import Change
from sentuit.store.client import Store
from sentuit.store.deliveries import Delivery, TopicRecord, written_at
from sentuit.store.samples import fields_in, outdated_key, stored_hours
from sentuit.store.sampling import oldest_stored, run_in_hour, stored_form
from sentuit.store.state import Field

_CAPACITY = 5_000_000
"""Past so many withdrawn keys, those older than the samples' retention are forgotten."""
_RANK_LENGTH = 24

Expected = Mapping[str, str]


class Cursors:
    """How far one kind of work has come in each partition of a topic.

    They are stored in the set of withdrawn keys, so if Redis loses that, the work is done again.
    """

    def __init__(self, store: Store, kind: Field, topic_id: str, partitions: int) -> None:
        self._store = store
        self._names = [kind.of(topic_id, number) for number in range(partitions)]
        stored = store.read([("HGET", store.keys.withdrawn, name) for name in self._names])
        self.offsets = dict(enumerate(map(int, stored)))

    def advance(self, expect: Expected, partition: int, end: int) -> bool:
        name, change = self._names[partition], Change(expect, even_if_full=True)
        arguments = name, str(self.offsets[partition]), str(end)
        change.run("advance", {self._store.keys.withdrawn: "hash"}, *arguments, calls=3)
        self.offsets[partition] = end
        return self._store.apply(change)


def apply_deletes(store: Store, expect: Expected, records: Sequence[TopicRecord]) -> bool:
    """False if the state was not as expected."""
    keys = {delete.key for record in records if (delete := json_as(Delete, record.value))}
    return not keys or _withdraw(store, expect, keys, written_at(records[-1], store.clock()))


def apply_edits(store: Store, expect: Expected, deliveries: Iterable[Delivery]) -> bool:
    """Puts each edited post's latest text in the place of its earlier ones."""
    edits = [each for each in deliveries if each.is_edit] if store.settings.examples else []
    oldest = oldest_stored(store) if edits else 0
    if not (versions := {_version(each): each for each in edits if each.written_at >= oldest}):
        return True
    ids = {version: deletable_ids(edit.result) for version, edit in versions.items()}
    now, linking = store.clock(), Change(expect, even_if_full=True)
    for version, edit in versions.items():
        both = version, ids[version][0].rjust(len(version), "0")  # the original ranks first
        links = [(key, each) for key in ids[version] for each in both]
        run_in_hour(store, linking, "store", _hour_of(edit), [], links, calls=10)
    if not store.apply(linking):
        return False
    # A delete of any version withdraws them all, whichever of the two came first.
    deleted = store.held(store.keys.withdrawn, [key for each in ids.values() for key in each])
    outdated = set()
    for entries in _links(store, {each[0] for each in ids.values()}).values():
        outdated.update(sorted(each for each in entries if len(each) > DIGEST_LENGTH)[:-1])
    earlier = {version[-DIGEST_LENGTH:] for version in outdated}
    marks = [*map(outdated_key, outdated | earlier)]
    if not (_withdraw(store, expect, deleted, now) and _remember(store, expect, marks, now)):
        return False
    latest = {version: edit for version, edit in versions.items() if version not in outdated}
    copies = set().union(*_links(store, earlier).values())
    doomed = {each for each in copies if len(each) == DIGEST_LENGTH}
    change = _removal(store, expect, doomed | {edit.post for edit in latest.values()})
    for version, edit in latest.items():
        if tweet := stored_form(edit, version):
            run_in_hour(store, change, "store", _hour_of(edit), [tweet], [], calls=10)
    return store.apply(change)


def _withdraw(store: Store, expect: Expected, keys: set[str], time: float) -> bool:
    """Removes these posts, their other versions, and the retweets of any of them."""
    done: set[str] = set()
    while new := keys - done:
        if not _remember(store, expect, list(new), time):
            return False
        done |= new
        keys = {each[-DIGEST_LENGTH:] for found in _links(store, new).values() for each in found}
    return store.apply(_removal(store, expect, done))


def _remember(store: Store, expect: Expected, keys: Sequence[str], time: float) -> bool:
    change, limits = Change(expect, even_if_full=True), (int(oldest_stored(store)), _CAPACITY)
    for some in sliced(keys, 1000):
        change.run("withdraw", {store.keys.withdrawn: "hash"}, some, int(time), *limits, calls=3000)
    return store.apply(change)


def _links(store: Store, keys: Collection[str]) -> dict[str, set[str]]:
    links, names = defaultdict(set), [f">{key}" for key in keys]
    for _, name, entries in fields_in(store, dict.fromkeys(stored_hours(store), names)):
        links[name].update(entries.split())
    return links


def _removal(store: Store, expect: Expected, posts: Collection[str]) -> Change:
    change, parts = Change(expect, even_if_full=True), list(sliced(list(posts), 1000))
    for hour in stored_hours(store):
        for some in parts:
            change.command("HDEL", store.keys.samples(hour), "hash", *some)
    return change


def _version(edit: Delivery) -> str:
    """A rank, and then the key of the edit's own id. Later versions of a post sort later.

    An edit on X has a higher id. Elsewhere it keeps the post's id, and ranks by when it came.
    """
    own = edit.result["id"]
    has_new_id = own != edit.result["edit_of"] and own.isdigit()
    rank = own[-_RANK_LENGTH:] if has_new_id else f"{1000 * edit.written_at:.0f}"
    return rank.zfill(_RANK_LENGTH) + deletable_ids(edit.result)[-1]


def _hour_of(edit: Delivery) -> int:
    return (edit.minute or int(edit.written_at)) // HOUR * HOUR
