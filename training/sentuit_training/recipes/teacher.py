"""The teacher labels texts. Its answers are kept, so that no run labels a text twice."""

import hashlib
import json
import random
import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel
from tqdm import tqdm

from sentuit.model.bundle import MANIFEST, Bundle, Manifest, open_bundle
from sentuit.model.classifier import Classifier
from sentuit.model.encoding import Encoder, encoder_of
from sentuit.model.runtime import Runtime, open_runtime
from sentuit.model.tokens import TokenReader
from sentuit.model.vocabulary import Lexicon
from sentuit.model.windows import Floats
from sentuit.results import POLARITIES, UNKNOWN_VARIANT
from sentuit.settings import ModelSettings
from sentuit_training.bundling.large import LargeModel
from sentuit_training.data.clauses import Clauses
from sentuit_training.data.corpora import Data
from sentuit_training.data.examples import labels_of
from sentuit_training.data.labels import LabelledTexts, SoftMark, truth_of
from sentuit_training.learning.calibration import calibrate, calibrate_targets
from sentuit_training.learning.shapes import Calibration
from sentuit_training.recipes.accurate import SHIPPED_ADAPTER, VOTE, AccurateModel, Measured
from sentuit_training.recipes.encoder import ACCURATE, FineTuning, fine_tune, teacher_examples
from sentuit_training.workspace import Workspace, atomic_write, fingerprint

CHUNK = 5000
_CLEAR = 0.75


class TransferSet(BaseModel, frozen=True, extra="forbid"):
    """How many texts of each kind the teacher labels."""

    words: int = 20_000
    negation_pairs: int = 10_000
    contrasts: int = 5000
    tweets: int = 40_000


def transfer_texts(
    data: Data, labelled: LabelledTexts, taken: set[str], sizes: TransferSet
) -> dict[str, list[str]]:
    """The texts of each kind. No tweet in `taken` is among them."""
    corpus = [tweet.text for tweet in data.tweets]
    words = Counter(word for text in corpus for word in re.findall(r"\b[a-zá-ú]{3,}\b", text))
    clauses = Clauses(corpus)
    positive, negative = (
        clauses.main_clauses(labelled.rows(np.flatnonzero(column > _CLEAR)).texts)
        for column in (labelled.tones[:, POLARITIES.index(label)] for label in ("P", "N"))
    )
    alternating = list(chain.from_iterable(zip(positive, negative, strict=False)))
    pairs = islice(clauses.negation_pairs(alternating), sizes.negation_pairs)
    contrasts = map(clauses.contrast, reversed(positive), reversed(negative))
    return {
        "words": [word for word, _ in words.most_common(sizes.words)],
        "negation_pairs": list(chain.from_iterable(pairs)),
        "contrasts": list(islice(contrasts, sizes.contrasts)),
        "tweets": _most_useful_first(corpus, taken)[: sizes.tweets],
    }


def _most_useful_first(corpus: list[str], taken: set[str]) -> list[str]:
    """Short tweets without links tend to come first: they cost less, and more have a sentiment."""
    draw = random.Random(0).random
    texts = dict.fromkeys(text for text in corpus if text not in taken)
    return sorted(texts, key=lambda t: draw() * max(len(t), 90) ** 2 * (10 if "http" in t else 1))


