"""A bundle's model card, generated from its manifest."""

import tomllib
from importlib.util import find_spec
from pathlib import Path

import jinja2
import numpy as np

from sentuit.model.bundle import Manifest
from sentuit.model.scoring import Evaluation, mean_of_variants
from sentuit.results import POLARITIES
from sentuit_training.bundling.records import Recipe, Results

CARD, PLOT = "README.md", "confusion.png"


def write_card(manifest: Manifest, folder: Path) -> None:
    results = Results.of(manifest)
    # The accurate bundle is built without the `train` extra, and so without matplotlib.
    if first := find_spec("matplotlib") and next(iter(results.polarity), None):
        _plot(results.polarity[first]["all"], first, folder / PLOT)
    template = jinja2.Template(_beside("card.md.jinja"), trim_blocks=True, lstrip_blocks=True)
    card = template.render(
        id=manifest.model_id,
        recipe=Recipe.of(manifest),
        results=results,
        has_targets=manifest.has_targets,
        plot=first and PLOT,
        mean=mean_of_variants,
    )
    (folder / CARD).write_text(card, encoding="utf-8")


def paragraphs(*names: str, **values: object) -> list[str]:
    """The card's texts of those names, from `provenance.toml`, with the values filled in."""
    texts = tomllib.loads(_beside("provenance.toml"))
    return [" ".join(texts[name].split()).format(**values) for name in names]


def summary(manifest: Manifest) -> list[str]:
    """A line for each test set."""
    lines = []
    for name, by_variant in Results.of(manifest).polarity.items():
        pooled = by_variant["all"]
        mean = f"; mean macro-F1 of the variants {mean_of_variants(by_variant):.1f}"
        lines.append(
            f"{name}: macro-F1 {pooled.macro_f1:.1f}, accuracy {pooled.accuracy:.1f}, calibration "
            f"error {pooled.calibration_error:.3f}, on {pooled.tweets:,} tweets"
            + (mean if len(by_variant) > 2 else "")
        )
    for name, targets in Results.of(manifest).targets.items():
        lines.append(f"{name}: macro-F1 {targets.macro_f1:.1f} on {targets.names:,} targets")
    return lines


def _beside(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def _plot(evaluation: Evaluation, title: str, path: Path) -> None:
    from matplotlib.figure import Figure

    matrix = np.array(evaluation.confusion)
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
