"""The shipped model: a small encoder, distilled from a large one."""

import random
from collections.abc import Sequence
from copy import deepcopy

import torch
from pydantic import BaseModel, PositiveInt

from sentuit.errors import SentuitError
from sentuit.model.bundle import Bundle
from sentuit.model.tokenizer import tokenize
from sentuit.model.vocabulary import Vocabulary
from sentuit_training.bundling.export import SmallModel, load_small
from sentuit_training.data.augmentation import among_facts, emoji_alone, facts_of, in_pairs
from sentuit_training.data.corpora import Data, LabelledTexts, experiences
from sentuit_training.data.embeddings import SkipGram, skip_gram
from sentuit_training.data.identities import swapped
from sentuit_training.data.names import proper_nouns
from sentuit_training.data.wordpieces import build_vocabulary, encoded, principal_components
from sentuit_training.learning.calibration import calibrate
from sentuit_training.learning.fitting import Examples, Schedule, fit, predict, truth_of
from sentuit_training.learning.network import Architecture, TweetNetwork
from sentuit_training.recipes.accurate import ACCURATE
from sentuit_training.recipes.encoder import FineTuning
from sentuit_training.recipes.teacher import Teacher, TransferSet, transfer_texts
from sentuit_training.recipes.variants.detector import DetectorRecipe
from sentuit_training.workspace import Workspace

_UNKNOWN_NAME_SHARE = 0.3


class Repeats(BaseModel, frozen=True, extra="forbid"):
    """How often an epoch holds each kind of example. Each copy gets other names."""

    model_labelled: int = 1
    to_companies: int = 2
    """These are among the model-labelled tweets too."""
    teacher_labelled: int = 2
    written: int = 10
    experiences: int = 10
    experience_pairs: int = 1
    words: int = 1
    negation_pairs: int = 2
    contrasts: int = 1
    tweets: int = 2
    emoji: int = 3
    long_posts: int = 1


class StudentRecipe(BaseModel, frozen=True, extra="forbid"):
    embedding: SkipGram = SkipGram()
    detector: DetectorRecipe = DetectorRecipe()
    teacher: FineTuning = ACCURATE
    transfer: TransferSet = TransferSet()
    company_sources: tuple[str, ...] = ("banks_2020", "co_telcos_2014", "mx_bank_2021")
    long_posts: int = 45_000
    repeats: Repeats = Repeats()
    words: int = 45_000
    pieces: int = 6000
    architecture: Architecture = Architecture(
        heads=2, feed_forward=128, word_dropout=0.05, pooling="attention", activation_limit=4
    )
    schedule: Schedule = Schedule(
        epochs=1,
        batch_size=128,
        rate=1e-3,
        embedding_rate_factor=4,
        warmup_epochs=0.05,
        weight_decay=0.01,
    )
    runs: PositiveInt = 4
    """How many runs, from the same first weights and with different seeds, are averaged."""


def labelled_sets(data: Data, work: Workspace, recipe: StudentRecipe) -> dict[str, LabelledTexts]:
    """All that the student learns from, by the names of `Repeats`. Runs the teacher."""
    held_out = {text for name in ("dev", "service-dev") for text in data.labelled_texts(name).texts}
    model_labelled = LabelledTexts.joined([data.labelled_texts(n) for n in ("train", "train-2")])
    sets = {"model_labelled": model_labelled, "teacher_labelled": data.teacher_labelled()}
    real = LabelledTexts.joined(list(sets.values()))

    teacher = Teacher(recipe.teacher, data, work)
    for kind, texts in transfer_texts(
        data, real, held_out | {*real.texts}, recipe.transfer
    ).items():
        sets[kind] = teacher.label(texts, kind.replace("_", " "))
    sets["written"] = data.labelled_texts("written")
    sets["experiences"] = experiences()
    sets["experience_pairs"] = in_pairs(experiences(), 10)
    sets["to_companies"] = data.labelled_texts("train-2", recipe.company_sources)
    return with_augmented(sets, recipe.long_posts)


