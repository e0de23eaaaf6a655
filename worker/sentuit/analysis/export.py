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


def _cell(value: object) -> object:
    if isinstance(value, list):
        return " ".join(value)
    return str(value).lower() if isinstance(value, bool) else value
