"""Trains the variant detector: a logistic regression turns the word ratios into probabilities."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import BaseModel
from torch.nn.functional import cross_entropy
from tqdm import tqdm

from sentuit.model.tokenizer import tokenize
from sentuit.model.variants import Evidence, VariantDetector, evidence_sums
from sentuit.results import UNKNOWN_VARIANT
from sentuit_training.data.corpora import Data, Split
from sentuit_training.recipes.variants.evidence import (
    Ratios,
    Words,
    authors_of,
    choose_words,
    common_words,
    count_ratios,
    word_rows,
)
from sentuit_training.workspace import Workspace, atomic_write

ByCountry = Sequence[tuple[str, Words]]
"""Tweets of one source, each with its country."""

UNSEEN_SOURCES = ("co_telcos_2014", "gt_traffic_2024", "py_election_2018", "ec_geo_2018")
"""Nothing is learned from these. Only the first is from a country that the detector knows."""
_AUTHORS_TO_LEARN, _AUTHORS_TO_SCORE = "pan17_a", "pan17_b"
_TWEETS_PER_TOPICAL_SOURCE = 2000
_FOLDS = 5


class DetectorRecipe(BaseModel, frozen=True, extra="forbid"):
    words: int = 70_000
    capitalized_share: float = 0.6
    """A word that is capitalized more often than this is a name, and is left out."""
    topical_sources: tuple[str, ...] = (
        "ar_candidates_2019",
        "co_news_2020",
        "es_politicians",
        "mx_influencers",
        "pe_lima_2018",
    )
    """News and politics, each of another country. They show which words follow the topic, and
    are the examples of `unknown`."""
    topical_weight: float = 0.15
    across_sources: float = 0.3
    """The share of the loss in which countries that a source lacks compete too. With none, those
    countries' scores are not comparable; with all, it learns the source, not the dialect."""
    decay: float = 3e-4
    precision: float = 0.82
    """The share of named tweets that must be right when the possible countries are listed."""
    open_precision: float = 0.81
    """The same when they are not, on the harder of the two calibration sets."""


