"""Tokens to ids. A word that the vocabulary lacks is spelled with the longest pieces it has."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

UNKNOWN, UNKNOWN_ID = "<unk>", 0
CONTINUES = "##"
LONGEST_WORD = 40


class Vocabulary:
    def __init__(self, entries: Sequence[str]) -> None:
        self.entries = entries
        self._ids = dict(zip(entries, range(len(entries)), strict=True))
        self._spell = lru_cache(maxsize=1 << 15)(self._longest_pieces)

    @classmethod
    def read(cls, path: Path) -> "Vocabulary":
        return cls(path.read_text(encoding="utf-8").split())

    def write(self, path: Path) -> None:
        path.write_text("\n".join(self.entries) + "\n", encoding="utf-8", newline="\n")

    def encode(self, tokens: Sequence[str]) -> list[int]:
        """At least one id, so that there is always something to average."""
        ids: list[int] = []
        known = self._ids.get
        for token in tokens:
            known_id = known(token)
            if known_id is None:
                ids += self._spell(token[:LONGEST_WORD])
            else:
                ids.append(known_id)
        return ids or [UNKNOWN_ID]

    def _longest_pieces(self, word: str) -> tuple[int, ...]:
        ids: list[int] = []
        while word:
            prefix = CONTINUES if ids else ""
            for end in range(len(word), 0, -1):
                if (known_id := self._ids.get(prefix + word[:end])) is not None:
                    ids.append(known_id)
                    word = word[end:]
                    break
            else:
                return (UNKNOWN_ID,)
        return tuple(ids)
