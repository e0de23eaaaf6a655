"""A loaded bundle: texts in; polarity scores, targets and variants out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sentuit.model.bundle import LEXICON, VARIANT_DETECTOR, VOCABULARY, VOTER, open_bundle
from sentuit.model.encoding import encoder_of
from sentuit.model.runtime import open_runtime
from sentuit.model.tokenizer import tokenize
from sentuit.model.tokens import TokenReader, Tokens
from sentuit.model.variants import Evidence, VariantDetector
from sentuit.model.vocabulary import Lexicon, Vocabulary
from sentuit.model.windows import Floats, Integers
from sentuit.results import POLARITIES, Target
from sentuit.settings import ModelSettings
from sentuit.tweets.language import LanguageCheck

_EMPHASIS, _SHARPNESS = 200, 8
_NO_NAME = 0.6
"""A candidate at least this likely to be no name is dropped. A missed name does the more harm."""


class Predictions(NamedTuple):
    scores: Floats
    variants: list[tuple[str, float | None]]
    """Each text's variant, with the detector's confidence where it was not given."""
    targets: Sequence[list[Target] | None]
    """None if the bundle cannot tell."""


class Classifier:
    def __init__(self, settings: ModelSettings, language: LanguageCheck | None = None) -> None:
        self.bundle = bundle = open_bundle(settings.model)
        self.manifest = manifest = bundle.manifest
        evidence = Evidence.read(bundle.folder / VARIANT_DETECTOR)
        self.detector = VariantDetector(evidence, settings.variants, settings.variant_threshold)
        has_vocabulary = manifest.encoding == "vocabulary"
        self.read = TokenReader(
            Vocabulary.read(bundle.folder / VOCABULARY) if has_vocabulary else None,
            Lexicon.read(bundle.folder / LEXICON) if manifest.has_targets else None,
            self.detector.rows,
            language.doubt if language else None,
        ).read
        self.encode, self.runtime = encoder_of(bundle), open_runtime(bundle, settings)
        self._adapted = {name: row for row, name in enumerate(self.manifest.adapted_variants, 1)}
        self._voter = None
        if self.manifest.vote_weight:
            self._voter = Classifier(settings.model_copy(update={"model": bundle.folder / VOTER}))

    def classify(self, texts: Sequence[str] | Tokens, given: Sequence[str | None]) -> Predictions:
        """`given` holds each text's variant, or None to detect it."""
        if not given:
            return Predictions(np.empty((0, len(POLARITIES)), np.float32), [], [])
        tokens = texts if isinstance(texts, Tokens) else self.read(texts)
        entries, sizes = tokens.whole
        detected = self.detector.detect(tokens.words[entries], sizes)
        variants: list[tuple[str, float | None]] = [
            found if variant is None else (variant, None)
            for variant, found in zip(given, detected, strict=True)
        ]
        scores, names, judged = self.run(tokens, [name for name, _ in variants])
        if not self.manifest.has_targets:
            return Predictions(scores, variants, [None] * len(given))
        return Predictions(scores, variants, targets_of(tokens.texts, names, judged))

    def run(self, tokens: Tokens, variants: Sequence[str]) -> tuple[Floats, Integers, Floats]:
        """Each text's scores, the candidates' places, and the candidates' scores."""
        rows = np.array([self._adapted.get(name, 0) for name in variants], np.int64)
        windows, counts, names = self.encode(tokens)
        scores, judged = self.runtime.run(windows, rows.repeat(counts))
        if len(windows) > len(counts):
            scores = _mean_of_windows(scores, windows.lengths, counts)
        if self._voter:  # it has the same lexicon, and so the same candidates
            votes, _, judged_votes = self._voter.run(self._voter.read(tokens.texts), variants)
            for own, other in ((scores, votes), (judged, judged_votes)):
                own *= other**self.manifest.vote_weight
                own /= own.sum(axis=1, keepdims=True)
        return scores, names, judged


def other_languages(tokens: Tokens, check: LanguageCheck | None) -> list[str | None]:
    """For each text, the code of its language, or None for Spanish and in any doubt."""
    languages: list[str | None] = [None] * len(tokens.texts)
    if check and languages:
        entries, sizes = tokens.whole
        for row in check.doubtful(tokens.doubts[entries], sizes):
            languages[row] = check.examine(tokens.texts[row], tokenize(tokens.texts[row]))
    return languages


def _mean_of_windows(scores: Floats, lengths: Integers, counts: Integers) -> Floats:
    """A long text gets a weighted mean of its windows.

    Those with a clear sentiment weigh far more, so that a complaint at the end of a factual post is
    not averaged away.
    """
    starts = np.cumsum(counts) - counts
    sentiment = 1 - scores[:, [POLARITIES.index("NONE")]]
    weights = lengths[:, None].astype(np.float32) * (1 + _EMPHASIS * sentiment**_SHARPNESS)
    means = np.add.reduceat(scores * weights, starts) / np.add.reduceat(weights, starts)
    return np.where(counts[:, None] == 1, scores[starts], means)


def targets_of(texts: Sequence[str], names: Integers, judged: Floats) -> list[list[Target]]:
    is_name = judged[:, -1] < _NO_NAME
    scores = judged[is_name, :-1].astype(float)
    confidences = (scores.max(axis=1) / scores.sum(axis=1)).round(4)
    columns = *names[is_name].T.tolist(), scores.argmax(axis=1).tolist(), confidences.tolist()
    targets: list[list[Target]] = [[] for _ in texts]
    for row, start, end, best, confidence in zip(*columns, strict=True):
        targets[row].append(
            {
                "text": texts[row][start:end],
                "start": start,
                "end": end,
                "polarity": POLARITIES[best],
                "confidence": confidence,
            }
        )
    return targets
