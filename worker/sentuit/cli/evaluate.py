"""`sentuit evaluate`."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import click
from pydantic_core import to_jsonable_python

from sentuit.cli import options, printing
from sentuit.errors import SentuitError
from sentuit.files.formats import read_file
from sentuit.files.labelled import Labelled, has_labels, read_labelled
from sentuit.files.streams import file_size
from sentuit.labelling.evaluation import (
    answers_of,
    differences,
    evaluate_targets,
    evaluate_tone,
    gains,
    second_opinion,
    unlearnt,
)
from sentuit.labelling.file import label_lines
from sentuit.labelling.labeller import Labeller
from sentuit.labelling.summary import Summary
from sentuit.model.classifier import Classifier
from sentuit.model.scoring import (
    FEWEST_TWEETS_OF_A_NAME,
    Evaluation,
    TargetEvaluation,
    mean_of_variants,
)
from sentuit.querying.sheets import sheet_bytes
from sentuit.results import POLARITIES, Delete, Result
from sentuit.settings import FileSettings


@click.command()
@click.argument("files", type=options.PATH, nargs=-1, required=True)
@click.option(
    "--model",
    "models",
    type=options.PATH,
    multiple=True,
    help="A bundle's folder, default or accurate. Give two to compare them.",
)
@click.option(
    "--threshold",
    type=click.FloatRange(0, 1),
    default=0.8,
    show_default=True,
    help="Compare how many tweets have this confidence or more.",
)
@click.option("--out", type=options.PATH, help="A new .xlsx or .csv sheet of disagreements.")
@click.option("--size", "-n", type=click.IntRange(1), default=200, help="Its rows. [default: 200]")
@click.option("--json", "as_json", is_flag=True, help="Print the figures as JSON.")
@options.input_file
@options.inference
def evaluate(
    files: tuple[Path, ...],
    models: tuple[Path, ...],
    threshold: float,
    out: Path | None,
    size: int,
    as_json: bool,
    **given: Any,
) -> None:
    """Score a bundle on labelled tweets, or compare two bundles, with or without labels.

    FILES are what `label` reads, or TASS XML. Their labels are a `label` column, or marked names.

    \b
      sentuit evaluate labelled.csv --model mine
      sentuit evaluate tweets.jsonl --model default --model mine --out sheet.xlsx
    """
    settings = [FileSettings.load(model=model, **given) for model in models or [None]]
    if len(settings) > 2 or None in map(file_size, files):
        raise click.UsageError("give one --model or two, and FILES that are not pipes")
    is_labelled = len(settings) == 1 or any(has_labels(file, settings[0]) for file in files)
    if out and is_labelled:
        raise click.UsageError("--out needs two --model options, and FILES with no labels")
    if out and out.exists():
        raise SentuitError(f"{out} exists, and may hold labels: give --out another name")
    classifiers = [Labeller(each).classifier for each in settings]
    if is_labelled:
        scores, figures = _with_labels(read_labelled(files, **given), classifiers)
    else:
        scores, rows = second_opinion(_labelled(files, settings[0]), classifiers[1], size)
        notices = ["These tweets have no labels, so nothing says which bundle is right."]
        if out and rows:
            out.write_bytes(sheet_bytes(rows, out))
            notices.append(f"Fill in the labels of {out}, and give that file to this command.")
        elif out:
            notices.append(f"There is no disagreement to label, so {out} was not written.")
        figures = {"scores": [], "verdicts": {}, "notices": notices}
    notices = figures["notices"]
    if len(classifiers) == 1:
        (figures,) = figures["scores"]
        text = _scores_text(figures)
    else:
        names = [classifier.manifest.model_id for classifier in classifiers]
        figures = {"models": names} | differences(scores, threshold) | figures
        text = _comparison_text(figures)
    click.echo(json.dumps(to_jsonable_python(figures), indent=2) if as_json else "\n".join(text))
    printing.tell(notices)


def _with_labels(
    tweets: list[Labelled], classifiers: list[Classifier]
) -> tuple[Any, dict[str, Any]]:
    """Each bundle's probabilities, and the scores and verdicts, which need true labels."""
    unseen, notices = unlearnt(tweets, [classifier.bundle for classifier in classifiers])
    answers = [answers_of(classifier, unseen or tweets) for classifier in classifiers]
    scores = [
        evaluate_tone(each) | ({"targets": targets} if (targets := evaluate_targets(each)) else {})
        for each in answers
    ]
    if not scores[0]:
        raise SentuitError("there is nothing to score: no tweet has a label or a marked name")
    found = gains(*answers) if unseen and len(answers) == 2 else {}
    verdicts = {name: {"verdict": gain.verdict, "gain": gain} for name, gain in found.items()}
    probabilities = [[answer.scores for answer in each] for each in answers]
    return probabilities, {"scores": scores, "verdicts": verdicts, "notices": notices}


