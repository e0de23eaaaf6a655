"""`sentuit label`."""

import atexit
import gc
from pathlib import Path
from typing import Any

import click

from sentuit.cli import options, printing
from sentuit.files.formats import read_file
from sentuit.files.results import json_lines, result_header, result_rows
from sentuit.files.streams import file_size
from sentuit.labelling.file import delete_keys, label_lines, marked
from sentuit.labelling.summary import Summary
from sentuit.results import Delete, Result
from sentuit.settings import FileSettings
from sentuit.tweets.messages import MessageReader


@click.command()
@click.argument("file", type=options.PATH, default="-")
@click.option("--csv", "as_csv", is_flag=True, help="Write CSV instead of JSON Lines.")
@click.option(
    "--deletes/--no-deletes",
    default=None,
    help="Write a line for each delete, among the results. [default: only for a pipe]",
)
@options.input_file
@options.model
def label(file: Path, as_csv: bool, deletes: bool | None, **given: Any) -> None:
    """Label a file, or standard input, with no servers.

    FILE holds JSON, plain lines, CSV or TSV, a workbook, Parquet or X's archive. Results go to
    standard output in input order, marked `deleted` if the file withdraws them. Rejects and a
    summary go to standard error.

    \b
      echo 'qué buen día 😍' | sentuit label
      sentuit label tweets.csv --csv > labelled.csv
    """
    gc.set_threshold(50_000)  # a batch makes many objects and no cycles: collect far less often
    atexit.register(gc.freeze)  # a last collection, at exit, would take a tenth of a second
    settings, path, summary = FileSettings.load(**given), options.path_or_stdin(file), Summary()
    is_file = bool(path) and file_size(path) is not None  # only a file can be read twice
    with printing.progress("Looking for deletes", "bytes") as show:
        reader = MessageReader(settings)
        keys = delete_keys(lambda: read_file(path, settings, show), reader) if is_file else set()
    with_deletes = not is_file if deletes is None else deletes

    def render(records: list[Result | Delete]) -> bytes:
        kept = [
            marked(each, keys) if isinstance(each, dict) else each
            for each in records
            if with_deletes or isinstance(each, dict)
        ]
        return result_rows(kept, settings.keep) if as_csv else json_lines(kept)

    header = result_header(settings.keep) if as_csv else b""
    with printing.progress("Labelling", "bytes") as show:
        lines = read_file(path, settings, show)
        for rows in label_lines(lines, path, settings, summary, render, printing.report_reject):
            printing.write(header + rows)
            header = b""
    click.echo(summary.conclusion(path), err=True)
