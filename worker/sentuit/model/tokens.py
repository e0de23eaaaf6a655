"""A batch of texts as arrays, with all that each step needs to know of each token.

The text between two spaces is a chunk. A chunk is split and looked up in every table only once,
and is then cached as packed integers. A batch is those integers joined, so that the language check,
the variant detector, the rule for names and the model all work on whole arrays.
"""

import struct
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, pairwise, starmap

import numpy as np

from sentuit.model.tokenizer import PUNCTUATED, SAID_ONCE, Kind, split
from sentuit.model.vocabulary import NAME, UNKNOWN_ID, Capitalization, Lexicon, Vocabulary
from sentuit.model.windows import Integers, Mask

_LONGEST_CACHED_CHUNK, _MOST_CACHED_CHUNKS = 40, 160_000
_CHARACTERS_AT_ONCE = 300_000
_COLUMNS = 8
_pack = struct.Struct(f"{_COLUMNS}i").pack
_SEPARATOR = " \n "
_NO_WORD = -1
_NEVER, _NAME = Capitalization.NEVER, Capitalization.NAME


@dataclass(frozen=True)
class Tokens:
    """Each array has an entry for each token, or for each piece of a word outside the vocabulary.

    Every text ends with a line break, so none is empty and no run of tokens spans two.
    """

    texts: Sequence[str]
    sizes: Integers
    """How many entries each text has."""
    ids: Integers
    words: Integers
    """The variant detector's row, for a token's first piece."""
    doubts: Integers
    """The language check's evidence against Spanish."""
    kinds: Integers
    capitalizations: Integers
    starts: Integers
    ends: Integers

    def of(self, chosen: Sequence[bool]) -> "Tokens":
        """Only the chosen texts."""
        if all(chosen):
            return self
        mask = np.array(chosen)
        kept = mask.repeat(self.sizes)
        columns = self.ids, self.words, self.doubts, self.kinds, self.capitalizations
        return Tokens(
            list(compress(self.texts, chosen)),
            self.sizes[mask],
            *(column[kept] for column in (*columns, self.starts, self.ends)),
        )

    @cached_property
    def rows(self) -> Integers:
        """The text that each entry belongs to."""
        return np.arange(len(self.sizes)).repeat(self.sizes)

    @cached_property
    def lasts(self) -> Integers:
        """Each text's closing line break."""
        return np.cumsum(self.sizes) - 1

    @cached_property
    def said_once(self) -> Mask:
        """The entries of the tokens that `tokenize` gives: each marker only the first time."""
        kept: Mask = self.kinds != Kind.BREAK
        for kind in SAID_ONCE.values():
            places = np.flatnonzero(self.kinds == kind)
            rows = self.rows[places]
            firsts = places[np.searchsorted(rows, rows)]
            kept[places] = self.starts[places] == self.starts[firsts]
        return kept

    @cached_property
    def whole(self) -> tuple[Integers, Integers]:
        """Where those tokens' first pieces and the closing breaks are, and how many a text has."""
        kept = self.said_once & (self.words != _NO_WORD)
        kept[self.lasts] = True
        return np.flatnonzero(kept), self.count(kept)

    def count(self, entries: Mask) -> Integers:
        """How many of these entries each text has."""
        return np.add.reduceat(entries, self.lasts + 1 - self.sizes, dtype=np.int64)


def in_portions(texts: Sequence[str]) -> Iterator[slice]:
    """Slices of the texts that are small enough to read at once, as arrays take much memory."""
    portions = np.cumsum(np.fromiter(map(len, texts), np.int64)) // _CHARACTERS_AT_ONCE
    starts = np.flatnonzero(np.diff(portions, prepend=-1)).tolist()
    return starmap(slice, pairwise([*starts, len(texts)]))


class TokenReader(dict[str, bytes]):
    """The cache of chunks. When full it drops its newer half, as common chunks come early.

    That costs far less than keeping an order of use.
    """

    def __init__(
        self,
        vocabulary: Vocabulary | None = None,
        lexicon: Lexicon | None = None,
        words: Mapping[str, int] | None = None,
        doubt: Callable[[str], int] | None = None,
    ) -> None:
        """With a `lexicon`, all names get one id, so that a name can carry no sentiment."""
        self._spell = vocabulary.spell if vocabulary else lambda _token: [UNKNOWN_ID]
        self._name = self._spell(NAME)
        self._lexicon, self._words = lexicon, words or {}
        self._doubt = doubt or (lambda _token: 0)

    def read(self, texts: Sequence[str]) -> Tokens:
        chunks = _SEPARATOR.join([*texts, ""]).split(" ")
        packed = b"".join(map(self.__getitem__, chunks))
        entries = np.frombuffer(packed, np.int32).reshape(-1, _COLUMNS)
        kept = np.flatnonzero(entries[:, 3] != Kind.SPACE)
        *columns, starts, ends, _ = entries.take(kept, axis=0).T.astype(np.int64, order="C")
        next_starts = np.cumsum(entries[:, -1], dtype=np.int64)[kept]

        lengths = np.fromiter(map(len, texts), np.int64) + len(_SEPARATOR)
        text_ends = np.cumsum(lengths)
        sizes = np.diff(np.searchsorted(starts + next_starts, text_ends), prepend=0)
        shifts = next_starts - (text_ends - lengths).repeat(sizes)
        columns += [starts + shifts, ends + shifts]
        return Tokens(texts, sizes, *columns)

    def __missing__(self, chunk: str) -> bytes:
        if not chunk.isalpha() and (parts := PUNCTUATED.fullmatch(chunk)):
            packed = self[parts[1]] + self[" " + parts[2]]
        else:
            packed = self._packed(chunk)
        if len(chunk) <= _LONGEST_CACHED_CHUNK:
            if len(self) >= _MOST_CACHED_CHUNKS:
                for _ in range(len(self) // 2):
                    self.popitem()
            self[chunk] = packed
        return packed

    def _packed(self, chunk: str) -> bytes:
        """Offsets are relative to the next chunk's start. The first entry has the step to there.

        A leading space marks punctuation that was split from its word, so no space lies between.
        """
        packed, next_start = [], len(chunk) + 1
        step = next_start - 2 if chunk[:1] == " " else next_start
        for token, kind, start, end in split(chunk) or [("", Kind.SPACE, 0, 0)]:
            usual = self._lexicon.of(token, kind) if self._lexicon else _NEVER
            word, doubt = self._words.get(token, 0), self._doubt(token)
            start, end = start - next_start, end - next_start
            for piece in self._name if usual is _NAME else self._spell(token) or [UNKNOWN_ID]:
                packed.append(_pack(piece, word, doubt, kind, usual, start, end, step))
                word, doubt, step = _NO_WORD, 0, 0
        return b"".join(packed)
