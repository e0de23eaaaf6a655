"""Commands that train from the data folder."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sentuit.cli.options import PATH, together
from sentuit.errors import SentuitError
from sentuit_training.bundling import provenance
from sentuit_training.commands import options
from sentuit_training.workspace import Workspace

if TYPE_CHECKING:
    from sentuit_training.bundling.packing import Destination, Model
    from sentuit_training.data.corpora import Data
    from sentuit_training.data.embeddings import Vectors
    from sentuit_training.recipes.student import StudentRecipe

_common = together(options.data, options.work, options.recipe)


@click.command()
@_common
def embeddings(work: Workspace, **given: Any) -> None:
    """Train skip-gram word vectors on the tweet corpus."""
    from sentuit_training.data.embeddings import skip_gram, vectors_path

    data, recipe = _read(**given)
    words = len(skip_gram(data, work, recipe.embedding).words)
    click.echo(f"{words:,} words in {vectors_path(data, work, recipe.embedding)}")


@click.command()
@_common
def variants(work: Workspace, **given: Any) -> None:
    """Train the variant detector, and print its scores."""
    from sentuit_training.recipes.variants.detector import detector_scores, train_detector

    data, recipe = _read(**given)
    path = train_detector(data, work, recipe.detector, recipe.embedding)
    click.echo(json.dumps(detector_scores(data, path), indent=2))


@click.command()
@_common
@options.encoder
@click.option("--out", type=PATH, help="Also write it as a large bundle, in this folder.")
@click.option("--overwrite", is_flag=True, help="Replace a bundle that is there.")
def teacher(work: Workspace, out: Path | None, overwrite: bool, **given: Any) -> None:
    """Fine-tune a pretrained encoder on the model-labelled tweets."""
    from sentuit_training.bundling.packing import Destination
    from sentuit_training.recipes.encoder import LargeModel, fine_tune

    data, recipe = _read(**given)
    destination = out and Destination(out, overwrite)
    network = fine_tune(recipe.teacher, data.model_labelled("train"), work)
    if destination:
        model = LargeModel.calibrated(network, data.intertass("train"))
        start = f"It starts from `{recipe.teacher.encoder}`, whose licence applies."
        _pack(model, destination, data, work, recipe, {"teacher": recipe.teacher}, start)


@click.command("pseudo-label")
@_common
@options.encoder
@options.tweets
def pseudo_label(work: Workspace, **given: Any) -> None:
    """Label the tweet corpus with the teacher."""
    from sentuit_training.recipes.student import Distillation

    data, recipe = _read(**given)
    distillation = Distillation(data, work, recipe)
    click.echo(
        f"{len(distillation.teacher_logits(distillation.unlabelled)):,} tweets are labelled."
    )


@click.command()
@_common
@options.encoder
@options.tweets
@options.out
def student(work: Workspace, out: Path, overwrite: bool, **given: Any) -> None:
    """Distil the teacher into a small bundle, as the shipped one was made."""
    from sentuit_training.bundling.packing import Destination
    from sentuit_training.recipes.student import Distillation

    data, recipe = _read(**given)
    destination = Destination(out, overwrite)
    distillation = Distillation(data, work, recipe)
    sizes = len(distillation.unlabelled), len(distillation.given)
    taught = provenance.distilled(recipe.teacher.encoder, *sizes)
    _pack(distillation.student(), destination, data, work, recipe, dict(recipe), taught)


@click.command()
@_common
@options.vectors
@click.option("--encoders", type=click.IntRange(1, 2), default=1, show_default=True)
@click.option("--positions/--no-positions", default=False, help="Sine positions. [default: none]")
@click.option("--epochs", type=click.IntRange(1), default=8, show_default=True)
@options.seed
@options.out
def paper(
    work: Workspace,
    vectors: Path | None,
    encoders: int,
    positions: bool,
    epochs: int,
    seed: int,
    out: Path,
    overwrite: bool,
    **given: Any,
) -> None:
    """Train the paper's network, with its recipe, on the model-labelled tweets."""
    from sentuit_training.bundling.packing import Destination
    from sentuit_training.recipes.paper.network import architecture, schedule, train_paper

    data, recipe = _read(**given)
    destination = Destination(out, overwrite)
    words, tweets = _vectors(vectors, data, work, recipe), data.model_labelled("train")
    shape, plan = (
        architecture(words.values.shape[1], encoders, positions),
        schedule(tweets, epochs, seed),
    )
    model = train_paper(tweets, data.intertass("train"), words, shape, plan, work)
    source = f"`{vectors.name}`" if vectors else "skip-gram on the corpus"
    start = f"It is the network of González, Hurtado and Pla (2019), with vectors from {source}."
    _pack(model, destination, data, work, recipe, {"schedule": plan}, start)


