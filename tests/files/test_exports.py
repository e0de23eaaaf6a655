"""Invented tweets in the structures that real collectors and spreadsheets write."""

import json
from pathlib import Path

import pytest
from click.testing import CliRunner

from sentuit.cli.main import main

EXPORTS = Path(__file__).with_name("exports")
CASES = json.loads((EXPORTS / "expected.json").read_bytes())


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"])
def test_an_export_gives_its_results_and_no_reject(case):
    arguments = ["label", str(EXPORTS / case["file"]), *case.get("options", [])]
    finished = CliRunner().invoke(main, arguments, catch_exceptions=False)
    results = [json.loads(line) for line in finished.stdout_bytes.splitlines()]
    assert finished.stderr.startswith(f"{len(case['results'])} labelled, 0 rejected")
    assert [
        {name: result[name] for name in expected}
        for result, expected in zip(results, case["results"], strict=True)
    ] == case["results"]