def _labelled(files: Sequence[Path], settings: FileSettings) -> Iterator[list[Result | Delete]]:
    for file in files:
        summary = Summary()
        with printing.progress("Comparing", "bytes") as show:
            yield from label_lines(read_file(file, settings, show), file, settings, summary, list)
        printing.tell([summary.conclusion(file)])


def _comparison_text(figures: dict[str, Any]) -> Iterator[str]:
    yield "A is {}, and B is {}.".format(*figures["models"])
    tweets, flipped = figures["tweets"], figures["flipped"]
    yield f"Of {tweets:,} tweets, {flipped:,} ({flipped / tweets:.1%}) flip their label.\n"
    flips = [[f"A: {label}", *row.values()] for label, row in figures["flips"].items()]
    yield printing.table([["", *(f"B: {label}" for label in POLARITIES)], *flips]) + "\n"
    pairs = [("net", "+.3f", figures["net"])]
    pairs.append((f"confidence of {figures['threshold']} or more", ",", figures["confident"]))
    for title, style, part, name in (
        ("accuracy", ".1f", "all", "accuracy"),
        ("macro-F1", ".1f", "all", "macro_f1"),
        ("macro-F1 of the targets", ".1f", "targets", "macro_f1"),
        ("mean error of a name's net", ".3f", "targets", "net_error"),
    ):
        pairs.append((title, style, [getattr(s.get(part), name, None) for s in figures["scores"]]))
    rows = [
        [title, *(f"{value:{style}}" for value in pair), f"{pair[1] - pair[0]:+{style.strip('+')}}"]
        for title, style, pair in pairs
        if pair and None not in pair
    ]
    yield printing.table([["", "A", "B", "change"], *rows])
    for measure, each in figures["verdicts"].items():
        yield f"Verdict: {each['gain']}, for B against A on the {measure}."


def _scores_text(scores: dict[str, Any]) -> Iterator[str]:
    tone = {name: each for name, each in scores.items() if name != "targets"}
    yield from map(_tone_text, tone, tone.values())
    if len(tone) > 2:
        yield f"Mean macro-F1 of the {len(tone) - 1} variants: {mean_of_variants(tone):.1f}"
    if "targets" in scores:
        yield from _targets_text(scores["targets"])


def _targets_text(scores: TargetEvaluation) -> Iterator[str]:
    low, high = scores.macro_f1_interval
    yield (
        f"targets: {scores.names:,} names, {scores.found:.1f}% found, "
        f"macro-F1 {scores.macro_f1:.1f} (95%: {low:.1f} to {high:.1f}); "
        f"by the tone alone, {scores.macro_f1_by_tone:.1f}"
    )
    if scores.frequent_names:
        yield (
            f"Mean error of the net of the {scores.frequent_names:,} names with "
            f"{FEWEST_TWEETS_OF_A_NAME} tweets or more: {scores.net_error:.3f}; "
            f"by the tone alone, {scores.net_error_by_tone:.3f}"
        )


def _tone_text(name: str, scores: Evaluation) -> str:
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