def train_detector(data: Data, work: Workspace, recipe: DetectorRecipe) -> Path:
    parts = ("tweets", "model-labelled", "country-words", "intertass2019")
    inputs = [data.fingerprint(part) for part in parts]
    path = work.path("variants", recipe, inputs, suffix=".npz")
    if path.exists():
        return path
    with tqdm(total=4, desc="variant detector") as bar:
        common = common_words(_cased_texts(data), recipe.capitalized_share)
        bar.update()
        tables = data.country_words()
        authors = authors_of([tweet for tweet in data.tweets if tweet.source == _AUTHORS_TO_LEARN])
        counted = [author for index, author in enumerate(authors) if index % 10]
        bar.update()
        topical = [
            [tokens for _, tokens in _source(data, source)] for source in recipe.topical_sources
        ]
        ratios = count_ratios(
            counted, tables, choose_words(counted, tables, common, recipe.words), topical
        )
        bar.update()
        # InterTASS sets only the regression and the thresholds: nothing about any word.
        samples: list[ByCountry] = [
            _intertass(data, "train"),
            [(country, tokens) for country, tweets in authors[::10] for tokens in tweets[::3]],
        ]
        no_dialect = [
            (UNKNOWN_VARIANT, tokens)
            for tweets in topical
            for tokens in tweets[:: len(tweets) // _TWEETS_PER_TOPICAL_SOURCE + 1]
        ]
        evidence = _calibrated(ratios, samples, no_dialect, recipe)
        with atomic_write(path) as partial:
            evidence.write(partial)
        bar.update()
    return path


def detector_scores(data: Data, path: Path) -> dict[str, Any]:
    """Percentages by source, with every country allowed and with only the source's own."""
    evidence = Evidence.read(path)
    scores = {}
    for name, sample in [
        ("InterTASS dev", _intertass(data, "dev")),
        *((source, _source(data, source)) for source in (_AUTHORS_TO_SCORE, *UNSEEN_SOURCES)),
    ]:
        countries = sorted({country for country, _ in sample})
        if len(countries) > 1:
            detector = VariantDetector(evidence, countries)
            scores[f"{name}, {len(countries)} allowed"] = _measures(detector, sample)
        if countries:
            scores[f"{name}, all allowed"] = _measures(VariantDetector(evidence), sample)
    return scores


def _cased_texts(data: Data) -> list[str]:
    held_out = {_AUTHORS_TO_SCORE, *UNSEEN_SOURCES}
    texts = [tweet.text for tweet in data.tweets if tweet.source not in held_out]
    # The corpus has hardly any tweets from some countries, and these texts have their slang.
    return texts + [tweet.text for tweet in data.model_labelled("written")]


def _intertass(data: Data, split: Split) -> ByCountry:
    return [(tweet.variant or "", tokenize(tweet.text)) for tweet in data.intertass(split)]


def _source(data: Data, source: str) -> ByCountry:
    return [(each.country, tokenize(each.text)) for each in data.tweets if each.source == source]


def _fit_regression(
    ratios: Ratios, samples: Sequence[ByCountry], topical: ByCountry, recipe: DetectorRecipe
) -> Evidence:
    classes = [*sorted({country for sample in samples for country, _ in sample}), UNKNOWN_VARIANT]
    row_of = dict(zip(ratios.words, range(1, len(ratios.words) + 1), strict=True))

    def tensors(sample: ByCountry) -> tuple[torch.Tensor, torch.Tensor]:
        """(tweets, columns) and (tweets,)."""
        rows = word_rows(row_of, [tokens for _, tokens in sample])
        sums = evidence_sums(*rows, ratios.pairs, ratios.word_columns, ratios.pair_columns)
        return torch.tensor(sums), torch.tensor([classes.index(name) for name, _ in sample])

    by_country = list(map(tensors, samples))
    by_topic = [tensors(topical)] if topical else []
    # (columns, classes): a column should mostly speak for its own country, so the rest decay.
    foreign = torch.tensor([[own != other for other in classes] for own in ratios.countries])
    weights = torch.zeros(foreign.shape, requires_grad=True)
    prior = torch.zeros(len(classes), requires_grad=True)
    optimizer = torch.optim.LBFGS([weights, prior], max_iter=150, line_search_fn="strong_wolfe")

    def loss() -> torch.Tensor:
        optimizer.zero_grad()
        total = recipe.decay * (weights * foreign).square().sum()
        total += 1e-4 * weights.square().sum() + 1e-3 * prior.square().sum()
        for sums, truth in by_country:
            sizes = torch.bincount(truth, minlength=len(classes))
            logits, evenly = sums @ weights + prior, 1 / sizes.clamp(min=1)
            absent = sizes == 0
            absent[-1] = False  # `unknown` always competes
            total += recipe.across_sources * cross_entropy(logits, truth, evenly)
            total += (1 - recipe.across_sources) * cross_entropy(
                logits - 1e4 * absent, truth, evenly
            )
        for sums, truth in by_topic:
            total += recipe.topical_weight * cross_entropy(sums @ weights + prior, truth)
        torch.autograd.backward(total)
        return total

    optimizer.step(loss)  # type: ignore[no-untyped-call]
    fitted = weights.detach().numpy()
    return Evidence(
        countries=np.array(classes),
        words=np.frombuffer("\n".join(ratios.words).encode(), np.uint8),
        word_scores=(ratios.word_columns @ fitted).astype(np.float16),
        pairs=ratios.pairs,
        pair_scores=(ratios.pair_columns @ fitted).astype(np.float16),
        prior=prior.detach().numpy(),
        threshold=np.zeros((), np.float32),
        open_threshold=np.zeros((), np.float32),
    )


def _calibrated(
    ratios: Ratios, samples: Sequence[ByCountry], topical: ByCountry, recipe: DetectorRecipe
) -> Evidence:
    """The regression, with thresholds from cross-validation: its own tweets would flatter it."""
    countries = sorted({country for country, _ in samples[0]})
    listed, unlisted = [], []
    for fold in range(_FOLDS):
        rest = [[each for i, each in enumerate(sample) if i % _FOLDS != fold] for sample in samples]
        evidence = _fit_regression(ratios, rest, topical, recipe)
        listed.append(_answers(VariantDetector(evidence, countries), samples[0][fold::_FOLDS]))
        detector = VariantDetector(evidence)
        unlisted.append([_answers(detector, sample[fold::_FOLDS]) for sample in samples])
    open_threshold = max(
        _lowest_threshold(folds, recipe.open_precision) for folds in zip(*unlisted, strict=True)
    )
    return replace(
        _fit_regression(ratios, samples, topical, recipe),
        threshold=np.array(_lowest_threshold(listed, recipe.precision), np.float32),
        open_threshold=np.array(open_threshold, np.float32),
    )


def _lowest_threshold(folds: Sequence[NDArray[np.float32]], precision: float) -> float:
    confidence, right = np.hstack(folds)
    for threshold in np.arange(0.3, 0.95, 0.005).round(3):
        named = confidence >= threshold
        if right[named].sum() >= precision * named.sum():
            break
    return float(threshold)


def _answers(detector: VariantDetector, sample: ByCountry) -> NDArray[np.float32]:
    """(2, tweets): the likeliest country's probability, and 1 where that country is right."""
    probabilities = detector.probabilities(
        *word_rows(detector.rows, [tokens for _, tokens in sample])
    )
    guesses = np.array(detector.countries)[probabilities.argmax(axis=1)]
    return np.stack([probabilities.max(axis=1), guesses == [country for country, _ in sample]])


def _measures(detector: VariantDetector, sample: ByCountry) -> dict[str, float]:
    confidence, right = _answers(detector, sample)
    named = confidence >= detector.threshold
    shares = {
        "named": named.mean(),
        "right": right[named].sum() / max(1, named.sum()),
        "wrong_country": (named & (right == 0)).mean(),
    }
    return {name: round(100 * float(share), 1) for name, share in shares.items()}
