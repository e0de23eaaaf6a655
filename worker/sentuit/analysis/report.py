"""What a query answers. `sentuit counts --json` prints these models as they are."""

from collections import Counter
from datetime import datetime
from typing import Literal, NamedTuple

from pydantic import BaseModel

from sentuit.analysis.sentiment import Sample, Shift
from sentuit.counts.keys import DETECTED, RETWEETS
from sentuit.polarity import POLARITIES

Status = Literal["whole", "partial", "expired", "untracked"]
ALL_VARIANTS = "all"


class Row(BaseModel):
    """Numbers are None where they are not known, which is never the same as zero."""

    start: datetime | None
    end: datetime | None
    term: str | None
    variant: str
    status: Status
    total: int | None = None
    N: int | None = None
    NEU: int | None = None
    NONE: int | None = None
    P: int | None = None
    share_N: float | None = None
    share_NEU: float | None = None
    share_NONE: float | None = None
    share_P: float | None = None
    net: float | None = None
    net_low: float | None = None
    net_high: float | None = None
    shift: Shift | None = None
    detected: int | None = None
    """How many of the tweets came without a variant or a geotag."""

    @property
    def sample(self) -> Sample | None:
        whole = self.status == "whole"
        return Sample(self.P or 0, self.N or 0, self.total or 0) if whole else None


class Report(BaseModel):
    summary: Row
    variants: list[Row]
    buckets: list[Row]
    """Empty unless a grain was asked for."""
    counted_until: datetime | None
    term_since: datetime | None
    notices: list[str]


class Reading(NamedTuple):
    """The summed fields of some buckets, and how far they can be trusted."""

    fields: Counter[str]
    status: Status

    def variants(self) -> list[str]:
        names = (name.split(":") for name in self.fields if not name.startswith(RETWEETS))
        return sorted({name[0] for name in names if len(name) == 2 and name[1] in POLARITIES})

    def numbers(self, variant: str, retweets: bool) -> dict[str, float]:
        if self.status in ("expired", "untracked"):
            return {}

        def count(name: str) -> int:
            return self.fields[name] - (0 if retweets else self.fields[RETWEETS + name])

        everywhere = variant == ALL_VARIANTS
        counts: dict[str, int] = {
            name: count(name if everywhere else f"{variant}:{name}") for name in POLARITIES
        }
        sample = Sample(counts["P"], counts["N"], sum(counts.values()))
        detected = sum(
            count(DETECTED + name) for name in (self.variants() if everywhere else [variant])
        )
        numbers: dict[str, float] = {**counts, "total": sample.total, "detected": detected}
        if sample.total:
            low, high = sample.interval()
            shares = {f"share_{name}": counts[name] / sample.total for name in POLARITIES}
            measures = shares | {"net": sample.net, "net_low": low, "net_high": high}
            numbers |= {name: round(value, 4) for name, value in measures.items()}
        return numbers
