"""A report of the counts as a table or as CSV."""

from datetime import UTC, datetime

from sentuit.analysis.report import ALL_VARIANTS, Report, Row
from sentuit.cli import printing
from sentuit.polarity import POLARITIES


def report_csv(report: Report, with_header: bool) -> bytes:
    rows = [row.model_dump(mode="json").values() for row in report.buckets or _by_variant(report)]
    return printing.csv_lines([Row.model_fields, *rows] if with_header else rows)


def report_text(report: Report) -> str:
    summary = report.summary
    if report.buckets:
        named = [(f"{row.start:%Y-%m-%d %H:%M}", row) for row in report.buckets]
        named.append(("whole range", summary))
    else:
        named = [(row.variant, row) for row in _by_variant(report)]
    header = [
        "from" if report.buckets else "variant",
        "tweets",
        *POLARITIES,
        "net",
        "95% interval",
        "",
    ]
    title = [
        f"{summary.start:%Y-%m-%d %H:%M} to {summary.end:%Y-%m-%d %H:%M %Z}"
        if summary.start
        else "All time"
    ]
    title += [summary.term] if summary.term else []
    title += [summary.variant] if summary.variant != ALL_VARIANTS else []
    lines = [
        ", ".join(title),
        printing.table([header, *([name, *_cells(row)] for name, row in named)], left=(0, 8)),
    ]
    if until := report.counted_until:
        age = max(0, (datetime.now(UTC) - until).total_seconds())
        lines.append(f"Counted up to {until:%Y-%m-%d %H:%M:%S %Z}, {age:,.0f} s ago.")
    return "\n".join([*lines, *report.notices, ""])


def _by_variant(report: Report) -> list[Row]:
    return [
        report.summary,
        *(row for row in report.variants if row.variant != report.summary.variant),
    ]


def _cells(row: Row) -> list[str]:
    note = f"shift {row.shift}" if row.shift else "" if row.status == "whole" else row.status
    if not row.total:
        return ["-" if row.total is None else "0"] * 5 + ["-", "-", note]
    counts = [getattr(row, polarity) for polarity in POLARITIES]
    return [
        f"{row.total:,}",
        *(f"{count:,} {count / row.total:4.0%}" for count in counts),
        f"{row.net:+.2f}",
        f"{row.net_low:+.2f} to {row.net_high:+.2f}",
        note,
    ]
