"""The names of keys and of buckets' fields in Redis. docs/redis.md describes them for readers."""

from functools import lru_cache
from time import gmtime, strftime
from urllib.parse import quote

from sentuit.counting.periods import DAY, FIRST_DAY, HOUR, MINUTE, Bucket, Grain
from sentuit.counting.tally import Figure
from sentuit.results import POLARITIES

PARTIAL, _RETWEETS = "partial", "rt:"

_PATTERNS: dict[Grain, str] = {"minute": "%Y-%m-%dT%H:%M", "hour": "%Y-%m-%dT%H", "day": "%Y-%m-%d"}


class Keys:
    """The keys of all tweets, or of one term's. The braces keep them on one Cluster node."""

    def __init__(self, namespace: str, term: str = "") -> None:
        self.namespace, self.term = namespace, encoded(term)
        self.prefix = f"{{{namespace}}}:" + (f"term:{self.term}:" if term else "")
        self.written_days = f"{self.prefix}written"
        """A bit for each day that ever had a bucket. It tells expired from zero."""

    def counts(self, bucket: Bucket | None) -> str:
        """The hash of a bucket's counts. None is the total."""
        return f"{self.prefix}{bucket[0]}:{_stamp(*bucket)}" if bucket else f"{self.prefix}total"

    def models(self, bucket: Bucket | None) -> str:
        """How many of those tweets each model labelled."""
        return f"{self.prefix}models:{_stamp(*bucket)}" if bucket else f"{self.prefix}models"

    def written_within(self, start: int) -> str:
        """A bit for each minute and hour of one day that ever had a bucket."""
        return f"{self.prefix}written:{_stamp('day', start - start % DAY)}"


class NamespaceKeys(Keys):
    """The keys of all tweets, and those of which a namespace has only one."""

    def __init__(self, namespace: str) -> None:
        super().__init__(namespace)
        self.state = f"{self.prefix}state"
        self.journal = f"{self.prefix}journal"
        self.seen = f"{self.prefix}seen"
        self.withdrawn = f"{self.prefix}withdrawn"
        self.repeats_in_blocks = f"{self.prefix}repeats"
        self.all_terms = f"{self.prefix}term:"

    def allowance(self, grain: Grain) -> str:
        """How many buckets older than their retention were made lately."""
        return f"{self.prefix}backfilled:{grain}"

    def busiest(self, bucket: Bucket) -> str:
        return f"{self.prefix}busiest:{_stamp(*bucket)}"

    def samples(self, hour: int) -> str:
        return f"{self.prefix}samples:{_stamp('hour', hour)}"

    def repeats(self, topic_id: str, partition: int, block: int) -> str:
        """A bit for each offset of a block, set if that result was a repeat."""
        return f"{self.prefix}repeats:{topic_id}:{partition}:{block}"


@lru_cache(maxsize=16_384)
def encoded(name: str) -> str:
    """A scope's name as a part of a key or of a field."""
    return quote(name, safe="")


@lru_cache(maxsize=4096)
def field_of(figure: Figure) -> str:
    """Such as `P`, `MX:P`, `detected:MX` or `rt:MX:P`."""
    kind, variant, only_retweets = figure
    parts = (variant, kind) if kind in POLARITIES else (kind, variant)
    return _RETWEETS * only_retweets + ":".join(filter(None, parts))


@lru_cache(maxsize=4096)
def figure_of(field: str) -> Figure:
    first, _, last = field.removeprefix(_RETWEETS).rpartition(":")
    kind, variant = (last, first) if last in POLARITIES else (first, last)
    return Figure(kind, variant or None, field.startswith(_RETWEETS))


def written_bit(grain: Grain, start: int) -> int:
    if grain == "day":
        return (start - FIRST_DAY) // DAY
    return start % DAY // MINUTE if grain == "minute" else DAY // MINUTE + start % DAY // HOUR


def is_set(bitmap: bytes, bit: int) -> bool:
    return bit // 8 < len(bitmap) and bool(bitmap[bit // 8] & 0x80 >> bit % 8)


@lru_cache(maxsize=16_384)
def _stamp(grain: Grain, start: int) -> str:
    return strftime(_PATTERNS[grain], gmtime(start))
