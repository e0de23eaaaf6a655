"""What changes when a second bundle labels the same tweets."""

import heapq
from collections.abc import Iterable
from itertools import compress
from typing import Any

import numpy as np

from sentuit.errors import SentuitError
from sentuit.model.classifier import Classifier
from sentuit.model.learnt import text_key
from sentuit.model.scoring import SIGNS, confusion
from sentuit.model.windows import Floats
from sentuit.querying.revisions import Revisions
from sentuit.results import POLARITIES, Delete, Result


def changes(scores: Any, threshold: float) -> dict[str, Any]:
    """How two bundles' answers differ. `scores` has the shape (2 bundles, tweets, classes)."""
    scores = np.array(scores, float).round(4)  # rounded as in a result
    if not (tweets := scores.shape[1]):
        raise SentuitError("there is no Spanish tweet to compare the bundles on")
    labels = scores.argmax(axis=2)
    flips = confusion(*labels)
    return {
        "tweets": tweets,
        "flipped": tweets - int(flips.trace()),
        "flips": {
            before: dict(zip(POLARITIES, row, strict=True))
            for before, row in zip(POLARITIES, flips.tolist(), strict=True)
        },
        "net": SIGNS[labels].mean(axis=1).round(3).tolist(),
        "threshold": threshold,
        "confident": (scores.max(axis=2) >= threshold).sum(axis=1).tolist(),
    }


def second_opinion(
    batches: Iterable[list[Result | Delete]], second: Classifier, size: int
) -> tuple[Floats, list[dict[str, str]]]:
    """Relabels the first bundle's results. Gives both bundles' scores, and the rows of a sheet.

    The rows are a random sample of the distinct texts on which they differ, none withdrawn.
    """
    scores = [np.empty((2, 0, len(POLARITIES)))]
    revisions, drawn = Revisions(), dict[str, Result]()
    for records in batches:
        for record in records:
            revisions.note(record)
        if not (results := [each for each in records if isinstance(each, dict)]):
            continue
        first = [list(result["scores"].values()) for result in results]
        found = second.classify([each["text"] for each in results], list(map(_given, results)))
        scores.append(np.array([first, found.scores], float).round(4))
        flipped = compress(results, np.not_equal(*scores[-1].argmax(axis=2)))
        drawn |= {text_key(result["text"]): result for result in flipped}
        # The lowest digests are a random sample. Twice as many are kept, as some may be withdrawn.
        drawn = {key: drawn[key] for key in heapq.nsmallest(2 * size, drawn)}
    rows = [
        {"id": each["id"], "text": each["text"], "label": "", "variant": _given(each) or ""}
        for each in drawn.values()
        if revisions.current(each)["text"] == each["text"]
    ]
    return np.hstack(scores), rows[:size]


def _given(result: Result) -> str | None:
    return None if result["variant_source"] == "detected" else result["variant"]
