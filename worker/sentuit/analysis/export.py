"""Reports as JSON and CSV, the same for the command line and for the dashboard."""

from collections.abc import Sequence

from sentuit.analysis.report import Comparison, Report, Row
from sentuit.files.writing import csv_lines


def report_json(reports: Sequence[Report]) -> bytes:
    """One report, or for several terms an object with their `reports`."""
    answer = reports[0] if len(reports) == 1 else Comparison(reports=list(reports))
    return answer.model_dump_json().encode() + b"\n"


def report_csv(reports: Sequence[Report], header: bool = True) -> bytes:
    rows = [
        map(_cell, row.model_dump(mode="json").values())
        for report in reports
        for row in report.rows
    ]
    return csv_lines([Row.model_fields, *rows] if header else rows)


def audit_csv(report: Report, header: bool = True) -> bytes:
    """One row, with the corrected figures under the names that they have in a report's rows."""
    assert report.audit
    audit = report.audit.model_dump(mode="json")
    row = {"term": report.summary.term, "variant": report.summary.variant}
    row |= {name: audit[name] for name in ("start", "end", "total", "labelled", "agreement")}
    estimates = {f"share_{name}": share for name, share in audit["shares"].items()}
    for name, each in (estimates | {"net": audit["net"]}).items():
        row |= {name: each["value"], f"{name}_low": each["low"], f"{name}_high": each["high"]}
    return csv_lines([row, row.values()] if header else [row.values()])


def _cell(value: object) -> object:
    if isinstance(value, list):
        return " ".join(value)
    return str(value).lower() if isinstance(value, bool) else value
