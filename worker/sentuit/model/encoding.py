"""Texts as windows of ids: one window, or several for a long text."""

import re
from collections.abc import Callable
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from sentuit.model.bundle import PRETRAINED_TOKENIZER, Bundle
from sentuit.model.names import candidates
from sentuit.model.tokenizer import MENTION, Kind
from sentuit.model.tokens import Tokens
from sentuit.model.vocabulary import Capitalization
from sentuit.model.windows import Integers, Mask, Windows
from sentuit.text import ENTITY, unescape

if TYPE_CHECKING:
    from tokenizers import Tokenizer

STYLES = 8
"""With targets, an id is a vocabulary row times this, plus a style. Styles 0 to 2 are the letter
case, and 3 is a hashtag's word. Inside a candidate, 4 is added."""

_MENTIONS = re.compile(r"(?:(?<!\w)@\w+\s*)+")
_LINKS = re.compile(r"(?:https?://\S+\s*)+")
_MASKED = re.compile(rf"(?P<mention>{MENTION})|(?P<link>https?://\S+)|{ENTITY}")


class Encoded(NamedTuple):
    windows: Windows
    counts: Integers
    """How many windows each text has."""
    names: Integers
    """For each of the windows' spans: its text, and its start and end there."""


Encoder = Callable[[Tokens], Encoded]


def encoder_of(bundle: Bundle) -> Encoder:
    window, with_targets = bundle.manifest.window, bundle.manifest.has_targets
    if bundle.manifest.encoding == "vocabulary":
        return vocabulary_encoder(window, with_targets)
    from tokenizers import Tokenizer  # the `large` extra

    tokenizer = Tokenizer.from_file(str(bundle.folder / PRETRAINED_TOKENIZER))
    return pretrained_encoder(tokenizer, window, with_targets)


def vocabulary_encoder(window: int, with_targets: bool) -> Encoder:
    def encode(tokens: Tokens) -> Encoded:
        firsts = lasts = np.empty(0, np.int64)
        if with_targets:
            firsts, lasts = candidates(tokens)
            ids, kept = _styled(tokens, firsts, lasts)
        else:
            ids, kept = tokens.ids, tokens.said_once.copy()
        # A text without tokens keeps its closing break, whose id is that of an unknown word.
        kept[tokens.lasts] = tokens.count(kept) == 0
        lengths, counts = even_windows(tokens.count(kept), window)
        places = np.cumsum(kept) - 1  # an entry that is left out shares the place before it
        windows = Windows(ids[kept], lengths).marked(places[firsts], places[lasts])
        return Encoded(windows, counts, _offsets(tokens, firsts, lasts))

    return encode


def _styled(tokens: Tokens, firsts: Integers, lasts: Integers) -> tuple[Integers, Mask]:
    """Each entry's id with its style, and whether the model reads it."""
    edges = np.zeros(len(tokens.ids), np.int64)
    edges[firsts] = 1
    goes_on = edges == 0
    edges[lasts + 1] -= 1
    is_name = tokens.capitalizations == Capitalization.NAME
    cases = tokens.kinds * ((tokens.kinds <= Kind.IN_HASHTAG) & ~is_name)
    ids = tokens.ids * STYLES + cases + STYLES // 2 * np.cumsum(edges)

    # A name of several words reads as one, as does a run of links. A run of mentions reads as two.
    places = np.flatnonzero(tokens.kinds != Kind.SHOUTED)
    kinds, is_name = tokens.kinds[places], is_name[places]
    again = kinds == np.roll(kinds, 1)
    dropped = is_name & np.roll(is_name, 1) & goes_on[places]
    dropped |= again & ((kinds == Kind.LINK) | ((kinds == Kind.MENTION) & np.roll(again, 1)))
    kept = np.zeros(len(ids), np.bool_)
    kept[places] = ~dropped & (kinds != Kind.BREAK)
    return ids, kept


def even_windows(lengths: Integers, window: int) -> tuple[Integers, Integers]:
    """The lengths of the fewest even windows that hold these texts, and how many each text has."""
    sizes = np.ceil(lengths / np.ceil(lengths / window)).astype(np.int64)
    counts = np.ceil(lengths / sizes).astype(np.int64)
    windows = sizes.repeat(counts)
    windows[np.cumsum(counts) - 1] = lengths - sizes * (counts - 1)
    return windows, counts


def pretrained_encoder(tokenizer: "Tokenizer", window: int, with_targets: bool) -> Encoder:
    tokenizer.no_padding()
    tokenizer.enable_truncation(window)

    def encode(tokens: Tokens) -> Encoded:
        names = _offsets(tokens, *candidates(tokens))[: None if with_targets else 0]
        masked = [(_masked if with_targets else _masked_runs)(text) for text in tokens.texts]
        encodings = tokenizer.encode_batch([read or "." for read, _ in masked])
        parts = [[first, *first.overflowing] for first in encodings]
        windows = Windows.of([part.ids for text in parts for part in text])
        counts = np.fromiter(map(len, parts), np.int64)

        text_starts = windows.starts[np.cumsum(counts) - counts]
        spans = np.empty((len(names), 2), np.int64)
        for span, (row, start, end) in zip(spans, names.tolist(), strict=True):
            offsets = [offset for part in parts[row] for offset in part.offsets]
            places = masked[row][1]
            span[:] = text_starts[row] + _covering(offsets, places[start], places[end])
        return Encoded(windows.marked(*spans.T), counts, names)

    return encode


def _covering(offsets: list[tuple[int, int]], start: int, end: int) -> Integers:
    """The first and last token that overlap those characters. If none does, the token before."""
    begun = [place for place, (first, last) in enumerate(offsets) if first < min(end, last)] or [0]
    return np.array([next((p for p in begun if offsets[p][1] > start), begun[-1]), begun[-1]])


def _masked(text: str) -> tuple[str, list[int]]:
    """The text without who is mentioned and what is linked, and where each character went."""
    read, run, run_end = list(text), 0, 0
    for found in _MASKED.finditer(text):
        start, end = found.span()
        short = "http" if found["link"] else unescape(found[0])
        if found["mention"]:
            run = 1 if text[run_end:start].strip() else run + 1
            start, short = (start, "@") if run <= 2 else (run_end, "")
            run_end = end
        read[start:end] = [short, *[""] * (end - start - 1)]
    return "".join(read).rstrip(), [0, *accumulate(map(len, read))]


def _masked_runs(text: str) -> tuple[str, list[int]]:
    """The same for a model without targets, which reads a run of mentions or links as one."""
    return _LINKS.sub("http ", _MENTIONS.sub("@ ", unescape(text))).strip(), []


def _offsets(tokens: Tokens, firsts: Integers, lasts: Integers) -> Integers:
    return np.stack([tokens.rows[firsts], tokens.starts[firsts], tokens.ends[lasts]], axis=1)