class Teacher:
    """Builds and loads the encoder only when a text has no stored answer."""

    def __init__(
        self,
        key: object,
        write: Callable[[Path], dict[str, Any]],
        lexicon: Lexicon,
        work: Workspace,
    ) -> None:
        """`write` puts the uncalibrated encoder in a folder. `key` is all that it depends on."""
        self._write, self._read = write, TokenReader(lexicon=lexicon).read
        self._bundle, self._answers = work.path("teacher", key), work.path("labels", key)

    def label(self, texts: Sequence[str], title: str) -> LabelledTexts:
        self._answers.mkdir(exist_ok=True)
        parts = [_stored(path) for path in sorted(self._answers.glob("[0-9a-f]*.npz"))]
        known = {text for part in parts for text in part.texts}
        missing = [text for text in dict.fromkeys(texts) if text not in known]
        with tqdm(total=len(missing), desc=f"labelling {title}", disable=not missing) as bar:
            for start in range(0, len(missing), CHUNK):
                parts.append(_stored(self._answer(missing[start : start + CHUNK])))
                bar.update(len(parts[-1]))
        answers = LabelledTexts.joined([LabelledTexts([], np.empty(0, np.float32)), *parts])
        rows = {text: row for row, text in enumerate(answers.texts)}
        return answers.rows(rows[text] for text in texts)

    def _answer(self, texts: Sequence[str]) -> Path:
        """It runs as the worker would run it: in int8 on a CPU, and in float16 on a GPU."""
        encode, runtime = self._loaded
        windows, counts, names = encode(self._read(texts))
        tones, judged = runtime.run(windows, np.zeros(len(windows), np.int64))
        written = json.dumps(texts).encode()
        path = self._answers / f"{hashlib.sha256(written).hexdigest()[:16]}.npz"
        with atomic_write(path) as staged:
            np.savez_compressed(
                staged,
                texts=np.frombuffer(written, np.uint8),
                tones=tones[np.cumsum(counts) - counts],
                names=names,
                judged=judged,
            )
        return path

    @cached_property
    def _loaded(self) -> tuple[Encoder, Runtime]:
        if not self._bundle.exists():
            with atomic_write(self._bundle) as staged:
                staged.mkdir()
                fields = self._write(staged)
                manifest = Manifest(name="teacher", checksums=dict(fingerprint(staged)), **fields)
                (staged / MANIFEST).write_text(manifest.model_dump_json())
        manifest = Manifest.model_validate_json((self._bundle / MANIFEST).read_bytes())
        bundle = Bundle(self._bundle, manifest)
        return encoder_of(bundle), open_runtime(bundle, ModelSettings.load())


def teacher_of(recipe: FineTuning, data: Data, lexicon: Lexicon, work: Workspace) -> Teacher:
    if recipe == ACCURATE:
        return Teacher(fingerprint(SHIPPED_ADAPTER), AccurateModel(lexicon).write, lexicon, work)
    examples = teacher_examples(data, recipe)

    def write(folder: Path) -> dict[str, Any]:
        return LargeModel(fine_tune(recipe, examples, work)).write(folder)

    return Teacher([*recipe.key(), examples.key()], write, lexicon, work)


def measure_accurate(data: Data, lexicon: Lexicon, work: Workspace) -> Measured:
    """Calibrates the tone on the InterTASS training sets, and the targets on their dev set."""
    teacher = teacher_of(ACCURATE, data, lexicon, work)
    voter = Classifier(ModelSettings.load(model=open_bundle().folder))
    tweets, marked = data.intertass("train"), data.marked("dev")
    texts = [tweet.text for tweet in tweets]
    tones = teacher.label(texts, "InterTASS").tones
    tone_votes, _, _ = voter.run(voter.read(texts), [UNKNOWN_VARIANT] * len(texts))
    answers = teacher.label(marked.texts, "the targets' dev set").marks
    judged = np.array([mark.scores for marks in answers for mark in marks])
    _, names, votes = voter.run(voter.read(marked.texts), [UNKNOWN_VARIANT] * len(marked))
    return Measured(
        voter=voter.manifest.model_id,
        calibration=_with_vote(tones, tone_votes, partial(calibrate, truth=truth_of(tweets))),
        target_calibration=_with_vote(
            judged, votes, partial(calibrate_targets, wanted=labels_of(names, marked))
        ),
    )


def _with_vote(own: Floats, votes: Floats, fit: Callable[[Floats], Calibration]) -> Calibration:
    """The temperature divides only the encoder's logits, so it is found by repeating."""
    calibration = Calibration()
    for _ in range(8):
        calibration = fit(np.log(own) + VOTE * calibration.temperature * np.log(votes + 1e-12))
    return calibration


def _stored(path: Path) -> LabelledTexts:
    with np.load(path) as arrays:
        texts = json.loads(arrays["texts"].tobytes())
        marks: list[list[SoftMark]] = [[] for _ in texts]
        for (row, start, end), scores in zip(
            arrays["names"].tolist(), arrays["judged"].tolist(), strict=True
        ):
            marks[row].append(SoftMark(start, end, tuple(scores)))
        return LabelledTexts(texts, arrays["tones"], marks)
