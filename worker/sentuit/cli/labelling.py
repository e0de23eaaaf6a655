"""Commands that need no servers."""

import atexit
import gc
import json
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from sentuit.cli import options, printing
from sentuit.errors import SentuitError
from sentuit.polarity import POLARITIES

if TYPE_CHECKING:
    from sentuit.model.scoring import Evaluation
    from sentuit.results import Result
    from sentuit.settings.files import FileSettings
    from sentuit.tools.label_file import Batch
    from sentuit.tools.summary import Summary

Rendered = TypeVar("Rendered")


@click.command()
@click.argument("file", type=options.PATH, default="-")
@click.option("--csv", "as_csv", is_flag=True, help="Write CSV instead of JSON Lines.")
@options.input_file
@options.model
def label(file: Path, as_csv: bool, **given: Any) -> None:
    """Label a file, or standard input, with no servers.

    FILE holds JSON, plain lines, CSV or TSV, a workbook, Parquet or X's archive. Results go to
    standard output in input order. Rejects and a summary go to standard error.

    \b
      echo 'qué buen día 😍' | sentuit label
      sentuit label tweets.csv --csv > labelled.csv
    """
    gc.set_threshold(50_000)  # a batch makes many objects and no cycles: collect far less often
    atexit.register(gc.freeze)  # a last collection, at exit, would take a tenth of a second
    from sentuit.files import writing
    from sentuit.settings.files import FileSettings

    settings = FileSettings.load(**given)
    header = writing.result_header(settings.keep) if as_csv else b""
    render = partial(writing.result_rows, keep=settings.keep) if as_csv else writing.json_lines
    for batch in labelled_batches(options.path_or_stdin(file), settings, render):
        printing.write(header + batch.results)
        header = b""


def labelled_batches(
    path: Path | None, settings: "FileSettings", render: Callable[[list["Result"]], Rendered]
) -> Iterator["Batch[Rendered]"]:
    """Labels a file, with its progress, rejects and summary on standard error."""
    from sentuit.files.formats import read_file
    from sentuit.tools.label_file import label_lines
    from sentuit.tools.summary import Summary

    summary = Summary()
    with printing.progress("Labelling", "bytes") as show:
        for batch in label_lines(read_file(path, settings, show), path, settings, render):
            summary.add(batch.summary)
            for reject, source in batch.rejects:
                printing.report_reject(reject, source["offset"], source["index"])
            yield batch
    report_summary(summary, path)


def report_summary(summary: "Summary", path: Path | None) -> None:
    """Fails if nothing could be read. Only skips, or an empty pipe, are no failure."""
    if summary.has_posts or not (summary.rejected or (path and not summary.skipped)):
        click.echo(str(summary), err=True)
    else:
        raise SentuitError(f"no tweet could be read from {path or 'standard input'}: {summary}")


@click.command()
@click.argument("files", type=options.PATH, nargs=-1, required=True)
@click.option("--json", "as_json", is_flag=True, help="Print the scores as JSON.")
@options.labelled_file
@options.model
def evaluate(files: tuple[Path, ...], as_json: bool, **given: Any) -> None:
    """Score a bundle on labelled tweets, for each variant and for all.

    FILES are tables or JSON with `text`, `label` and perhaps `variant`, or TASS XML.
    """
    from sentuit.files.labelled import read_labelled
    from sentuit.model.classifier import Classifier
    from sentuit.model.scoring import mean_of_variants
    from sentuit.settings.files import FileSettings

    tweets = read_labelled(files, **given)
    scores = Classifier(FileSettings.load(**given)).evaluate(tweets)
    if as_json:
        click.echo(json.dumps({name: each.model_dump() for name, each in scores.items()}, indent=2))
        return
    for name, each in scores.items():
        click.echo(_scores_text(name, each))
    if len(scores) > 2:
        click.echo(
            f"Mean macro-F1 of the {len(scores) - 1} variants: {mean_of_variants(scores):.1f}"
        )


@click.command()
def schema() -> None:
    """Print the JSON Schema of a result."""
    from sentuit.results import result_schema

    click.echo(json.dumps(result_schema(), indent=2))


def _scores_text(name: str, scores: "Evaluation") -> str:
    header = ["", "precision", "recall", "F1", "true %", "predicted %"]
    rows: list[list[object]] = [[*header, *(f"as {label}" for label in POLARITIES)]]
    for (polarity, each), counts in zip(scores.classes.items(), scores.confusion, strict=True):
        rows.append([polarity, *(f"{value:.1f}" for value in each.model_dump().values()), *counts])
    means = (scores.macro_precision, scores.macro_recall, scores.macro_f1)
    rows.append(["macro", *(f"{mean:.1f}" for mean in means), *[""] * 6])
    low, high = scores.macro_f1_interval
    return (
        f"{name}: {scores.tweets:,} tweets, accuracy {scores.accuracy:.1f}, "
        f"macro-F1 {scores.macro_f1:.1f} (95%: {low:.1f} to {high:.1f})\n"
        f"TASS score {scores.tass_f1:.1f}, three-class F1 {scores.three_class_f1:.1f}, "
        f"calibration error {scores.calibration_error:.3f}\n{printing.table(rows)}\n"
    )


COMMANDS = [label, evaluate, schema]
