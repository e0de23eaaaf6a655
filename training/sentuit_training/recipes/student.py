"""The shipped model: a small encoder, distilled from a large one."""

from dataclasses import replace

import numpy as np
import torch
from pydantic import BaseModel
from tqdm import tqdm

from sentuit.model.encoding import STYLES
from sentuit.model.vocabulary import NAME, Capitalization, Lexicon, Vocabulary
from sentuit_training.bundling.export import SmallModel
from sentuit_training.data.augmentation import among_facts, emoji_alone, facts_of, in_pairs, opposed
from sentuit_training.data.corpora import Data, shipped_sentences
from sentuit_training.data.embeddings import SkipGram, Vectors, skip_gram
from sentuit_training.data.examples import Examples, small_encoding
from sentuit_training.data.identities import swapped
from sentuit_training.data.labels import LabelledTexts, soft_labels, truth_of
from sentuit_training.data.names import build_lexicon, names_in, renamed
from sentuit_training.data.rewording import Rewording
from sentuit_training.data.wordpieces import build_vocabulary, principal_components
from sentuit_training.learning.calibration import calibrate, calibrate_targets
from sentuit_training.learning.fitting import Schedule, fit, predict
from sentuit_training.learning.network import FromVectors, TweetNetwork
from sentuit_training.learning.shapes import Architecture
from sentuit_training.recipes.encoder import ACCURATE, FineTuning
from sentuit_training.recipes.teacher import TransferSet, teacher_of, transfer_texts
from sentuit_training.recipes.variants.detector import DetectorRecipe
from sentuit_training.workspace import Workspace, atomic_write

_RENAMED_SHARE = 0.7
_REWORDED = ("written_targets", "comparisons")
_ALWAYS_RENAMED = ("written_targets", "experiences", "experience_pairs", "comparisons", "opposed")


class Repeats(BaseModel, frozen=True, extra="forbid"):
    """How often an epoch holds each kind of example. Each copy gets other names."""

    model_labelled: int = 2
    to_companies: int = 4
    """These are among the model-labelled tweets too."""
    teacher_labelled: int = 3
    targets: int = 6
    teacher_targets: int = 4
    written: int = 15
    written_targets: int = 15
    experiences: int = 12
    experience_pairs: int = 1
    comparisons: int = 16
    opposed: int = 1
    words: int = 2
    negation_pairs: int = 3
    contrasts: int = 2
    tweets: int = 4
    emoji: int = 5
    long_posts: int = 1


class StudentRecipe(BaseModel, frozen=True, extra="forbid"):
    embedding: SkipGram = SkipGram()
    detector: DetectorRecipe = DetectorRecipe()
    teacher: FineTuning = ACCURATE
    transfer: TransferSet = TransferSet()
    company_sources: tuple[str, ...] = ("banks_2020", "co_telcos_2014", "mx_bank_2021")
    long_posts: int = 60_000
    opposed: int = 120_000
    repeats: Repeats = Repeats()
    words: int = 40_000
    pieces: int = 6000
    architecture: Architecture = Architecture(
        heads=2,
        feed_forward=128,
        word_dropout=0,
        dropout=0.1,
        pooling="attention",
        activation_limit=4,
        norm="rms",
        target_heads=4,
    )
    schedule: Schedule = Schedule(
        epochs=1,
        batch_size=256,
        rate=2e-3,
        embedding_rate_factor=2,
        warmup_epochs=0.02,
        weight_decay=0.01,
    )


def lexicon_of(data: Data, work: Workspace) -> Lexicon:
    path = work.path(
        "capitals", data.fingerprint("tweets"), data.fingerprint("targets"), suffix=".txt"
    )
    if not path.exists():
        marked = LabelledTexts.joined([data.marked("train"), data.marked("teacher")])
        with atomic_write(path) as partial:
            build_lexicon((tweet.text for tweet in data.tweets), marked).write(partial)
    return Lexicon.read(path)


def labelled_sets(data: Data, work: Workspace, recipe: StudentRecipe) -> dict[str, LabelledTexts]:
    """All that the student learns from, by the names of `Repeats`. Runs the teacher."""
    sets = {
        "model_labelled": LabelledTexts.joined(
            [data.labelled_texts(n) for n in ("train", "train-2")]
        ),
        "teacher_labelled": data.teacher_labelled(),
    }
    real = LabelledTexts.joined(list(sets.values()))
    # These tweets' own labels of the tone have too few NEU.
    sets["targets"] = data.marked("train").weighted(tone=0)
    sets["teacher_targets"] = data.marked("teacher")

    dev_sets = data.labelled_texts("dev"), data.labelled_texts("service-dev"), data.marked("dev")
    held_out = {text for labelled in dev_sets for text in labelled.texts}
    taken = held_out.union(*(labelled.texts for labelled in sets.values()))
    teacher = teacher_of(recipe.teacher, data, lexicon_of(data, work), work)
    for kind, texts in transfer_texts(data, real, taken, recipe.transfer).items():
        sets[kind] = teacher.label(texts, kind.replace("_", " "))
    sets["to_companies"] = data.labelled_texts("train-2", recipe.company_sources)
    sets["written"], sets["written_targets"] = (
        data.labelled_texts("written"),
        data.marked("written"),
    )
    sets |= {name: shipped_sentences(name) for name in ("experiences", "comparisons")}
    return _with_augmented({kind: each.without(held_out) for kind, each in sets.items()}, recipe)