def with_augmented(sets: dict[str, LabelledTexts], long_posts: int) -> dict[str, LabelledTexts]:
    emoji = emoji_alone(LabelledTexts.joined([sets["model_labelled"], sets["teacher_labelled"]]))
    facts = facts_of(LabelledTexts.joined([sets["teacher_labelled"], sets["written"]]))
    # Long posts of facts alone show that length is no sign of a sentiment.
    shares = [(sets["teacher_labelled"], 0.4), (sets["written"], 0.2), (emoji, 0.05), (facts, 0.35)]
    long = [among_facts(source, facts.texts, round(part * long_posts)) for source, part in shares]
    return sets | {"emoji": emoji, "long_posts": LabelledTexts.joined(long)}


def train_student(
    data: Data,
    work: Workspace,
    recipe: StudentRecipe,
    sets: dict[str, LabelledTexts],
    start: Bundle | None = None,
) -> SmallModel:
    """Goes on from the `start` bundle's weights, or else begins with the skip-gram vectors."""
    shape = recipe.architecture
    torch.manual_seed(0)
    initial, vocabulary = _inherited(start, shape) if start else _untrained(data, work, recipe)
    names = _Names(proper_nouns(tweet.text for tweet in data.tweets), vocabulary)
    labelled = LabelledTexts.joined([sets[kind] for kind, n in recipe.repeats for _ in range(n)])
    sources = data.fingerprint("tweets"), start and start.manifest.model_id, labelled.key()

    def trained(seed: int) -> TweetNetwork:
        network, draw = deepcopy(initial), random.Random(seed)
        # A long post is cut at its start, because its sentiment is more often at its end.
        tokens = (swapped(tokenize(text), draw) for text in labelled.texts)
        ids = [names.encode(words, draw)[-shape.window :] for words in tokens]
        schedule = recipe.schedule.model_copy(update={"seed": seed})
        inputs = recipe.model_dump(exclude={"detector", "teacher", "runs", "schedule"}), schedule
        checkpoint = work.path("student", inputs, sources, suffix=".pt")
        fit(network, Examples.pooled(ids, labelled.targets), schedule, checkpoint)
        return network

    runs = [trained(recipe.schedule.seed + run).state_dict() for run in range(recipe.runs)]
    network = initial.eval()
    network.load_state_dict({name: sum(run[name] for run in runs) / len(runs) for name in runs[0]})
    names.share_one_embedding(network)

    natural = data.intertass("train")
    logits = predict(network, encoded((tweet.text for tweet in natural), vocabulary, shape.window))
    return SmallModel(network, vocabulary, calibrate(logits, truth_of(natural)))


def _untrained(
    data: Data, work: Workspace, recipe: StudentRecipe
) -> tuple[TweetNetwork, Vocabulary]:
    vectors = skip_gram(data, work, recipe.embedding).unit()
    vocabulary, embeddings = build_vocabulary(vectors, recipe.words, recipe.pieces)
    reduced = 0.5 * principal_components(embeddings, recipe.architecture.width)
    return TweetNetwork(recipe.architecture, torch.from_numpy(reduced)), vocabulary


def _inherited(start: Bundle, shape: Architecture) -> tuple[TweetNetwork, Vocabulary]:
    earlier, vocabulary = load_small(start)
    network = TweetNetwork(shape, earlier.embeddings.weight.data)
    try:
        network.inherit(earlier)
    except RuntimeError:
        raise SentuitError(f"{start.folder} does not have the shape of the recipe") from None
    return network, vocabulary


class _Names:
    """Keeps a name from carrying a sentiment, however the corpus speaks of its bearer.

    All names in the vocabulary share one embedding. Any other name is spelled in pieces, so in
    training a name is sometimes swapped for one of those.
    """

    def __init__(self, names: Sequence[str], vocabulary: Vocabulary) -> None:
        self._names, self._vocabulary = set(names), vocabulary
        entries = set(vocabulary.entries)
        self._known = [name for name in names if name in entries]
        self._unknown = [name for name in names if name not in entries] or self._known[:1]

    def encode(self, tokens: Sequence[str], draw: random.Random) -> list[int]:
        return self._vocabulary.encode(
            [self._stand_in(draw) if token in self._names else token for token in tokens]
        )

    def share_one_embedding(self, network: TweetNetwork) -> None:
        rows = self._vocabulary.encode(self._known)
        network.embeddings.weight.data[rows] = network.embeddings.weight.data[rows[0]].clone()

    def _stand_in(self, draw: random.Random) -> str:
        is_known = self._known and draw.random() > _UNKNOWN_NAME_SHARE
        return self._known[0] if is_known else draw.choice(self._unknown)
