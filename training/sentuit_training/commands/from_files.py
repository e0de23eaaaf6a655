"""Commands that need no data folder: they train on a user's own labelled files, or on nothing."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sentuit.cli.options import PATH, labelled_file
from sentuit.files.labelled import Labelled
from sentuit.results import POLARITIES
from sentuit_training.commands import options
from sentuit_training.workspace import Workspace

if TYPE_CHECKING:
    from sentuit.model.scoring import Gain
    from sentuit_training.bundling.packing import Destination, Model
    from sentuit_training.bundling.records import Recipe, Results

_ADVICE = {
    "better": "Serve it with --model.",
    "worse": "Keep the model that you started from.",
    "unclear": "Keep the model that you started from, or label more tweets.",
}


@click.command()
@click.argument("files", type=PATH, nargs=-1, required=True)
@options.out
@click.option("--model", type=PATH, help="The bundle to start from. [default: the shipped one]")
@click.option("--epochs", type=click.IntRange(1), help="[default: 3]")
@labelled_file
@options.seed
@options.work
def tune(
    files: tuple[Path, ...],
    out: Path,
    overwrite: bool,
    model: Path | None,
    epochs: int | None,
    seed: int,
    work: Workspace,
    **reading: Any,
) -> None:
    """Fine-tune the shipped bundle on your labelled tweets, in minutes on a CPU.

    FILES have `text`, `label` and perhaps `variant` and targets. They may also be audit sheets,
    TASS XML, or another model's results, whose scores it then learns. Prints scores before and
    after, on tweets that the scored model had not seen, and a verdict.
    """
    from sentuit.files.labelled import read_labelled
    from sentuit.labelling.evaluation import gains, text_key
    from sentuit.model.bundle import VARIANT_DETECTOR, open_bundle
    from sentuit_training.bundling.packing import Destination, learnt_file
    from sentuit_training.bundling.records import Recipe, Results
    from sentuit_training.commands.finishing import report
    from sentuit_training.data.splits import has_enough_tones
    from sentuit_training.recipes import tune as tuning

    tweets, start = read_labelled(files, **reading), open_bundle(model)
    destination, usual = Destination(out, overwrite), tuning.Tuning().schedule
    plan = usual.model_copy(update={"epochs": epochs or usual.epochs, "seed": seed})
    recipe = tuning.Tuning(schedule=plan)
    tuned = tuning.tune(start, tweets, recipe, work)

    name, earlier = start.manifest.model_id, Recipe.of(start.manifest)
    about = [*_about_files(name, files, tweets), f"Of `{name}`:", *earlier.data]
    results = Results(variants=Results.of(start.manifest).variants)
    results.add("Held out, after tuning", tuned.after)
    results.add("Held out, before tuning", tuned.before)
    manifest = destination.write(
        tuned.model,
        start.folder / VARIANT_DETECTOR,
        Recipe(data=about, limits=earlier.limits, options=recipe.model_dump(mode="json")),
        results,
        tests={},
        learnt=learnt_file((tweet.text for tweet in tweets), known := start.learnt()),
    )
    changes = gains(tuned.before, tuned.after)
    if not has_enough_tones(tweets):  # such as the few rows of a subject's sheet that have no name
        changes.pop("tone", None)
    verdict = _verdict(changes)
    if again := sum(text_key(tweet.text) in known for tweet in tweets):
        verdict = (
            f"No verdict: {again:,} of these tweets tuned {name}, so both scores are too high."
        )
    report(manifest, out, "\n".join([*_absent_classes(tweets), verdict]))


@click.command()
@options.out
@click.option(
    "--data",
    "folder",
    type=options.FOLDER,
    help="Calibrate and score it again on this data folder, instead of using the stored figures.",
)
@options.work
def accurate(out: Path, overwrite: bool, folder: Path | None, work: Workspace) -> None:
    """Build the accurate bundle in a folder, as `--model accurate` does in the cache.

    It needs only the `large` extra. It downloads xlm-roberta-large (2.2 GB), and writes 400 MB.
    """
    from sentuit.model.bundle import LEXICON, open_bundle
    from sentuit.model.vocabulary import Lexicon
    from sentuit_training.bundling.card import paragraphs
    from sentuit_training.bundling.packing import Destination
    from sentuit_training.bundling.records import Recipe
    from sentuit_training.commands.finishing import CORPUS_LIMITS
    from sentuit_training.recipes.accurate import AccurateModel, measured

    destination, tests = Destination(out, overwrite), {}
    lexicon, figures = Lexicon.read(open_bundle().folder / LEXICON), measured()
    if folder:
        from sentuit_training.data.corpora import Data
        from sentuit_training.recipes.teacher import measure_accurate

        figures = measure_accurate(Data(folder), lexicon, work)
        tests = {"InterTASS dev sets": Data(folder).intertass("dev"), **Data(folder).target_tests()}
    about = paragraphs(
        "model_labels",
        "target_labels",
        "written",
        "adapter",
        "vote",
        "corpus",
        "intertass",
        "human_targets",
        voter=figures.voter,
    )
    model = AccurateModel(
        lexicon, figures.calibration, figures.target_calibration, open_bundle().folder
    )
    _write_large(
        model,
        destination,
        Recipe(data=about, limits=[*CORPUS_LIMITS, *paragraphs("priors")]),
        figures.results,
        tests,
    )


@click.command()
@click.argument("name")
@click.argument("files", type=PATH, nargs=-1)
@options.out
@click.option("--labels", help="For a classifier: what its outputs are, in order, such as N,NEU,P.")
@click.option("--epochs", type=click.IntRange(1), help="[default: 1 to 10, more for fewer tweets]")
@click.option("--rate", type=click.FloatRange(0, 1), help="[default: 4e-5, or 3e-4 with a rank]")
@click.option("--rank", type=click.IntRange(1), help="Train low-rank adapters (LoRA) of this rank.")
@click.option("--layers", type=click.IntRange(1), help="Use only this many of the lowest layers.")
@click.option("--adapter", help="An adapter.safetensors of the same shape to go on from.")
@labelled_file
@options.seed
@options.work
def encoder(
    name: str,
    files: tuple[Path, ...],
    out: Path,
    overwrite: bool,
    labels: str | None,
    epochs: int | None,
    rate: float | None,
    rank: int | None,
    layers: int | None,
    adapter: str | None,
    seed: int,
    work: Workspace,
    **reading: Any,
) -> None:
    """Turn a Hugging Face encoder, named or in a folder, into a large bundle.

    With FILES it is fine-tuned on them, and a fifth is held out to calibrate and score it. The NAME
    `accurate` goes on from the accurate bundle's adapter. Without FILES, the encoder must already
    be a sentiment classifier, and its labels are mapped to ours.
    """
    from sentuit.files.labelled import read_labelled
    from sentuit_training.bundling.card import paragraphs
    from sentuit_training.bundling.large import LargeModel
    from sentuit_training.bundling.packing import Destination, learnt_file
    from sentuit_training.bundling.records import Recipe, Results
    from sentuit_training.learning.pretrained import PretrainedClassifier
    from sentuit_training.recipes.encoder import ACCURATE, FineTuning, schedule_for, tune_encoder

    if files and labels:
        raise click.UsageError("--labels is for an existing classifier: give it without FILES")
    destination = Destination(out, overwrite)
    shown = Path(name).resolve().name if Path(name).is_dir() else name
    if not files:
        classifier = PretrainedClassifier(name, labels.split(",") if labels else ())
        mapping = ", ".join(f"{own} as {ours}" for own, ours in classifier.mapping.items())
        recipe = Recipe(data=paragraphs("classifier", start=shown, mapping=mapping))
        _write_large(LargeModel(classifier), destination, recipe, Results(), {})
        return

    tweets = read_labelled(files, **reading)
    given = {"rank": rank, "layers": layers, "adapter": adapter}
    tuning = ACCURATE if name == "accurate" else FineTuning(encoder=name)
    tuning = tuning.model_copy(update={part: value for part, value in given.items() if value})
    plan = schedule_for(len(tweets), bool(tuning.rank), epochs, rate, seed)
    tuning = tuning.model_copy(update={"schedule": plan})
    model, held_out = tune_encoder(tuning, tweets, work)
    about = _about_files(shown, files, tweets)
    if tuning.adapter == ACCURATE.adapter:
        about += paragraphs("model_labels", "target_labels", "written", "adapter", "corpus")
    recipe = Recipe(data=about, options=tuning.model_dump(mode="json"))
    tests, learnt = {"Held out, and used to calibrate": held_out}, {*tweets} - {*held_out}
    _write_large(model, destination, recipe, Results(), tests, learnt_file(t.text for t in learnt))


def _write_large(
    model: "Model",
    destination: "Destination",
    recipe: "Recipe",
    results: "Results",
    tests: dict[str, list[Labelled]],
    learnt: bytes = b"",
) -> None:
    """A large bundle gets the shipped bundle's variant detector."""
    from sentuit.model.bundle import VARIANT_DETECTOR, open_bundle
    from sentuit_training.bundling.card import paragraphs
    from sentuit_training.commands.finishing import report

    shipped = open_bundle()
    recipe.data += paragraphs("detector")
    results.variants = results.of(shipped.manifest).variants
    detector = shipped.folder / VARIANT_DETECTOR
    manifest = destination.write(model, detector, recipe, results, tests, learnt)
    report(manifest, destination.folder)


