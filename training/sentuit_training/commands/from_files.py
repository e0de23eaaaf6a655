"""Commands that train from a user's own labelled files, and need no data folder."""

from pathlib import Path
from typing import Any

import click

from sentuit.cli.options import PATH, text_column
from sentuit_training.bundling import provenance
from sentuit_training.commands import options
from sentuit_training.workspace import Workspace

_TWEETS_TO_SEE = 12_000


@click.command()
@click.argument("files", type=PATH, nargs=-1, required=True)
@options.out
@click.option("--model", type=PATH, help="The bundle to start from. [default: the shipped one]")
@click.option("--epochs", type=click.IntRange(1), default=3, show_default=True)
@text_column
@options.seed
@options.work
def tune(
    files: tuple[Path, ...],
    out: Path,
    overwrite: bool,
    model: Path | None,
    epochs: int,
    text_column: str | None,
    seed: int,
    work: Workspace,
) -> None:
    """Fine-tune the shipped bundle on your labelled tweets, in minutes on a CPU.

    FILES are CSV, TSV or JSON Lines with `text`, `label` and perhaps `variant`, or TASS XML. Prints
    scores before and after, on tweets that the scored model had not seen.
    """
    from sentuit.files.labelled import read_labelled
    from sentuit.model.bundle import VARIANT_DETECTOR, open_bundle
    from sentuit.model.classifier import Classifier
    from sentuit.settings import ModelSettings
    from sentuit_training.bundling.card import summary
    from sentuit_training.bundling.packing import Destination
    from sentuit_training.data.splits import chosen
    from sentuit_training.recipes import tune as tuning

    tweets, start = read_labelled(files, text_column), open_bundle(model)
    destination = Destination(out, overwrite)
    usual = tuning.Tuning()
    recipe = tuning.Tuning(
        schedule=usual.schedule.model_copy(update={"epochs": epochs, "seed": seed})
    )
    tuned = tuning.tune(start, tweets, recipe, work)
    before = Classifier(ModelSettings.load(model=start.folder)).evaluate(
        chosen(tweets, tuned.held_out)
    )
    name = start.manifest.model_id
    about = [
        provenance.users_files(name, files, tweets),
        f"Of `{name}`:",
        *start.manifest.recipe["data"],
    ]
    held_out = {"Held out, after tuning": tuned.scores, "Held out, before tuning": before}
    manifest = destination.write(
        tuned.model,
        start.folder / VARIANT_DETECTOR,
        {"data": about, "start": name, "tuning": recipe},
        start.manifest.scores | {"polarity": held_out},
        tests={},
    )
    click.echo(f"{summary(manifest, out)}\n{provenance.absent_classes(tweets)}".strip())


@click.command()
@click.argument("name")
@click.argument("files", type=PATH, nargs=-1)
@options.out
@click.option("--labels", help="For a classifier: what its outputs are, in order, such as N,NEU,P.")
@click.option("--epochs", type=click.IntRange(1), help="[default: 1 to 10, more for fewer tweets]")
@click.option("--rate", type=click.FloatRange(0, 1), default=4e-5, show_default=True)
@text_column
@options.seed
@options.work
def encoder(
    name: str,
    files: tuple[Path, ...],
    out: Path,
    overwrite: bool,
    labels: str | None,
    epochs: int | None,
    rate: float,
    text_column: str | None,
    seed: int,
    work: Workspace,
) -> None:
    """Turn a Hugging Face encoder, named or in a folder, into a large bundle.

    With FILES it is fine-tuned on them, and a fifth is held out to calibrate and score it. Without,
    it must already be a sentiment classifier, and its labels are mapped to ours.
    """
    from sentuit.files.labelled import read_labelled
    from sentuit.model.bundle import VARIANT_DETECTOR, open_bundle
    from sentuit_training.bundling.card import summary
    from sentuit_training.bundling.packing import Destination
    from sentuit_training.data.splits import chosen, folds_of
    from sentuit_training.learning.fitting import Schedule
    from sentuit_training.learning.pretrained import PretrainedClassifier
    from sentuit_training.recipes.encoder import FineTuning, LargeModel, fine_tune
    from sentuit_training.recipes.tune import check_enough

    if files and labels:
        raise click.UsageError("--labels is for an existing classifier: give it without FILES")
    destination, shipped = Destination(out, overwrite), open_bundle()
    shown = Path(name).resolve().name if Path(name).is_dir() else name
    recipe: dict[str, Any]
    tests = {}
    if files:
        tweets = read_labelled(files, text_column)
        check_enough(tweets)
        held_out = folds_of(tweets, 5, seed) == 0
        epochs = epochs or min(10, max(1, round(_TWEETS_TO_SEE / len(tweets))))
        plan = Schedule(
            epochs=epochs, batch_size=32, rate=rate, warmup_epochs=0.1 * epochs, seed=seed
        )
        network = fine_tune(
            FineTuning(encoder=name, schedule=plan), chosen(tweets, ~held_out), work
        )
        tests["Held out, and used to calibrate"] = chosen(tweets, held_out)
        model = LargeModel.calibrated(network, chosen(tweets, held_out), shares_of=tweets)
        recipe = {"data": [provenance.users_files(shown, files, tweets)], "schedule": plan}
    else:
        classifier = PretrainedClassifier(name, labels.split(",") if labels else ())
        model = LargeModel(classifier)
        mapping = ", ".join(f"{own} as {ours}" for own, ours in classifier.mapping.items())
        about = f"This is `{shown}`, read with {mapping}. Its own card gives its data and terms."
        recipe = {"data": [about], "labels": classifier.mapping}
    recipe["data"].append(provenance.DETECTOR)
    scores: dict[str, Any] = shipped.manifest.scores | {"polarity": {}}
    manifest = destination.write(
        model, shipped.folder / VARIANT_DETECTOR, recipe | {"encoder": shown}, scores, tests
    )
    click.echo(summary(manifest, out))


COMMANDS = [tune, encoder]
