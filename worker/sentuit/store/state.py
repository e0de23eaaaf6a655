"""The one hash that says what the counts cover: cursors, terms, and what is known to be missing.

It is a single key, so that Redis keeps or loses it whole. docs/redis.md has a table of its fields.
"""

from collections import defaultdict
from enum import StrEnum
from functools import cached_property
from typing import NamedTuple
from urllib.parse import unquote

import msgspec

from sentuit.counting.periods import DAY, HOUR
from sentuit.counting.scope import Term, term_name
from sentuit.errors import SentuitError
from sentuit.store.keys import encoded

FORMAT_VERSION = 1
CLEARING, READY = "clearing", "ready"


class Field(StrEnum):
    """The stored names. The scripts get theirs from here too."""

    FORMAT = "format"
    EPOCH = "epoch"
    STATUS = "status"
    CLUSTER_ID = "cluster_id"
    TOPIC = "topic"
    DELETE_TOPIC = "delete_topic"
    TOPIC_ID = "topic_id"
    PARTITIONS = "partitions"
    TERMS_VERSION = "terms"
    LAST_REMOVAL = "last_removal"
    UNDATED = "undated"
    UNREADABLE = "unreadable"
    REPEATS = "repeats"
    SHORT_WINDOW = "short_window"
    SHORT_WINDOW_UNTIL = "short_window_until"
    RECORDS = "records"
    EVICTIONS = "evictions"
    EVICTED_AT = "evicted_at"
    SAMPLED_HOURS = "sampled_hours"
    REFILL_UNTIL = "refill_until"
    # Each name below is followed by a partition, a term or a key: see `of`.
    CURSOR = "cursor"
    FRESH = "fresh"
    GOAL = "goal"
    LOST = "lost"
    DELETE_CURSOR = "delete_cursor"
    EDIT_CURSOR = "edit_cursor"
    REFILL_CURSOR = "refill_cursor"
    TERM = "term"
    STARTED = "started"
    COUNTED_FROM = "from"
    BACKFILL = "back"
    FIELD_SEEN = "field"
    WRITES = "writes"
    SHARDS = "shards"

    def of(self, *parts: object) -> str:
        return ":".join((self, *(encoded(str(part)) for part in parts)))


BACKFILL_CURSOR = Field.BACKFILL.of("")


class Origin(NamedTuple):
    """The topic that is counted. Its fields are stored under their own names."""

    cluster_id: str
    topic: str
    topic_id: str
    partitions: int


class Loss(msgspec.Struct, frozen=True):
    """A reason to doubt the counts, such as results that left the topic too early."""

    detail: str
    before: int
    """Buckets that start before this time may be wrong."""


_decode_term = msgspec.json.Decoder(Term).decode


