"""Options that training commands share."""

from pathlib import Path

import click

from sentuit.cli.options import PATH, together
from sentuit_training.workspace import Workspace

FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
work = click.option(
    "--work",
    type=PATH,
    default="sentuit-work",
    show_default=True,
    callback=lambda _context, _option, folder: Workspace(folder),
    help="The folder for checkpoints and results on the way.",
)
data = click.option(
    "--data",
    "folder",
    type=FOLDER,
    required=True,
    help="The training data's folder, as docs/training.md describes it.",
)
out = together(
    click.option("--out", type=PATH, required=True, help="The folder for the bundle."),
    click.option("--overwrite", is_flag=True, help="Replace a bundle that is there."),
)
recipe = click.option(
    "--recipe",
    "recipe_file",
    type=PATH,
    help="A JSON file of changes to the recipe, or a bundle's manifest.json.",
)
encoder = click.option(
    "--encoder",
    help="A Hugging Face name or folder, to fine-tune as the teacher. [default: accurate]",
)
tweets = click.option(
    "--tweets", type=click.IntRange(0), help="How many more tweets the teacher labels."
)
vectors = click.option(
    "--vectors", type=PATH, help="Your own word2vec file; `.bin` if it is binary."
)
seed = click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
