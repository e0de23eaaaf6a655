"""Finds many phrases in a text at once, in a time that does not grow with their number."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import compress, count
from typing import Any

from ahocorasick_rs import AhoCorasick, BytesAhoCorasick

from sentuit.counting.scope import WORD_OR_SIGN, Fact, searchable, words_in
from sentuit.errors import SentuitError

_SHORTEST_STEM = 2
_STEM = re.compile(rf"[#@]?\w{{{_SHORTEST_STEM},}}")
_CACHED_WORDS, _LONGEST_CACHED = 50_000, 40
_LONGEST_NORMALIZED = 1000  # a longer text may be a pile of accents, which is slow to normalize
_END = ""  # no pattern is empty
_CONTROLS = bytes([*range(9), 127])
_SIGNS_TO_SPACES = re.sub(rb"\W", b" ", bytes(range(256)))


def with_wildcards(chunk: str) -> list[str]:
    """Split a piece of a query into patterns such as `fibra`, `optic*` and `#*miente`."""
    text, leading = re.subn(r"^([#@]?)\*+", r"\1", chunk)
    words, trailing = words_in(text.rstrip("*")), text.endswith("*")
    ends = words[:leading] + (words[-1:] if trailing else [])
    if (leading or trailing) and not (ends and all(map(_STEM.fullmatch, ends))):
        raise SentuitError(f"* must be next to at least {_SHORTEST_STEM} letters or digits")
    if leading:
        words[0] = "*".join(_sign_and_body(words[0]))
    if trailing:
        words[-1] += "*"
    return words


class Phrases:
    """A trie with a word's pattern on each edge. A node has its phrase, if any, under `_END`.

    Splitting a text into words is slow, so two screens come first. The cheaper one rules out a text
    that lacks the letters of every phrase. The other rules out one that has them only inside words.
    """

    def __init__(self, phrases: Sequence[Fact]) -> None:
        self._root: dict[str, Any] = {}
        for phrase in phrases:
            node = self._root
            for pattern in phrase[1:]:
                node = node.setdefault(pattern, {})
            node[_END] = phrase
        self._patterns_of = _PatternsOfWord({each for phrase in phrases for each in phrase[1:]})
        self._has_letters = _screen(phrases, lambda part: _ascii_letters(part).strip())
        self._has_word = _screen(phrases, _ascii_words)

    def within(self, text: str) -> dict[Fact, list[int]]:
        """The phrases that a text has, each with the places in `words_in(text)` that it takes."""
        found: dict[Fact, list[int]] = {}
        if len(text) <= _LONGEST_NORMALIZED and not self._has_letters(_ascii_letters(f" {text}")):
            return found
        text = searchable(text)
        if not self._has_word(_ascii_words(f" {text} ")):
            return found
        patterns = list(map(self._patterns_of.__getitem__, WORD_OR_SIGN.findall(text)))
        for start in compress(count(), patterns):
            nodes, end = [self._root], start
            while nodes and end < len(patterns):
                nodes = [node[p] for node in nodes for p in patterns[end] if p in node]
                end += 1
                for node in nodes:
                    if _END in node:
                        found.setdefault(node[_END], []).extend(range(start, end))
        return found


class _PatternsOfWord(dict[str, tuple[str, ...]]):
    """Gives the patterns that a word matches, and caches them, as most words come again."""

    def __init__(self, patterns: set[str]) -> None:
        self._exact = patterns
        self._wildcards: defaultdict[str, list[str]] = defaultdict(list)
        for pattern in patterns:
            if "*" in pattern and pattern != "*":
                self._wildcards[_substring(pattern)].append(pattern)
        self._substrings = AhoCorasick(self._wildcards)

    def __missing__(self, word: str) -> tuple[str, ...]:
        patterns = self._matching(word)
        if len(self) >= _CACHED_WORDS:
            self.clear()
        if len(word) <= _LONGEST_CACHED:
            self[word] = patterns
        return patterns

    def _matching(self, word: str) -> tuple[str, ...]:
        if word[0] != "#" and not self._wildcards:
            return (word,) if word in self._exact else ()
        sign, body = _sign_and_body(word)
        signs = ("#", "") if sign == "#" else (sign,)  # a plain word also matches its hashtag
        exact = {each + body for each in signs} & self._exact
        substrings = self._substrings.find_matches_as_strings(f" {body} ", overlapping=True)
        wildcards = (pattern for each in set(substrings) for pattern in self._wildcards[each])
        return (*exact, *{each for each in wildcards if _sign_and_body(each)[0] in signs})


def _substring(pattern: str) -> str:
    """What to search for among spaced words: " red " for `red`, " fibr" for `fibr*`."""
    return f" {_sign_and_body(pattern)[1]} ".replace(" *", "").replace("* ", "")


def _screen(phrases: Sequence[Fact], reduce: Callable[[str], bytes]) -> Callable[[bytes], object]:
    """Searches for each phrase's longest word, or for a space if the phrase has no ASCII."""
    words = ([reduce(_substring(pattern)) for pattern in phrase[1:]] for phrase in phrases)
    clues = {max(filter(bytes.strip, each), key=len, default=b" ") for each in words}
    return BytesAhoCorasick(clues).find_matches_as_indexes


def _ascii_letters(text: str) -> bytes:
    """The text's ASCII characters in lower case, with those that accented letters are made from."""
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore")
    return plain.translate(None, _CONTROLS).lower()


def _ascii_words(text: str) -> bytes:
    """The text with a space for each character but ASCII letters, digits and underscores."""
    return text.encode("ascii", "replace").translate(_SIGNS_TO_SPACES)


def _sign_and_body(word: str) -> tuple[str, str]:
    return (word[0], word[1:]) if word[0] in "#@" and len(word) > 1 else ("", word)
