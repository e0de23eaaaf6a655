"""The training data's folder. docs/training.md describes its layout."""

import gzip
import lzma
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sentuit.errors import SentuitError
from sentuit.files.labelled import read_labelled
from sentuit.polarity import Labelled

Split = Literal["train", "dev"]


class Tweet(NamedTuple):
    source: str
    line: int
    country: str
    text: str


@dataclass(frozen=True)
class Data:
    folder: Path

    def model_labelled(self, split: Split) -> list[Labelled]:
        # Its countries say where a tweet was collected, and the shipped model must not use them.
        tweets = read_labelled(self._files(f"model-labelled/{split}.tsv"))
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

    def given_logits(self) -> dict[str, NDArray[np.float32]]:
        """An earlier teacher's logits by text, if the folder has them."""
        path = self.folder / "model-labelled/teacher-logits.tsv.xz"
        if not path.exists():
            return {}
        texts = {(tweet.source, str(tweet.line)): tweet.text for tweet in self.tweets}
        return {
            texts[file.partition(".")[0], line]: np.array(logits, np.float32)
            for file, line, *logits in _rows(path, 6)
            if line.isdigit()
        }

    def country_words(self) -> dict[str, dict[str, int]]:
        """For each country, the number of tweets that hold each word."""
        return {
            path.name.partition(".")[0]: {
                word: int(tweets) for word, _, tweets, _ in _rows(path, 4) if tweets.isdigit()
            }
            for path in self._files("country-words/*.tsv.gz")
        }

    def fingerprint(self, part: str) -> list[tuple[str, int]]:
        """Changes when a part's files do, so that results made from the old ones are not reused."""
        return [(path.name, path.stat().st_size) for path in self._files(f"{part}/*")]

    def _files(self, pattern: str) -> list[Path]:
        if files := sorted(self.folder.glob(pattern)):
            return files
        raise SentuitError(
            f"{self.folder} has no {pattern}: docs/training.md describes the --data folder"
        )


def _rows(path: Path, width: int) -> Iterator[list[str]]:
    unpack = lzma.open if path.suffix == ".xz" else gzip.open
    try:
        with unpack(path, "rt", encoding="utf-8-sig", newline="\n") as file:
            for number, line in enumerate(file, 1):
                cells = line.rstrip("\r\n").split("\t", width - 1)
                if len(cells) != width:
                    raise SentuitError(
                        f"{path}, line {number}: expected {width} tab-separated cells"
                    )
                yield cells
    except (OSError, EOFError, lzma.LZMAError, UnicodeError) as error:
        raise SentuitError(f"cannot read {path}: {error}") from error
