"""Sentiment labels and exact live counts for Spanish tweets."""

from importlib import import_module
from typing import TYPE_CHECKING

from sentuit.errors import SentuitError
from sentuit.results import Result
from sentuit.tweets.post import Reject

if TYPE_CHECKING:
    from sentuit.labelling.labeller import Labeller
    from sentuit.querying.counts import Counts

__all__ = ["Counts", "Labeller", "Reject", "Result", "SentuitError"]


def __getattr__(name: str) -> object:
    """These two are loaded on first use, so that each command imports only what it needs."""
    if not (home := {"Counts": "querying.counts", "Labeller": "labelling.labeller"}.get(name)):
        raise AttributeError(name)
    return getattr(import_module(f"sentuit.{home}"), name)