def _verdict(gains: dict[str, "Gain"]) -> str:
    """It advises the new model only if it is better at something, and worse at nothing."""
    verdicts = {gain.verdict for gain in gains.values()}
    overall = next(verdict for verdict in ("worse", "better", "unclear") if verdict in verdicts)
    titles = {"tone": "Verdict", "targets": "Verdict on the targets"}
    return "".join(f"{titles[part]}: {gain}. " for part, gain in gains.items()) + _ADVICE[overall]


def _about_files(start: str, files: Sequence[Path], tweets: Sequence[Labelled]) -> list[str]:
    from sentuit_training.bundling.card import paragraphs

    names = ", ".join(f"`{file.name.replace('`', '')}`" for file in files)
    about = paragraphs("users_files", start=start, tweets=len(tweets), files=names)
    if taught := sum(bool(tweet.scores) for tweet in tweets):
        about += paragraphs("users_results", results=taught)
    return about + _absent_classes(tweets)


def _absent_classes(tweets: Sequence[Labelled]) -> list[str]:
    from sentuit_training.data.splits import has_enough_tones

    present = {tweet.label for tweet in tweets} if has_enough_tones(tweets) else POLARITIES
    absent = " or ".join(label for label in POLARITIES if label not in present)
    return (
        [f"No tweet was labelled {absent}, so this model never answers {absent}."] if absent else []
    )


COMMANDS = [tune, accurate, encoder]
