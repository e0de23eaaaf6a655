"""Tracked terms: how they are spelled in keys, and how they and tweets are split into words."""

import re
from collections.abc import Iterable
from typing import Any
from urllib.parse import unquote

from sentuit.counts.keys import encoded
from sentuit.errors import SentuitError
from sentuit.text import LINK, unescape, without_accents

MAX_TERMS, MAX_TERM_LENGTH = 10_000, 200

_WORD_OR_SIGN = re.compile(r"(?<!\w)[#@]\w+|\w+|[\U0001F1E6-\U0001F1FF]{2}|\S")
_LINK_OR_TRADEMARK = re.compile(f"{LINK}|[™℠]")
_ENDS_HERE = ""


def term_key(term: str) -> str:
    """The part of a Redis key that stands for a plain term, or for a subject's name."""
    if len(term) > MAX_TERM_LENGTH or not words_in(folded(term)):
        raise SentuitError(
            f"cannot track {term[:40]!r}: a term is a word, phrase, hashtag, mention or emoji of "
            f"at most {MAX_TERM_LENGTH} characters"
        )
    return encoded(folded(term))


class Matcher:
    """A tree of the terms' words, so that the cost follows the text and not the number of terms."""

    def __init__(self, keys: Iterable[str]) -> None:
        self._tree: dict[str, Any] = {}
        for key in keys:
            node = self._tree
            for word in words_in(unquote(key)):
                node = node.setdefault(word, {})
            node.setdefault(_ENDS_HERE, []).append(key)

    def terms_in(self, text: str) -> set[str]:
        found: set[str] = set()
        if not self._tree:
            return found
        open_nodes: list[dict[str, Any]] = []
        for word in words_in(unescape(text) if "&" in text else text):
            if open_nodes or word in self._tree or word[0] == "#":
                # A word also matches its hashtag.
                forms = (word, word[1:]) if word[0] == "#" and len(word) > 1 else (word,)
                nodes = (self._tree, *open_nodes)
                open_nodes = [node[form] for node in nodes for form in forms if form in node]
                for node in open_nodes:
                    found.update(node.get(_ENDS_HERE, ()))
        return found


def folded(text: str) -> str:
    """The text in lower case, without accents, HTML entities or extra spaces."""
    return " ".join(without_accents(unescape(text)).lower().split())


def words_in(text: str) -> list[str]:
    """The text's words, hashtags, mentions, emoji and signs, folded. Links are left out."""
    return _WORD_OR_SIGN.findall(without_accents(_LINK_OR_TRADEMARK.sub(" ", text)).lower())
