"""Trains the paper's Table 2 on InterTASS, and TASS's cross-variant task."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from pydantic import BaseModel
from scipy.special import softmax
from torch import Tensor, nn
from tqdm import tqdm

from sentuit.files.labelled import Labelled
from sentuit.model.scoring import Evaluation, confusion, macro_f1, score
from sentuit.model.tokenizer import tokenize
from sentuit.model.vocabulary import UNKNOWN, Vocabulary
from sentuit_training.data.corpora import Data
from sentuit_training.data.embeddings import Vectors
from sentuit_training.data.examples import small_encoding
from sentuit_training.data.labels import soft_labels, truth_of
from sentuit_training.data.splits import chosen, folds_of
from sentuit_training.learning.fitting import Schedule, fit, predict
from sentuit_training.learning.network import TweetNetwork
from sentuit_training.recipes.paper import network as paper
from sentuit_training.recipes.paper.baselines import AttentiveLstm, DeepAveraging
from sentuit_training.workspace import Workspace, atomic_write

COUNTRIES = ("ES", "PE", "CR", "UY", "MX")
BEST = "1-TE-NoPos"
_ON_SPAIN_ONLY = ("DAN", "Att-LSTM", "1-TE-Pos", "2-TE-Pos")


class Task(NamedTuple):
    system: str
    country: str
    across: bool = False
    """Trained on the other four countries."""


class Run(BaseModel):
    """Dev scores at the epoch that a slice of the training set picks, and at the best one."""

    picked_on_slice: Evaluation
    picked_on_dev: Evaluation


TASKS = (
    *(Task(system, "ES") for system in _ON_SPAIN_ONLY),
    *(Task(system, country) for country in COUNTRIES for system in (BEST, "2-TE-NoPos")),
    *(Task(BEST, country, across=True) for country in COUNTRIES),
)


def reproduce(
    data: Data, work: Workspace, vectors: Vectors, epochs: int, seeds: int
) -> dict[Task, list[Run]]:
    train, dev = data.intertass("train"), data.intertass("dev")
    vocabulary, embeddings = _needed_vectors(vectors, [*train, *dev])
    runs: dict[Task, list[Run]] = {task: [] for task in TASKS}
    for seed, task in tqdm([(seed, task) for seed in range(seeds) for task in TASKS], "runs"):
        taught = [tweet for tweet in train if (tweet.variant == task.country) != task.across]
        tested = [tweet for tweet in dev if tweet.variant == task.country]
        # As in the paper, Spain's classes set the weights everywhere. Four countries' tweets get a
        # third of the epochs, for about as many steps.
        spain = [tweet for tweet in train if tweet.variant == "ES"]
        plan = paper.schedule(spain, max(1, epochs // 3) if task.across else epochs, seed)
        path = work.path("run", task, plan, taught, tested, float(embeddings.sum()), suffix=".json")
        if not path.exists():
            torch.manual_seed(seed)
            run = _run(_network(task.system, embeddings), plan, vocabulary, taught, tested)
            with atomic_write(path) as partial:
                partial.write_text(run.model_dump_json())
        runs[task].append(Run.model_validate_json(path.read_text()))
    return runs


def _needed_vectors(vectors: Vectors, tweets: Sequence[Labelled]) -> tuple[Vocabulary, Tensor]:
    """The vectors are frozen, so leaving out those of absent words changes nothing."""
    used = {token for tweet in tweets for token in tokenize(tweet.text)}
    rows = [row for row, word in enumerate(vectors.words) if word in used]
    values = torch.from_numpy(vectors.values[rows])
    vocabulary = Vocabulary([UNKNOWN, *(vectors.words[row] for row in rows)])
    return vocabulary, torch.cat([values.mean(dim=0, keepdim=True), values])


def _network(system: str, embeddings: Tensor) -> nn.Module:
    if system == "DAN":
        return DeepAveraging(embeddings)
    if system == "Att-LSTM":
        return AttentiveLstm(embeddings)
    shape = paper.architecture(
        embeddings.shape[1], int(system[0]), positions=system.endswith("-Pos")
    )
    return TweetNetwork(shape, embeddings)


def _run(
    network: nn.Module,
    plan: Schedule,
    vocabulary: Vocabulary,
    taught: list[Labelled],
    tested: list[Labelled],
) -> Run:
    in_slice = folds_of(taught, 8, plan.seed) == 0
    parts = chosen(taught, ~in_slice), chosen(taught, in_slice), tested
    examples = list(map(small_encoding(vocabulary, paper.WINDOW), map(soft_labels, parts)))
    history = []

    def measure(epoch: int) -> None:
        if epoch + 1 >= plan.warmup_epochs:
            logits = [predict(network, each.windows).tones for each in examples[1:]]
            on_slice, on_dev = (
                macro_f1(confusion(truth_of(part), answers.argmax(axis=1)))
                for part, answers in zip(parts[1:], logits, strict=True)
            )
            history.append((on_slice, on_dev, softmax(logits[1], axis=1)))

    fit(network, examples[0], plan, after_epoch=measure, title=None)
    return Run(
        picked_on_slice=score(truth_of(tested), max(history, key=lambda epoch: epoch[0])[2]),
        picked_on_dev=score(truth_of(tested), max(history, key=lambda epoch: epoch[1])[2]),
    )
