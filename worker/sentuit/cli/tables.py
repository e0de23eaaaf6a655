"""Reports as text for a terminal."""

from collections.abc import Sequence
from datetime import UTC, datetime

from sentuit.analysis.audit import Audit, Estimate, Rank
from sentuit.analysis.filters import ALL_VARIANTS
from sentuit.analysis.report import Comparison, Report, Row, plural
from sentuit.cli import printing
from sentuit.results import POLARITIES


def report_text(answer: Comparison) -> str:
    """Each term's own table and, for several terms, one that compares them."""
    reports, first = answer.reports, answer.reports[0]
    tables = [_own_table(report) for report in reports if len(reports) == 1 or report.buckets]
    if len(reports) > 1:
        named = [(_name(report.summary), report.summary) for report in reports]
        tables.append(_table(_title(first.summary, first.summary.variant), "term", named))
    lines = ["\n\n".join(tables)]
    if until := first.counted_until:
        age = max(0, (datetime.now(UTC) - until).total_seconds())
        lines.append(f"Counted up to {until:%Y-%m-%d %H:%M:%S %Z}, {age:,.0f} s ago.")
    if first.repeats:
        lines.append(f"Not counted, in all: {plural(first.repeats, 'repeat')} of a post.")
    lines += footnotes(reports, has_variants=len(reports) == 1 and not first.buckets)
    for report in reports:
        lines += ["", _audit_text(report.audit, report.summary.term)] if report.audit else []
    lines += ["", _ranking_text(answer.ranking)] if answer.ranking else []
    return "\n".join([*lines, ""])


def footnotes(reports: Sequence[Report], *, has_variants: bool) -> list[str]:
    notes = []
    for report in reports:
        notes += report.notices if has_variants else report.notices_without_variants
    notes += [report.caveat for report in reports if report.caveat]
    return list(dict.fromkeys(notes))


def _audit_text(audit: Audit, term: str | None) -> str:
    rows = [(name, *_estimate(share, ".0%")) for name, share in audit.shares.items()]
    rows.append(("net", *_estimate(audit.net)))
    sizes = f"{plural(audit.total, 'tweet')}, corrected by {plural(audit.labelled, 'label')}"
    lines = [
        f"{_title(audit, term)}: {sizes} from the sheet",
        printing.table([("", "corrected", "95% interval"), *rows]),
        f"The model agreed with {audit.agreement:.0%} of the labels.",
    ]
    return "\n".join([*lines, *audit.notices])


def _ranking_text(ranking: Sequence[Rank]) -> str:
    rows = [
        (each.term, *_estimate(each.net), ", ".join(each.surely_above) or "-") for each in ranking
    ]
    table = printing.table([("term", "net", "95% interval", "surely above"), *rows], left=(0, 3))
    return f"Corrected ranking\n{table}\nAny other difference may be chance."


def _estimate(estimate: Estimate, form: str = "+.2f") -> tuple[str, str]:
    return f"{estimate.value:{form}}", f"{estimate.low:{form}} to {estimate.high:{form}}"


def _changes_table(weeks: Sequence[Row]) -> str:
    forms = {"total": "+,", **{f"share_{name}": "+.1%" for name in POLARITIES}, "net": "+.2f"}

    def cell(week: Row, figure: str) -> str:
        change = getattr(week, f"change_{figure}")
        sure = "*" if figure in week.sure_changes else " "
        return "- " if change is None else f"{change:{forms[figure]}}{sure}"

    rows = [[f"{week.start:%Y-%m-%d}", *(cell(week, figure) for figure in forms)] for week in weeks]
    header = ["week", *(f"{name} " for name in ("tweets", *POLARITIES, "net"))]
    return f"Change from the week before (* is more than chance)\n{printing.table([header, *rows])}"


def _own_table(report: Report) -> str:
    summary = report.summary
    title = _title(summary, _name(summary), summary.variant)
    if not report.buckets:
        return _table(title, "variant", [(row.variant, row) for row in report.rows])
    # When summer time ends, two buckets have the same local time.
    offsets = {row.start.utcoffset() for row in report.buckets if row.start}
    pattern = "%Y-%m-%d %H:%M" + " %Z" * (len(offsets) > 1)
    named = [(format(row.start, pattern), row) for row in report.buckets]
    table = _table(title, "from", [*named, ("whole range", summary)])
    return f"{table}\n\n{_changes_table(report.buckets)}" if report.grain == "week" else table


def _name(row: Row) -> str:
    return f"{row.term} (tone)" if row.term and row.measure == "tone" else row.term or ""


def _title(period: Row | Audit, *parts: str | None) -> str:
    named = [part for part in parts if part and part != ALL_VARIANTS]
    return ", ".join([range_text(period.start, period.end), *named])


def range_text(start: datetime | None, end: datetime | None) -> str:
    if not (start and end):
        return "All time"
    zone = f" {start:%Z}" if start.utcoffset() != end.utcoffset() else ""
    return f"{start:%Y-%m-%d %H:%M}{zone} to {end:%Y-%m-%d %H:%M %Z}"


def _table(title: str, first_column: str, named: Sequence[tuple[str, Row]]) -> str:
    header = [first_column, "tweets", *POLARITIES, "net", "95% interval", ""]
    rows = [[name, *_cells(row)] for name, row in named]
    return f"{title}\n{printing.table([header, *rows], left=(0, len(header) - 1))}"


def _cells(row: Row) -> list[str]:
    note = ", ".join(row.marks) if row.status == "whole" else row.status
    if not row.total:
        return ["-" if row.total is None else "0"] * 5 + ["-", "-", note]
    return [
        f"{row.total:,}",
        *(count_and_share(getattr(row, polarity), row.total) for polarity in POLARITIES),
        f"{row.net:+.2f}",
        f"{row.net_low:+.2f} to {row.net_high:+.2f}",
        note,
    ]


def count_and_share(count: int, total: int) -> str:
    return f"{count:,} {count / total:4.0%}" if total else "-"
