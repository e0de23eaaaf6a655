"""What a query answers. `sentuit counts --json` prints these models as they are."""

import sys
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel

from sentuit.analysis.audit import Audit, Rank
from sentuit.analysis.marks import Shift
from sentuit.analysis.source import Coverage, Liveness
from sentuit.counting.periods import RowGrain
from sentuit.counting.scope import Measure
from sentuit.files.writing import csv_lines

SHOWN_AS_UNKNOWN = "they are shown as unknown."
_AUDIT_ADVICE = (
    "To correct it, or rank subjects, give `sentuit counts --audit` sheets from `sentuit sample`."
)
CAVEATS: dict[Measure, str] = {
    "towards": "Net is the polarity towards a subject, as the model reads it, and its interval "
    f"leaves out the model's errors. {_AUDIT_ADVICE}",
    "tone": "Net is the tone of the tweets that mention a subject, as the model reads it: it is "
    f"not support for the subject, and its interval leaves out the model's errors. {_AUDIT_ADVICE}",
}
_LEAST_REPEATED = 0.05


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


class Row(BaseModel):
    """Numbers are None where they are not known, which is never the same as zero."""

    start: datetime | None
    end: datetime | None
    term: str | None = None
    variant: str
    status: Coverage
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
    """How many of the tweets had their variant guessed from the text."""
    spike: bool = False
    expected: float | None = None
    """On a spike, how many tweets would have been usual."""
    repeated: float | None = None
    """On a spike or a shift, the share of the tweets that are copies of the most repeated text."""
    models: list[str] = []
    """The models that labelled this period's tweets, of any variant."""
    model_changed: bool = False
    measure: Measure = "tone"
    fell_back: int | None = None
    """How many of the tweets count by their tone, because their model could not find targets."""
    change_total: int | None = None
    """On a week, each of these is its figure less that of the week before."""
    change_share_N: float | None = None
    change_share_NEU: float | None = None
    change_share_NONE: float | None = None
    change_share_P: float | None = None
    change_net: float | None = None
    sure_changes: list[str] = []
    """The figures, such as `total` or `net`, whose change is more than chance."""

    @property
    def marks(self) -> list[str]:
        """What stands out about this row, in words."""
        marks = [
            self.spike and f"spike (usually {self.expected:,.0f})",
            self.shift and f"shift {self.shift}",
            (self.repeated or 0) >= _LEAST_REPEATED and f"{self.repeated:.0%} one text",
            self.model_changed and f"model changed ({', '.join(self.models)})",
        ]
        return [mark for mark in marks if isinstance(mark, str)]


class Report(BaseModel):
    summary: Row
    variants: list[Row]
    buckets: list[Row]
    """Empty unless a grain was asked for."""
    counted_until: datetime | None
    term_since: datetime | None
    notices: list[str]
    grain: RowGrain | None
    timezone: str
    state: Liveness
    repeats: int
    """How many deliveries were not counted because they repeated a post, over all time."""
    query: str | None
    """What defines the term, if it is a subject."""
    measure: Measure
    fell_back: int | None
    caveat: str | None
    """What the net of a term's rows measures."""
    audit: Audit | None = None
    """The summary's shares and net, corrected by a person's labels."""

    @property
    def rows(self) -> list[Row]:
        """The rows of its table: the buckets or, with no grain, the summary and the variants."""
        others = [row for row in self.variants if row.variant != self.summary.variant]
        return self.buckets or [self.summary, *others]

    @property
    def notices_without_variants(self) -> list[str]:
        """For output that does not show the rows of `variants`."""
        return [notice for notice in self.notices if not notice.endswith(SHOWN_AS_UNKNOWN)]

    def to_frame(self, library: Literal["pandas", "polars"] | None = None) -> Any:
        """The table's rows as a DataFrame, by default of the library that the program uses."""
        import narwhals.stable.v2 as nw  # slow to import

        only_polars = "polars" in sys.modules and "pandas" not in sys.modules
        columns = {name: [getattr(row, name) for row in self.rows] for name in Row.model_fields}
        backend = library or ("polars" if only_polars else "pandas")
        return nw.from_dict(columns, backend=backend).to_native()


class Comparison(BaseModel):
    """A report for each of several terms, with the same filter and as of the same moment."""

    reports: list[Report]
    ranking: list[Rank] | None = None
    """With an audit of each term."""

    def to_json(self) -> bytes:
        """One report, or for several terms an object with their `reports`."""
        only = self.reports[0] if len(self.reports) == 1 else self
        return only.model_dump_json().encode() + b"\n"

    def to_csv(self, header: bool = True) -> bytes:
        """The reports' rows or, if they were audited, a row for each audit."""
        rows = [row for report in self.reports for row in self._csv_rows(report)]
        return csv_lines([*[rows[0]] * header, *(row.values() for row in rows)])

    def _csv_rows(self, report: Report) -> list[dict[str, Any]]:
        if not report.audit:
            rows = (row.model_dump(mode="json") for row in report.rows)
            return [{name: _cell(value) for name, value in row.items()} for row in rows]
        # An audit's figures have the names that they have in a report's rows.
        audit, term = report.audit.model_dump(mode="json"), report.summary.term
        row = {"term": term, "variant": report.summary.variant}
        row |= {name: audit[name] for name in ("start", "end", "total", "labelled", "agreement")}
        estimates = {f"share_{name}": share for name, share in audit["shares"].items()}
        for name, each in (estimates | {"net": audit["net"]}).items():
            row |= {name: each["value"], f"{name}_low": each["low"], f"{name}_high": each["high"]}
        ranks = {rank.term: rank.surely_above for rank in self.ranking or ()}
        return [row | {"surely_above": ranks[term]} if term in ranks else row]


class Overview(BaseModel):
    """All the figures of one dashboard refresh."""

    report: Report
    terms: list[Row]
    """The chosen term, and then the busiest of the range."""
    tracked: list[str]
    variants_seen: list[str]
    """Every variant with tweets in the range, whatever the filter."""
    all_time: int | None
    examples: Sequence[Mapping[str, Any]]


def _cell(value: object) -> object:
    if isinstance(value, list):
        return " ".join(value)
    return str(value).lower() if isinstance(value, bool) else value
