"""How bundles do on users' tweets: their scores where there are labels, and how two differ."""

import heapq
import re
from collections.abc import Iterable, Sequence
from hashlib import blake2b
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from more_itertools import map_reduce
from numpy.typing import NDArray

from sentuit.errors import SentuitError
from sentuit.files.labelled import Labelled
from sentuit.model import scoring
from sentuit.model.bundle import Bundle
from sentuit.model.classifier import Classifier
from sentuit.model.scoring import Evaluation, Gain, MarkedNames, TargetEvaluation
from sentuit.model.tokens import in_portions
from sentuit.model.windows import Floats, Integers
from sentuit.results import POLARITIES, Delete, Result, Target, polarity_towards
from sentuit.revisions import Revisions
from sentuit.text import LINK, unescape

_DIFFERS_AMONG_COPIES = re.compile(rf"^RT @\w+:|@\w+|{LINK}")


class Answer(NamedTuple):
    tweet: Labelled
    scores: NDArray[np.float32]
    targets: list[Target] | None


def answers_of(classifier: Classifier, tweets: Sequence[Labelled]) -> list[Answer]:
    answers: list[Answer] = []
    for portion in in_portions([tweet.text for tweet in tweets]):
        batch = tweets[portion]
        found = classifier.classify([t.text for t in batch], [t.variant for t in batch])
        answers += map(Answer, batch, found.scores, found.targets)
    return answers


def text_key(text: str) -> str:
    """Equal for copies of a text, whatever their case, spacing, mentions and links.

    Bundles store it, so it must not change.
    """
    words = _DIFFERS_AMONG_COPIES.sub(" ", unescape(text)).casefold().split()
    return blake2b(" ".join(words).encode(errors="replace"), digest_size=8).hexdigest()


def unlearnt(tweets: list[Labelled], bundles: Sequence[Bundle]) -> tuple[list[Labelled], list[str]]:
    """The tweets that tuned none of the bundles, and what to tell the user of the others."""
    notices = []
    for bundle in bundles:
        name, learnt = bundle.manifest.model_id, bundle.learnt()
        unseen = [tweet for tweet in tweets if not learnt or text_key(tweet.text) not in learnt]
        if tweets and not unseen:
            notices.append(
                f"All these tweets tuned {name}, so its scores here are too high. "
                f"{bundle.folder / 'README.md'} has its held-out scores."
            )
        elif seen := len(tweets) - len(unseen):
            notices.append(f"Left out {seen:,} of {len(tweets):,} tweets, as they tuned {name}.")
        elif not learnt and "Held out, after tuning" in str(bundle.manifest.scores):
            notices.append(f"{name} does not record which tweets tuned it: score it on others.")
        tweets = unseen
    return tweets, notices


def evaluate_tone(answers: Sequence[Answer]) -> dict[str, Evaluation]:
    """An evaluation for each variant that the tweets name, and for all. Empty with no labels."""
    labelled = [answer for answer in answers if answer.tweet.label]
    by_variant = map_reduce(labelled, lambda answer: answer.tweet.variant or "")
    groups = {name: by_variant[name] for name in sorted(by_variant) if name} | {"all": labelled}
    return {name: scoring.score(*_tones(group)) for name, group in groups.items() if group}


def evaluate_targets(answers: Sequence[Answer]) -> TargetEvaluation | None:
    return scoring.score_targets(names) if (names := _names(answers)) else None


def gains(before: Sequence[Answer], after: Sequence[Answer]) -> dict[str, Gain]:
    """What a second bundle gains on the same tweets, in `tone` and in `targets`, where labelled."""
    found = {}
    (truth, first), (_, second) = _tones(before), _tones(after)
    if len(truth):
        found["tone"] = scoring.paired_gain(truth, first.argmax(axis=1), second.argmax(axis=1))
    if (old := _names(before)) and (new := _names(after)):
        found["targets"] = scoring.paired_gain(old.truth, old.predicted, new.predicted, old.tweets)
    return found


def differences(scores: Any, threshold: float) -> dict[str, Any]:
    """How two bundles' answers differ. `scores` has the shape (2 bundles, tweets, classes)."""
    scores = np.array(scores, float).round(4)  # rounded as in a result
    if not (tweets := scores.shape[1]):
        raise SentuitError("there is no Spanish tweet to compare the bundles on")
    labels = scores.argmax(axis=2)
    flips = scoring.confusion(*labels)
    return {
        "tweets": tweets,
        "flipped": tweets - int(flips.trace()),
        "flips": {
            before: dict(zip(POLARITIES, row, strict=True))
            for before, row in zip(POLARITIES, flips.tolist(), strict=True)
        },
        "net": scoring.SIGNS[labels].mean(axis=1).round(3).tolist(),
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


def _tones(answers: Sequence[Answer]) -> tuple[Integers, Floats]:
    truth = scoring.indices_of([each.tweet.label for each in answers if each.tweet.label])
    return truth, np.array([each.scores for each in answers if each.tweet.label])


def _names(answers: Sequence[Answer]) -> MarkedNames | None:
    """A name takes the polarity of the targets that overlap it, as a subject does in the counts."""
    names = []
    for number, (tweet, scores, targets) in enumerate(answers):
        tone = POLARITIES[scores.argmax()]
        for start, end, label, *_ in tweet.targets:
            if label != "X":  # which marks what is not a name
                held = {
                    t["polarity"] for t in targets or () if t["start"] < end and start < t["end"]
                }
                predicted, name = polarity_towards(held) or tone, tweet.text[start:end]
                names.append((name, number, bool(held), label, predicted, tone))
    if not names:
        return None
    texts, tweets, is_found, *labels = zip(*names, strict=True)
    classes = (scoring.SIGNS[scoring.indices_of(each)] + 1 for each in labels)
    return MarkedNames(texts, np.array(tweets), np.array(is_found), *classes)
