"""A bundle's model card, generated from its manifest."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from sentuit.model.bundle import Manifest
from sentuit.model.scoring import Scores, mean_of_variants
from sentuit.polarity import POLARITIES
from sentuit_training.bundling.markdown import markdown_table

CARD, PLOT = "README.md", "confusion.png"

_USE = """\
A sentuit bundle. It labels a Spanish tweet as N (negative), NEU (mixed or balanced), NONE (no
sentiment) or P (positive), and detects its variant of Spanish. To serve it, set `SENTUIT_MODEL`
to this folder. `manifest.json` holds the whole recipe and every score."""

_LIMITS = """\
- It gives the sentiment of the tweet, not the sentiment towards anything that the tweet names. A
  tweet that defends a brand by insulting its rival is negative.
- Irony and sarcasm are mostly read literally.
- NEU is the least reliable class. People disagree about it too.
- Much of the tweet corpus is about politics, humour or abuse. A model taught with it may take a
  politician's or a party's name as a sign of negative sentiment, and not equally for all of them.
- A name, gender or nationality can move a score. Do not use the labels to judge a person.
- Language changes, and the tweet corpus ends about 2022.
- The variant is a guess from one short text. Most tweets hold no sign of it, and get `unknown`.
  Places and people that a tweet names count as signs."""


def write_card(manifest: Manifest, folder: Path) -> None:
    tests = _tests(manifest)
    parts = [
        f"# {manifest.model_id}",
        _USE,
        "## Data and terms",
        *manifest.recipe["data"],
        "## Scores",
    ]
    for place, (name, scores) in enumerate(tests.items()):
        parts += [f"### {name}", *_score_tables(scores)]
        if place == 0:
            _plot(scores["all"], name, folder / PLOT)
            parts.append(f"![Confusion matrix: {name}]({PLOT})")
    if not tests:
        parts.append(
            "None were measured. `sentuit evaluate --model` scores it on your labelled tweets."
        )
    if variants := manifest.scores.get("variants"):
        parts += ["### Variant detection", _variant_table(variants)]
    (folder / CARD).write_text("\n\n".join([*parts, "## Limits", _LIMITS]) + "\n", encoding="utf-8")


def summary(manifest: Manifest, folder: Path) -> str:
    """What a training command prints when it is done."""
    lines = [
        f"{name}: macro-F1 {scores['all'].macro_f1:.1f}, accuracy {scores['all'].accuracy:.1f}, "
        f"calibration error {scores['all'].calibration_error:.3f}, "
        f"on {scores['all'].tweets:,} tweets"
        + (
            f"; mean macro-F1 of the variants {mean_of_variants(scores):.1f}"
            if len(scores) > 2
            else ""
        )
        for name, scores in _tests(manifest).items()
    ]
    return "\n".join(
        [
            *lines,
            f"Wrote {manifest.model_id}: read {folder / CARD}, and serve it with --model.",
        ]
    )


def _tests(manifest: Manifest) -> dict[str, dict[str, Scores]]:
    return {
        name: {variant: Scores.model_validate(scores) for variant, scores in found.items()}
        for name, found in manifest.scores["polarity"].items()
    }


def _score_tables(scores: dict[str, Scores]) -> list[str]:
    measures = ("tass_f1", "three_class_f1", "accuracy")
    rows: list[list[object]] = [
        [
            name,
            f"{found.tweets:,}",
            "{:.1f} ({:.1f} to {:.1f})".format(found.macro_f1, *found.macro_f1_interval),
            *(getattr(found, measure) for measure in measures),
            f"{found.calibration_error:.3f}",
        ]
        for name, found in scores.items()
    ]
    if len(scores) > 2:
        means = (mean_of_variants(scores, measure) for measure in ("macro_f1", *measures))
        rows.append(["mean of the variants", "", *means, ""])
    header = [
        "Variant",
        "Tweets",
        "Macro-F1 (95% bootstrap)",
        "TASS score",
        "Three classes",
        "Accuracy",
    ]
    classes = (
        [label, *found.model_dump().values()] for label, found in scores["all"].classes.items()
    )
    return [
        markdown_table([*header, "Calibration error"], rows),
        markdown_table(
            ["Class", "Precision", "Recall", "F1", "True share", "Predicted share"], classes
        ),
    ]


def _variant_table(variants: dict[str, Any]) -> str:
    header = [
        "Tweets, countries",
        "Macro-F1 when forced",
        "Named (%)",
        "Of those right (%)",
        "Calibration error",
    ]
    rows = (
        [
            name,
            found["macro_f1"],
            found["named"],
            found["right"],
            f"{found['calibration_error']:.3f}",
        ]
        for name, found in variants.items()
    )
    return markdown_table(header, rows)


def _plot(scores: Scores, title: str, path: Path) -> None:
    matrix = np.array(scores.confusion)
    shares = matrix / np.maximum(matrix.sum(axis=1, keepdims=True), 1)
    figure = Figure(figsize=(4, 3.6), layout="constrained")
    axes = figure.subplots()
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), count in np.ndenumerate(matrix):
        ink = "white" if shares[row, column] > 0.55 else "black"
        axes.text(column, row, str(count), ha="center", va="center", color=ink)
    axes.set_xticks(range(len(POLARITIES)), POLARITIES)
    axes.set_yticks(range(len(POLARITIES)), POLARITIES)
    axes.set(xlabel="Predicted", ylabel="True", title=title)
    figure.savefig(path, dpi=100, metadata={"Software": None})
