"""What the commands share once a model is trained: its card's texts, and the closing lines."""

from pathlib import Path

import click

from sentuit.model.bundle import Manifest
from sentuit_training.bundling.card import CARD, paragraphs, summary

CORPUS_LIMITS = paragraphs("irony", "neutral", "topics")


def report(manifest: Manifest, folder: Path, advice: str = "Serve it with --model.") -> None:
    written = f"Wrote {manifest.model_id}, described in {folder / CARD}."
    click.echo("\n".join([*summary(manifest), written, advice]))
