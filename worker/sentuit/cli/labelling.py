"""Commands that need no servers."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sentuit.cli import options, printing
from sentuit.polarity import POLARITIES

if TYPE_CHECKING:
    from sentuit.model.scoring import Scores
    from sentuit.results import Result

_CSV_COLUMNS = (
    *("id", "text", "created_at", "polarity", "confidence", *POLARITIES),
    *("variant", "variant_source", "variant_confidence", "retweet", "url", "model"),
)


@click.command()
@click.argument("file", type=options.PATH, default="-")
@click.option("--csv", "as_csv", is_flag=True, help="Write CSV instead of JSON Lines.")
@options.reading
@options.model
def label(
    file: Path, as_csv: bool, layout: Any, text_column: Any, date_order: Any, **given: Any
) -> None:
    """Label a file, or standard input, with no servers.

    FILE holds JSON Lines, a JSON array, plain lines, CSV or TSV, and may be gzipped. Results go to
    standard output in input order, and rejects to standard error.

    \b
      echo 'qué buen día 😍' | sentuit label
      sentuit label tweets.csv --csv > labelled.csv
    """
    import orjson

    from sentuit.cli.batching import batches
    from sentuit.files.formats import read_file
    from sentuit.files.tables import TableOptions
    from sentuit.labelling import Labeller, Message
    from sentuit.tweets.messages import read_message
    from sentuit.tweets.post import Reject

    labeller = Labeller.load(**given)
    path = None if str(file) == "-" else file
    name = click.format_filename(file.name) if path else "stdin"
    header = [_CSV_COLUMNS]
    for lines in batches(read_file(path, layout, TableOptions(text_column, date_order)), path):
        messages = [
            Message(
                [content] if isinstance(content, Reject) else read_message(content), name, 0, number
            )
            for number, content in lines
        ]
        results = []
        for _, source, value, _ in labeller.outcomes(messages):
            if isinstance(value, Reject):
                printing.report_reject(value, source["offset"], source["index"])
            elif value:
                results.append(value)
        if as_csv:
            printing.write(printing.csv_lines([*header, *map(_csv_row, results)]))
            header = []
        else:
            printing.write(b"".join(orjson.dumps(result) + b"\n" for result in results))


@click.command()
@click.argument("files", type=options.PATH, nargs=-1, required=True)
@click.option("--json", "as_json", is_flag=True, help="Print the scores as JSON.")
@options.text_column
@options.model
def evaluate(files: tuple[Path, ...], as_json: bool, text_column: str | None, **given: Any) -> None:
    """Score a bundle on labelled tweets, for each variant and for all.

    FILES are CSV, TSV or JSON Lines with `text`, `label` and perhaps `variant`, or TASS XML.
    """
    from sentuit.files.labelled import read_labelled
    from sentuit.model.classifier import Classifier
    from sentuit.model.scoring import mean_of_variants
    from sentuit.settings import ModelSettings

    tweets = read_labelled(files, text_column)
    scores = Classifier(ModelSettings.load(**given)).evaluate(tweets)
    if as_json:
        click.echo(
            json.dumps({name: found.model_dump() for name, found in scores.items()}, indent=2)
        )
        return
    for name, found in scores.items():
        click.echo(_scores_text(name, found))
    if len(scores) > 2:
        click.echo(
            f"Mean macro-F1 of the {len(scores) - 1} variants: {mean_of_variants(scores):.1f}"
        )


@click.command()
def schema() -> None:
    """Print the JSON Schema of a result."""
    from sentuit.results import result_schema

    click.echo(json.dumps(result_schema(), indent=2))


def _csv_row(result: "Result") -> list[object]:
    flat = {**result, **result["scores"]}
    return [flat[name] for name in _CSV_COLUMNS]


def _scores_text(name: str, scores: "Scores") -> str:
    header = ["", "precision", "recall", "F1", "true %", "predicted %"]
    rows: list[list[object]] = [[*header, *(f"as {label}" for label in POLARITIES)]]
    for (polarity, found), counts in zip(scores.classes.items(), scores.confusion, strict=True):
        rows.append([polarity, *(f"{value:.1f}" for value in found.model_dump().values()), *counts])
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
