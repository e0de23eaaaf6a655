"""The names of keys and fields in Redis. docs/querying.md describes them for readers."""

from dataclasses import dataclass
from time import gmtime, strftime
from typing import Literal
from urllib.parse import quote

Grain = Literal["minute", "hour", "day"]
MINUTE, HOUR, DAY = 60, 3600, 86_400
SECONDS: dict[Grain, int] = {"minute": MINUTE, "hour": HOUR, "day": DAY}
FIRST_DAY = 1_136_073_600  # 2006-01-01, before the first tweet
RETWEETS, DETECTED, PARTIAL = "rt:", "detected:", "partial"

_PATTERNS: dict[Grain, str] = {"minute": "%Y-%m-%dT%H:%M", "hour": "%Y-%m-%dT%H", "day": "%Y-%m-%d"}


@dataclass(frozen=True)
class Keys:
    """The keys of all tweets, or of one term's. The braces keep them on one Cluster node."""

    namespace: str
    term: str | None = None

    @property
    def prefix(self) -> str:
        return f"{{{self.namespace}}}:" + (f"term:{self.term}:" if self.term else "")

    @property
    def state(self) -> str:
        return f"{{{self.namespace}}}:state"

    @property
    def total(self) -> str:
        return f"{self.prefix}total"

    @property
    def examples(self) -> str:
        return f"{self.prefix}examples"

    @property
    def written_days(self) -> str:
        """A bit for each day that ever had a bucket. It tells expired from zero."""
        return f"{self.prefix}written"

    def written_within(self, start: int) -> str:
        """A bit for each minute and hour of one day that ever had a bucket."""
        return f"{self.prefix}written:{strftime(_PATTERNS['day'], gmtime(start))}"

    def bucket(self, grain: Grain, start: int) -> str:
        return f"{self.prefix}{grain}:{strftime(_PATTERNS[grain], gmtime(start))}"

    def allowance(self, grain: Grain) -> str:
        """How many buckets older than their retention were made lately."""
        return f"{{{self.namespace}}}:backfilled:{grain}"


def written_bit(grain: Grain, start: int) -> int:
    if grain == "day":
        return (start - FIRST_DAY) // DAY
    return start % DAY // MINUTE if grain == "minute" else DAY // MINUTE + start % DAY // HOUR


def encoded(folded_term: str) -> str:
    return quote(folded_term, safe="")
