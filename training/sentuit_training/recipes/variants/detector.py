"""Trains the variant detector: mixes the word ratios into calibrated scores for nine countries."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pydantic import BaseModel
from torch.nn.functional import cross_entropy
from tqdm import tqdm

from sentuit.model.scoring import calibration_error, confusion, macro_f1
from sentuit.model.tokenizer import tokenize
from sentuit.model.variants import Evidence, Features, VariantDetector
from sentuit_training.data.corpora import Data
from sentuit_training.data.embeddings import SkipGram, skip_gram, vectors_path
from sentuit_training.recipes.variants.evidence import (
    Ratios,
    Tokens,
    authors_of,
    choose_words,
    count_ratios,
)
from sentuit_training.workspace import Workspace, whole_or_absent

Sample = Sequence[tuple[str, Tokens]]
"""Tweets of one source, each with its country."""


class DetectorRecipe(BaseModel, frozen=True, extra="forbid"):
    words: int = 70_000
    across_sources: float = 0.4
    """The share of the loss in which countries that a source lacks compete too. With none, those
    countries' scores are not comparable; with all, it learns the source, not the dialect."""
    decay: float = 3e-4
    precision: float = 0.82
    """The share of named tweets that must be right, at the default threshold."""


def train_detector(
    data: Data, work: Workspace, recipe: DetectorRecipe, embedding: SkipGram
) -> Path:
    inputs = [data.fingerprint("country-words"), data.fingerprint("intertass2019")]
    path = work.path(
        "variants", recipe, vectors_path(data, work, embedding).name, inputs, suffix=".npz"
    )
    if path.exists():
        return path
    vectors = skip_gram(data, work, embedding)
    with tqdm(total=4, desc="variant detector") as bar:
        tables = data.country_words()
        authors = authors_of([tweet for tweet in data.tweets if tweet.source == "pan17_a"])
        bar.update()
        counted = [author for index, author in enumerate(authors) if index % 10]
        ratios = count_ratios(counted, tables, choose_words(counted, tables, recipe.words), vectors)
        bar.update()
        # InterTASS sets only the mix, the prior and the threshold: nothing about any word.
        samples: list[Sample] = [
            [(tweet.variant or "", tokenize(tweet.text)) for tweet in data.intertass("train")],
            [(country, tokens) for country, tweets in authors[::10] for tokens in tweets[::3]],
        ]
        evidence = _mixed(ratios, samples, recipe)
        bar.update()
        threshold = np.array(_threshold(evidence, samples, recipe.precision), np.float32)
        with whole_or_absent(path) as partial:
            replace(evidence, threshold=threshold).write(partial)
        bar.update()
    return path


def detector_scores(data: Data, path: Path) -> dict[str, Any]:
    evidence = Evidence.read(path)
    samples = {
        "InterTASS dev": [
            (each.variant or "", tokenize(each.text)) for each in data.intertass("dev")
        ],
        "pan17_b": [
            (each.country, tokenize(each.text)) for each in data.tweets if each.source == "pan17_b"
        ],
    }
    return {
        f"{name}, {len(detector.countries)} allowed": _measures(
            detector, sample, detector.threshold
        )
        for name, sample in samples.items()
        if sample
        for detector in _detectors(evidence, sample)
    }


def _mixed(ratios: Ratios, samples: list[Sample], recipe: DetectorRecipe) -> Evidence:
    countries = sorted({country for sample in samples for country, _ in sample})
    features = Features(ratios.words, ratios.pairs)
    sets = [
        (
            torch.tensor(
                features.sums(
                    [tokens for _, tokens in sample], ratios.word_columns, ratios.pair_columns
                )
            ),
            torch.tensor([countries.index(country) for country, _ in sample]),
        )
        for sample in samples
    ]
    foreign = torch.tensor([[own != other for other in countries] for own in ratios.countries])
    mix = torch.zeros(foreign.shape, requires_grad=True)
    prior = torch.zeros(len(countries), requires_grad=True)
    optimizer = torch.optim.LBFGS([mix, prior], max_iter=150, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimizer.zero_grad()
        total = recipe.decay * (mix * foreign).square().sum()
        total += 1e-4 * mix.square().sum() + 1e-3 * prior.square().sum()
        for sums, truth in sets:
            sizes = torch.bincount(truth, minlength=len(countries))
            logits, evenly = sums @ mix + prior, 1 / sizes.clamp(min=1)
            total += recipe.across_sources * cross_entropy(logits, truth, evenly)
            total += (1 - recipe.across_sources) * cross_entropy(
                logits - 1e4 * (sizes == 0), truth, evenly
            )
        torch.autograd.backward(total)
        return total

    optimizer.step(loss)  # type: ignore[no-untyped-call]
    weights = mix.detach().numpy()
    return Evidence(
        countries=np.array(countries),
        words=np.frombuffer("\n".join(ratios.words).encode(), np.uint8),
        word_scores=(ratios.word_columns @ weights).astype(np.float16),
        pairs=ratios.pairs,
        pair_scores=(ratios.pair_columns @ weights).astype(np.float16),
        prior=prior.detach().numpy(),
        threshold=np.zeros((), np.float32),
    )


def _detectors(evidence: Evidence, sample: Sample) -> list[VariantDetector]:
    """One limited to the sample's countries, and one with all."""
    return [
        VariantDetector(evidence, sorted({country for country, _ in sample})),
        VariantDetector(evidence),
    ]


def _threshold(evidence: Evidence, samples: list[Sample], precision: float) -> float:
    """The lowest that is right often enough on each source, with its countries allowed or all."""
    needed = []
    for sample in samples:
        for detector in _detectors(evidence, sample):
            truth, chances = _answers(detector, sample)
            right, confidence = chances.argmax(axis=1) == truth, chances.max(axis=1)
            for threshold in np.arange(0.3, 0.95, 0.01):
                if (
                    right[confidence >= threshold].sum()
                    >= precision * (confidence >= threshold).sum()
                ):
                    break
            needed.append(round(float(threshold), 2))
    return max(needed)


def _answers(detector: VariantDetector, sample: Sample) -> tuple[Any, Any]:
    truth = np.array([detector.countries.index(country) for country, _ in sample])
    return truth, detector.probabilities([tokens for _, tokens in sample])


def _measures(detector: VariantDetector, sample: Sample, threshold: float) -> dict[str, float]:
    truth, chances = _answers(detector, sample)
    guesses, named = chances.argmax(axis=1), chances.max(axis=1) >= threshold
    shares = {
        "macro_f1": macro_f1(confusion(truth, guesses, len(detector.countries))),
        "named": named.mean(),
        "right": (guesses == truth)[named].sum() / max(1, named.sum()),
    }
    return {name: round(100 * float(share), 1) for name, share in shares.items()} | {
        "calibration_error": round(calibration_error(truth, chances), 3)
    }