class State:
    def __init__(self, fields: dict[str, str]) -> None:
        self._fields = fields
        if (version := self.number(Field.FORMAT) or FORMAT_VERSION) != FORMAT_VERSION:
            raise SentuitError(
                f"the counts in Redis have format version {version}, and this "
                f"sentuit reads {FORMAT_VERSION}: use the release that wrote them, or a later one"
            )
        self.epoch = fields.get(Field.EPOCH)
        self.exists = self.epoch is not None
        self.ready = fields.get(Field.STATUS) == READY
        self.topic_id = fields.get(Field.TOPIC_ID, "")
        self.origin = Origin(
            fields.get(Field.CLUSTER_ID, ""),
            fields.get(Field.TOPIC, ""),
            self.topic_id,
            self.number(Field.PARTITIONS),
        )
        self.delete_topic = fields.get(Field.DELETE_TOPIC, "")
        self.terms_version = self.number(Field.TERMS_VERSION)
        self.last_removal = self.number(Field.LAST_REMOVAL)
        self.undated = self.number(Field.UNDATED)
        self.unreadable = self.number(Field.UNREADABLE)
        self.repeats = self.number(Field.REPEATS)

    def guard(self, *names: str) -> dict[str, str]:
        """The fields that a change expects to be unchanged. The script reads an absent one as 0."""
        always = (Field.EPOCH, Field.STATUS, Field.TOPIC_ID)
        return {name: self._fields.get(name, "0") for name in (*always, *names)}

    def number(self, name: str) -> int:
        return int(self._fields.get(name, 0))

    def has(self, name: str) -> bool:
        return name in self._fields

    def offsets(self, name: str) -> dict[int, int]:
        """The cursors that `Change.note_cursors` stored under this name, by partition."""
        return dict(enumerate(map(int, filter(None, self._fields.get(name, "").split(",")))))

    def names(self, *kinds: Field) -> list[str]:
        """The names of all stored fields of these kinds."""
        return [f"{kind}:{rest}" for kind in kinds for rest in self._by_kind[kind]]

    def started(self, term: str | None = None) -> bool:
        """Whether a tweet was ever counted, for a term or at all."""
        return Field.STARTED.of(term or "") in self._fields

    @cached_property
    def cursors(self) -> dict[int, int]:
        """For each partition of the output topic, the first offset that is not yet counted."""
        return self._by_partition(Field.CURSOR)

    def delete_cursors(self, topic_id: str, partitions: int) -> dict[int, int]:
        """For each partition of the delete topic, the first offset that is not yet applied."""
        return {n: self.number(Field.DELETE_CURSOR.of(topic_id, n)) for n in range(partitions)}

    @cached_property
    def rebuilding(self) -> bool:
        """Whether results that were in the topic when counting began are still to be counted."""
        goals = self._by_partition(Field.GOAL)
        return not self.ready or any(self.cursors[number] < end for number, end in goals.items())

    @property
    def counted_until(self) -> int | None:
        """Every result written before this time is in the counts."""
        return min(self._by_partition(Field.FRESH).values(), default=0) or None

    @property
    def shortened_window(self) -> int | None:
        """For how many seconds posts are remembered, if the memory bound has cut that short."""
        in_force = self.number(Field.SHORT_WINDOW_UNTIL) > (self.counted_until or 0)
        return self.number(Field.SHORT_WINDOW) if in_force else None

    @cached_property
    def losses(self) -> list[Loss]:
        stored = sorted(self._by_kind[Field.LOST].items())
        return [msgspec.json.decode(loss, type=Loss) for _, loss in stored]

    @property
    def evicted_lately(self) -> bool:
        """Whether Redis has evicted keys in the last week."""
        return self.number(Field.EVICTED_AT) > max(0, (self.counted_until or 0) - 7 * DAY)

    def notices(self) -> list[str]:
        """What is known to be wrong with the counts, in sentences."""
        notices = [f"Some counts may be wrong: {loss.detail}." for loss in self.losses]
        if (window := self.shortened_window) is not None:
            notices.append(
                f"Posts are remembered for only {window / HOUR:,.1f} hours, so one that is sent "
                "again later is counted again: raise SENTUIT_MAX_REMEMBERED_POSTS."
            )
        if self.evicted_lately:
            notices.append(
                "Redis has been evicting keys. Buckets that it took are expired or partial, and "
                "stored tweets, models and rankings may be missing: give it more memory and "
                "maxmemory-policy noeviction, and then run `sentuit rebuild`."
            )
        return notices

    def term(self, text: str) -> Term | None:
        """The term of this name, in any spelling, unless it is being removed."""
        stored = self._fields.get(Field.TERM.of(term_name(text)))
        return term if stored and (term := _decode_term(stored)).status != "removing" else None

    @cached_property
    def terms(self) -> dict[str, Term]:
        """By their scopes' names."""
        return {unquote(key): _decode_term(term) for key, term in self._by_kind[Field.TERM].items()}

    @cached_property
    def live_terms(self) -> dict[str, Term]:
        return {name: term for name, term in self.terms.items() if term.status != "removing"}

    @property
    def fields_seen(self) -> set[str]:
        """The fields that a query needs, and that a counted result has had."""
        return set(map(unquote, self._by_kind[Field.FIELD_SEEN]))

    def uncounted(self, name: str) -> dict[int, range]:
        """The offsets from before a term was added that no backfill has counted for it yet."""
        begun = name in self.terms and self.terms[name].status == "counting back"
        starts = self._by_partition(BACKFILL_CURSOR) if begun else {}
        ends = self.offsets(Field.COUNTED_FROM.of(name))
        return {number: range(starts.get(number, 0), end) for number, end in ends.items()}

    def _by_partition(self, kind: str) -> dict[int, int]:
        return {n: self.number(f"{kind}:{n}") for n in range(self.origin.partitions)}

    @cached_property
    def _by_kind(self) -> dict[str, dict[str, str]]:
        kinds: defaultdict[str, dict[str, str]] = defaultdict(dict)
        for name, value in self._fields.items():
            kind, _, rest = name.partition(":")
            kinds[kind][rest] = value
        return kinds