def _with_augmented(
    sets: dict[str, LabelledTexts], recipe: StudentRecipe
) -> dict[str, LabelledTexts]:
    emoji = emoji_alone(LabelledTexts.joined([sets["model_labelled"], sets["teacher_labelled"]]))
    facts = facts_of(LabelledTexts.joined([sets["teacher_labelled"], sets["written"]]))
    # Long posts of facts alone show that length is no sign of a sentiment.
    shares = [(sets["teacher_labelled"], 0.4), (sets["written"], 0.2), (emoji, 0.05), (facts, 0.35)]
    long = [
        among_facts(source, facts.texts, round(part * recipe.long_posts)) for source, part in shares
    ]
    clauses = ("targets", "teacher_targets", "tweets", "written_targets", "experiences")
    return sets | {
        "emoji": emoji,
        "long_posts": LabelledTexts.joined(long),
        "experience_pairs": in_pairs(sets["experiences"], 5),
        "opposed": opposed(LabelledTexts.joined([sets[kind] for kind in clauses]), recipe.opposed),
    }


def train_student(
    data: Data, work: Workspace, recipe: StudentRecipe, sets: dict[str, LabelledTexts]
) -> SmallModel:
    lexicon, shape, seed = lexicon_of(data, work), recipe.architecture, recipe.schedule.seed
    vectors = _names_as_one(skip_gram(data, work, recipe.embedding).unit(), lexicon)
    vocabulary, embeddings = build_vocabulary(vectors, recipe.words, recipe.pieces)
    torch.manual_seed(seed)
    table = FromVectors(torch.from_numpy(principal_components(embeddings)), shape.width)
    network = TweetNetwork(shape, table.weight.data)
    network.embeddings = table

    inputs = recipe.model_dump(exclude={"detector", "teacher"}), data.fingerprint("tweets")
    checkpoint = work.path("student", inputs, [each.key() for each in sets.values()], suffix=".pt")
    examples = _examples(sets, recipe, vocabulary, lexicon, Rewording(vectors, sets["words"]))
    fit(network, examples, recipe.schedule, checkpoint)
    network.embeddings = table.as_table()

    encode, natural = small_encoding(vocabulary, shape.window, lexicon), data.intertass("train")
    tones = predict(network, encode(soft_labels(natural)).windows).tones
    marked = encode(data.marked("dev"))
    targets = calibrate_targets(predict(network, marked.windows).spans, marked.judged)
    return SmallModel(
        network, vocabulary, calibrate(tones, truth_of(natural)), (), lexicon, targets
    )


def _names_as_one(vectors: Vectors, lexicon: Lexicon) -> Vectors:
    """A name then carries no sentiment, however the corpus speaks of its bearer."""
    is_name = np.array([lexicon.get(word) is Capitalization.NAME for word in vectors.words])
    words = [word for word, dropped in zip(vectors.words, is_name, strict=True) if not dropped]
    name = vectors.values[is_name].sum(axis=0) / max(1, is_name.sum())
    return Vectors([NAME, *words], np.vstack([name, vectors.values[~is_name]], dtype=np.float32))


def _examples(
    sets: dict[str, LabelledTexts],
    recipe: StudentRecipe,
    vocabulary: Vocabulary,
    lexicon: Lexicon,
    reworded: Rewording,
) -> Examples:
    encode = small_encoding(vocabulary, recipe.architecture.window, lexicon)
    names, copies = names_in(sets["targets"]), []
    kinds = [kind for kind, times in recipe.repeats for _ in range(times) if sets[kind]]
    for copy, kind in enumerate(tqdm(kinds, "encoding", mininterval=5)):
        share, seed = (
            1 if kind in _ALWAYS_RENAMED else _RENAMED_SHARE,
            1000 * recipe.schedule.seed + copy,
        )
        labelled = reworded(sets[kind], seed) if kind in _REWORDED else sets[kind]
        examples = encode(renamed(labelled, names, share, seed)).marked()
        words, styles = np.divmod(examples.windows.ids, STYLES)
        ids = swapped(words, vocabulary, seed) * STYLES + styles
        copies.append(replace(examples, windows=replace(examples.windows, ids=ids)))
    return Examples.joined(copies)
