"""A tweet as windows of ids: one window, or several of even length for a long text."""

import math
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from sentuit.model.bundle import PRETRAINED_TOKENIZER, VOCABULARY, Bundle
from sentuit.model.vocabulary import Vocabulary
from sentuit.text import unescape

Windows = list[list[int]]
Tokens = Sequence[Sequence[str]]
Encoder = Callable[[Sequence[str], Tokens], list[Windows]]
"""Takes texts and their tweet tokens, and uses whichever its model was trained on."""

_MENTIONS = re.compile(r"(?:(?<!\w)@\w+\s*)+")
_LINKS = re.compile(r"(?:https?://\S+\s*)+")


def encoder_of(bundle: Bundle) -> Encoder:
    window = bundle.manifest.window
    if bundle.manifest.encoding == "pretrained":
        return _pretrained_encoder(bundle.folder / PRETRAINED_TOKENIZER, window)
    vocabulary = Vocabulary.read(bundle.folder / VOCABULARY)
    return lambda _texts, tokens: [even_windows(vocabulary.encode(row), window) for row in tokens]


def even_windows(ids: list[int], window: int) -> Windows:
    if len(ids) <= window:
        return [ids]
    size = math.ceil(len(ids) / math.ceil(len(ids) / window))
    return [ids[start : start + size] for start in range(0, len(ids), size)]


def masked(text: str) -> str:
    """What a pretrained encoder reads: who is mentioned and what is linked carry no sentiment."""
    return _LINKS.sub("http ", _MENTIONS.sub("@ ", unescape(text))).strip()


def _pretrained_encoder(path: Path, window: int) -> Encoder:
    from tokenizers import Tokenizer  # the `large` extra

    pretrained = Tokenizer.from_file(str(path))
    pretrained.no_padding()
    pretrained.enable_truncation(window)

    def encode(texts: Sequence[str], _tokens: Tokens) -> list[Windows]:
        encoded = pretrained.encode_batch_fast([masked(text) or "." for text in texts])
        return [[part.ids for part in (first, *first.overflowing)] for first in encoded]

    return encode