@click.command()
@_common
@options.vectors
@click.option("--epochs", type=click.IntRange(1), default=20, show_default=True)
@click.option("--seeds", type=click.IntRange(1), default=3, show_default=True)
def reproduce(work: Workspace, vectors: Path | None, epochs: int, seeds: int, **given: Any) -> None:
    """Train the paper's Table 2 and the cross-variant task on InterTASS; print Markdown tables."""
    from sentuit_training.recipes.paper.report import reproduction_report
    from sentuit_training.recipes.paper.reproduce import reproduce

    data, recipe = _read(**given)
    click.echo(
        reproduction_report(
            reproduce(data, work, _vectors(vectors, data, work, recipe), epochs, seeds)
        )
    )


def _read(
    folder: Path, recipe_file: Path | None, encoder: str | None = None, tweets: int | None = None
) -> tuple["Data", "StudentRecipe"]:
    from pydantic import ValidationError

    from sentuit_training.data.corpora import Data
    from sentuit_training.recipes.student import StudentRecipe

    fields: dict[str, Any] = StudentRecipe().model_dump()
    try:
        changes = json.loads(recipe_file.read_bytes()) if recipe_file else {}
        if "format_version" in changes:  # a manifest, whose recipe also holds what was measured
            changes = {name: part for name, part in changes["recipe"].items() if name in fields}
        _merge(fields, changes)
        fields["teacher"]["encoder"] = encoder or fields["teacher"]["encoder"]
        fields["teacher_tweets"] = fields["teacher_tweets"] if tweets is None else tweets
        return Data(folder), StudentRecipe.model_validate(fields)
    except ValidationError as error:
        problem = error.errors()[0]
        raise SentuitError(
            f"{recipe_file}: {'.'.join(map(str, problem['loc']))}: {problem['msg']}"
        ) from None
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise SentuitError(
            f"{recipe_file} is not a JSON object of recipe fields ({error})"
        ) from None


def _merge(fields: dict[str, Any], changes: dict[str, Any]) -> None:
    for name, change in changes.items():
        if isinstance(fields.get(name), dict):
            _merge(fields[name], change)
        else:
            fields[name] = change


def _vectors(own: Path | None, data: "Data", work: Workspace, recipe: "StudentRecipe") -> "Vectors":
    from sentuit_training.data.embeddings import read_vectors, skip_gram

    return read_vectors(own) if own else skip_gram(data, work, recipe.embedding)


def _pack(
    model: "Model",
    destination: "Destination",
    data: "Data",
    work: Workspace,
    recipe: "StudentRecipe",
    saved: dict[str, Any],
    origin: str,
) -> None:
    from sentuit_training.bundling.card import summary
    from sentuit_training.recipes.variants.detector import detector_scores, train_detector

    detector = train_detector(data, work, recipe.detector, recipe.embedding)
    about = [
        provenance.MODEL_LABELS,
        origin,
        provenance.CORPUS,
        provenance.INTERTASS,
        provenance.DETECTOR,
    ]
    manifest = destination.write(
        model,
        detector,
        {"data": about, "embedding": recipe.embedding, "detector": recipe.detector, **saved},
        {"variants": detector_scores(data, detector)},
        {
            "InterTASS dev sets": data.intertass("dev"),
            "Model-labelled dev set": data.model_labelled("dev"),
        },
    )
    click.echo(summary(manifest, destination.folder))


COMMANDS = [embeddings, variants, teacher, pseudo_label, student, paper, reproduce]
