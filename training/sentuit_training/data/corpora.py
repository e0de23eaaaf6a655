"""The training data's folder. docs/training.md describes its layout."""

import gzip
import lzma
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy.special import softmax

from sentuit.errors import SentuitError
from sentuit.files.labelled import Labelled, read_labelled
from sentuit.model.scoring import indices_of
from sentuit.results import POLARITIES
from sentuit_training.data.labels import LabelledTexts, unmarked
from sentuit_training.workspace import fingerprint

Split = Literal["train", "dev"]


class Tweet(NamedTuple):
    source: str
    line: int
    country: str
    text: str


@dataclass(frozen=True)
class Data:
    folder: Path

    def model_labelled(self, name: str) -> list[Labelled]:
        # Its countries say where a tweet was collected, and the shipped model must not use them.
        tweets = read_labelled(self._files(f"model-labelled/{name}.tsv"))
        return [tweet._replace(variant=None) for tweet in tweets]

    def intertass(self, split: Split) -> list[Labelled]:
        return read_labelled(self._files(f"intertass2019/*_{split}.xml"))

    @cached_property
    def tweets(self) -> list[Tweet]:
        return [
            Tweet(path.name.partition(".")[0], number, country, text)
            for path in self._files("tweets/*.tsv.xz")
            for number, (country, text) in enumerate(_rows(path, 2), 1)
        ]

    def labelled_texts(self, name: str, sources: Sequence[str] = ()) -> LabelledTexts:
        """A table of `model-labelled/`, or its rows from some `sources`.

        A tweet's `second` label gets a third of its target.
        """
        header, *rows = _rows(self._files(f"model-labelled/{name}.tsv")[0])
        tweets = [dict(zip(header, row, strict=True)) for row in rows]
        tweets = [tweet for tweet in tweets if not sources or tweet.get("source") in sources]
        try:
            first = indices_of([tweet["label"] for tweet in tweets])
            second = indices_of([tweet.get("second") or tweet["label"] for tweet in tweets])
            texts = [tweet["text"] for tweet in tweets]
        except (KeyError, ValueError) as error:
            raise SentuitError(f"{name}.tsv needs a text, and a label such as N: {error}") from None
        one_hot = np.eye(len(POLARITIES), dtype=np.float32)
        return LabelledTexts(texts, (2 * one_hot[first] + one_hot[second]) / 3)

    def teacher_labelled(self) -> LabelledTexts:
        """The tweets that the large teacher has labelled already, with its probabilities."""
        _, *rows = _rows(self._files("model-labelled/large-teacher.tsv.xz")[0], 6)
        logits = np.array([row[:4] for row in rows], np.float32)
        return LabelledTexts([row[5] for row in rows], softmax(logits, axis=1))

    def marked(self, name: str) -> LabelledTexts:
        """A table of `targets/`, whose names have labels or the teacher's logits."""
        return _marked(self._files(f"targets/{name}.tsv*")[0])

    def target_tests(self) -> dict[str, list[Labelled]]:
        """The sets that a card reports the targets on. The human-labelled ones are optional."""
        people = sorted(self.folder.glob("targets/human-labelled/*.tsv"))
        tests = {"Model-labelled targets' dev set": self._files("targets/dev.tsv")[0]}
        tests |= {f"Human-labelled: {path.stem}": path for path in people}
        return {
            name: [tweet._replace(label=None) for tweet in read_labelled([path])]
            for name, path in tests.items()
        }

    def languages(self) -> list[tuple[str, str]]:
        """Tweets in Spanish and other languages: each one's language code and text."""
        files = self._files("languages/*.tsv.xz")
        return [(code, text) for path in files for code, text in _rows(path, 2)]

    def country_words(self) -> dict[str, dict[str, int]]:
        """For each country, the number of tweets that hold each word."""
        return {
            path.name.partition(".")[0]: {
                word: int(tweets) for word, _, tweets, _ in _rows(path, 4) if tweets.isdigit()
            }
            for path in self._files("country-words/*.tsv.gz")
        }

    def fingerprint(self, part: str) -> list[tuple[str, str]]:
        """Changes when a part's files do, so that results made from the old ones are not reused."""
        return fingerprint(*self._files(f"{part}/*"))

    def _files(self, pattern: str) -> list[Path]:
        if files := sorted(self.folder.glob(pattern)):
            return files
        raise SentuitError(
            f"{self.folder} has no {pattern}: docs/training.md describes the --data folder"
        )


def shipped_sentences(name: str) -> LabelledTexts:
    """Model-written sentences that come with sentuit, with A, B and C in place of names.

    `experiences` has praise, complaints and facts without emotive words. `comparisons` sets one
    name against another.
    """
    return _marked(Path(__file__).with_name("model-written") / f"{name}.tsv")


def _marked(path: Path) -> LabelledTexts:
    _, *rows = _rows(path, 3)
    try:
        return unmarked([row[2] for row in rows], [row[0] for row in rows])
    except ValueError as error:
        raise SentuitError(f"{path} has a label that is not one: {error}") from None


def _rows(path: Path, width: int = 0) -> Iterator[list[str]]:
    """Without a `width`, every row must be as wide as the first."""
    unpack: Any = {".xz": lzma.open, ".gz": gzip.open}.get(path.suffix, open)
    try:
        with unpack(path, "rt", encoding="utf-8-sig", newline="\n") as file:
            for number, line in enumerate(file, 1):
                cells = line.rstrip("\r\n").split("\t", width - 1)
                width = width or len(cells)
                if len(cells) != width:
                    raise SentuitError(
                        f"{path}, line {number}: expected {width} tab-separated cells"
                    )
                yield cells
    except (OSError, EOFError, lzma.LZMAError, UnicodeError) as error:
        raise SentuitError(f"cannot read {path}: {error}") from error
