"""A bundle's tables of words: each one's id, and how often the corpus gives it a capital."""

from collections.abc import Sequence
from enum import IntEnum
from functools import cached_property
from pathlib import Path

from sentuit.model.tokenizer import Kind

UNKNOWN, UNKNOWN_ID = "<unk>", 0
NAME = "<name>"
CONTINUES = "##"
LONGEST_WORD = 40
_SHORTEST_UNKNOWN_NAME = 4


class Vocabulary:
    def __init__(self, entries: Sequence[str]) -> None:
        self.entries = entries
        self._ids = dict(zip(entries, range(len(entries)), strict=True))

    @classmethod
    def read(cls, path: Path) -> "Vocabulary":
        return cls(path.read_text(encoding="utf-8").split())

    def write(self, path: Path) -> None:
        path.write_text("\n".join(self.entries) + "\n", encoding="utf-8", newline="\n")

    def spell(self, token: str) -> list[int]:
        """The token's id or, if the vocabulary lacks it, those of its longest pieces."""
        if (known_id := self._ids.get(token)) is not None:
            return [known_id]
        ids: list[int] = []
        rest = token[:LONGEST_WORD]
        while rest:
            prefix = CONTINUES if ids else ""
            longest = self._longest_piece if ids else len(rest)
            for end in range(min(len(rest), longest), 0, -1):
                if (known_id := self._ids.get(prefix + rest[:end])) is not None:
                    ids.append(known_id)
                    rest = rest[end:]
                    break
            else:
                return [UNKNOWN_ID]
        return ids

    @cached_property
    def _longest_piece(self) -> int:
        pieces = [entry for entry in self.entries if entry.startswith(CONTINUES)]
        return max(map(len, pieces), default=0) - len(CONTINUES)


class Capitalization(IntEnum):
    """How often the corpus gives a word a capital in mid-sentence, and what follows from that."""

    NEVER = 0  # no name, however it is written
    SELDOM = 1  # a candidate if it has a capital in mid-sentence
    OFTEN = 2  # a candidate if it has a capital anywhere
    MOSTLY = 3  # always a candidate
    NAME = 4  # always a candidate, and the small model reads it as any other name


class Lexicon(dict[str, Capitalization]):
    """The corpus's words. Its file has a line of them for each Capitalization."""

    @classmethod
    def read(cls, path: Path) -> "Lexicon":
        lexicon = cls()
        for usual, line in zip(Capitalization, path.read_text("utf-8").splitlines(), strict=True):
            lexicon.update(dict.fromkeys(line.split(), usual))
        return lexicon

    def write(self, path: Path) -> None:
        lines = (" ".join(w for w in self if self[w] is usual) + "\n" for usual in Capitalization)
        path.write_text("".join(lines), encoding="utf-8", newline="\n")

    def of(self, token: str, kind: int) -> Capitalization:
        if kind > Kind.IN_HASHTAG:
            return Capitalization.NEVER
        if (usual := self.get(token)) is not None:
            return usual
        if kind == Kind.TITLE:
            return Capitalization.NAME
        # An unknown word may be a new brand in lower case, or only misspelled.
        if len(token) >= _SHORTEST_UNKNOWN_NAME and token.isalpha():
            return Capitalization.MOSTLY
        return Capitalization.OFTEN
