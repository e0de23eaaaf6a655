"""Links, HTML entities and accents: what the tokenizer, the readers and terms share.

The spelling of the tokenizer's tokens depends on all of this, and must never change.
"""

import html
import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

LINK = r"(?i:https?://|\bwww\.|\bpic\.twitter\.com/)[!-~]*"
"""The pattern of a link. It ends at the first space or character outside ASCII."""
ENTITY = r"&(?:amp;)?(?:[a-zA-Z]{2,8}|#\d{1,7}|#[xX][0-9a-fA-F]{1,6});"

_LONGEST_NORMALIZED = 1000
# One line each: accents, emoji modifiers, invisible characters. The tilde of ñ stays, and a gender
# sign goes with the joiner before it. A pattern that starts with one class is three times as fast.
_SILENT = re.compile(
    r"[\u0300-\u036f"
    r"\ufe00-\ufe0f\u20e3\U0001F3FB-\U0001F3FF\U000E0000-\U000E007F"
    r"\x00-\x08\x7f-\x9f\xad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff\ufffd\ud800-\udfff]"
    r"(?<![nN]\u0303)(?:(?<=\u200d)[♀♂])?"
)
_ONE_FOR_ONE = re.compile("[!-%'-~¡¿À-ÿ]*")  # these stay one character each
_STRETCH = re.compile(r"(?s).{1,900}\u0303?")
_ENTITY = re.compile(ENTITY)
# What reads as one character: an entity, or any other with the accents that follow it.
_CHARACTER = re.compile(rf"(?s){ENTITY}|\u200d[♀♂]|.[\u0300-\u036f]{{0,8}}")


def unescape(text: str) -> str:
    """Decode HTML entities, those escaped twice too, but not the `&copy` of `?a=1&copy=2`."""
    return _ENTITY.sub(lambda entity: html.unescape(html.unescape(entity[0])), text)


def without_accents(text: str) -> str:
    """`Ñandú` gives `Ñandu`; decorative alphabets become plain letters."""
    if text.isascii() and text.isprintable():
        return text
    if len(text) > _LONGEST_NORMALIZED:  # sorting a pile of accents takes quadratic time
        return "".join(map(without_accents, _STRETCH.findall(text)))
    return unicodedata.normalize("NFC", _SILENT.sub("", unicodedata.normalize("NFKD", text)))


def plain(name: str) -> str:
    """A name without its case, accents or surrounding space."""
    return unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().strip().lower()


def origins(written: str, length: int) -> tuple[Sequence[int], Sequence[int]]:
    """Where each of the `length` characters of `without_accents(unescape(written))` came from.

    The first sequence has their starts in `written`, and the second their ends.
    """
    if _ONE_FOR_ONE.fullmatch(written):
        return range(length), range(1, length + 1)
    starts: list[int] = []
    ends: list[int] = []
    for character in _CHARACTER.finditer(written):
        size = _plain_length(character[0])
        starts += [character.start()] * size
        ends += [character.end()] * size
    return starts, ends


@lru_cache(maxsize=4096)
def _plain_length(character: str) -> int:
    return len(without_accents(unescape(character)))
