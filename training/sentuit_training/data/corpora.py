"""The training data's folder. docs/training.md describes its layout."""

import gzip
import hashlib
import lzma
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax

from sentuit.errors import SentuitError
from sentuit.files.labelled import read_labelled
from sentuit.model.scoring import indices_of
from sentuit.polarity import POLARITIES, Labelled
from sentuit_training.workspace import fingerprint

Split = Literal["train", "dev"]


class Tweet(NamedTuple):
    source: str
    line: int
    country: str
    text: str


@dataclass(frozen=True)
class LabelledTexts:
    texts: Sequence[str]
    targets: NDArray[np.float32]
    """(texts, classes): a distribution over the classes for each text."""

    @classmethod
    def joined(cls, parts: Sequence["LabelledTexts"]) -> "LabelledTexts":
        texts = [text for part in parts for text in part.texts]
        return cls(texts, np.vstack([part.targets for part in parts]))

    def key(self) -> str:
        """A checksum of the texts and their targets."""
        return hashlib.sha256("\n".join(self.texts).encode() + self.targets.tobytes()).hexdigest()

    def rows(self, rows: Iterable[int]) -> "LabelledTexts":
        rows = list(rows)
        return LabelledTexts([self.texts[row] for row in rows], self.targets[rows])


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


def experiences() -> LabelledTexts:
    """Model-written praise, complaints and plain facts, without emotive words. They ship here."""
    return Data(Path(__file__).parent).labelled_texts("experiences")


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
