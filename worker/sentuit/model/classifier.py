"""A loaded bundle: texts in, polarity scores and variants out."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sentuit.model.bundle import GRAPH, VARIANT_DETECTOR, open_bundle
from sentuit.model.encoding import Windows, encoder_of
from sentuit.model.runtime import open_runtime
from sentuit.model.scoring import Scores, indices_of, score_by_variant
from sentuit.model.tokenizer import tokenize
from sentuit.model.variants import Evidence, VariantDetector
from sentuit.polarity import Labelled
from sentuit.settings import ModelSettings


class Predictions(NamedTuple):
    scores: NDArray[np.float32]
    variants: list[tuple[str, float | None]]
    """Each text's variant, with the detector's confidence where it was not given."""


class Classifier:
    def __init__(self, settings: ModelSettings) -> None:
        bundle = open_bundle(settings.model)
        self.manifest = bundle.manifest
        self.detector = VariantDetector(
            Evidence.read(bundle.folder / VARIANT_DETECTOR),
            settings.variants,
            settings.variant_threshold,
        )
        self.encode = encoder_of(bundle)
        self.runtime = open_runtime(
            bundle.folder / GRAPH, self.manifest.window, settings.device, settings.threads
        )
        self._adapted = {name: row for row, name in enumerate(self.manifest.adapted_variants, 1)}

    def classify(
        self,
        texts: Sequence[str],
        given: Sequence[str | None],
        tokens: Sequence[Sequence[str]] | None = None,
    ) -> Predictions:
        """`given` holds each text's variant, or None to detect it.

        A caller that has already tokenized the texts passes the `tokens` too.
        """
        tokens = tokens or [tokenize(text) for text in texts]
        unnamed = [words for words, variant in zip(tokens, given, strict=True) if variant is None]
        detected = iter(self.detector.detect(unnamed))
        variants: list[tuple[str, float | None]] = [
            next(detected) if variant is None else (variant, None) for variant in given
        ]
        rows = np.array([self._adapted.get(variant, 0) for variant, _ in variants], np.int64)
        return Predictions(self._score(list(map(self.encode, texts, tokens)), rows), variants)

    def evaluate(self, tweets: Sequence[Labelled]) -> dict[str, Scores]:
        """The scores for each variant that the tweets name, and for all."""
        scores = [
            self.classify([tweet.text for tweet in some], [tweet.variant for tweet in some]).scores
            for some in (tweets[start : start + 1000] for start in range(0, len(tweets), 1000))
        ]
        truth = indices_of([tweet.label for tweet in tweets])
        return score_by_variant(truth, np.vstack(scores), [tweet.variant for tweet in tweets])

    def _score(self, texts: list[Windows], variants: NDArray[np.int64]) -> NDArray[np.float32]:
        windows = list(chain.from_iterable(texts))
        if len(windows) == len(texts):
            return self.runtime.run(windows, variants)
        # A long text gets the mean of its windows, each weighted by its length.
        counts = np.array([len(text) for text in texts])
        starts = np.cumsum(counts) - counts
        weights = np.array([[len(window)] for window in windows], np.float32)
        weighted = self.runtime.run(windows, variants.repeat(counts)) * weights
        return np.asarray(np.add.reduceat(weighted, starts) / np.add.reduceat(weights, starts))
