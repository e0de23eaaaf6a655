"""Finds many phrases in a text at once, in a time that follows the text and not their number."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from sentuit.counts.subjects.conditions import Fact
from sentuit.counts.terms import words_in

SHORTEST_STEM = 2

_STEM = re.compile(rf"[#@]?\w{{{SHORTEST_STEM},}}")
_CACHED_WORDS, _LONGEST_CACHED = 50_000, 40


def with_wildcards(chunk: str) -> list[str] | None:
    """Split a piece of a query into patterns such as `fibra`, `optic*` and `#*miente`.

    None if a * is not next to enough letters.
    """
    text, leading = re.subn(r"^([#@]?)\*+", r"\1", chunk)
    words, trailing = words_in(text.rstrip("*")), text.endswith("*")
    ends = words[:leading] + (words[-1:] if trailing else [])
    if (leading or trailing) and not (ends and all(map(_STEM.fullmatch, ends))):
        return None
    if leading:
        words[0] = "*".join(_sign_and_body(words[0]))
    if trailing:
        words[-1] += "*"
    return words


@dataclass(slots=True)
class _Node:
    following: dict[str, "_Node"] = field(default_factory=dict)
    phrase: Fact | None = None
    """The phrase that ends here."""


class Phrases:
    """A trie with a word's pattern on each edge."""

    def __init__(self, phrases: Iterable[Fact]) -> None:
        self._root = _Node()
        patterns: set[str] = set()
        for phrase in phrases:
            node = self._root
            for pattern in phrase[1:]:
                patterns.add(pattern)
                node = node.following.setdefault(pattern, _Node())
            node.phrase = phrase
        self._patterns_of = _PatternsOfWord(patterns)

    def within(self, text: str) -> set[Fact]:
        phrases: set[Fact] = set()
        if not self._root.following:
            return phrases
        begun: list[_Node] = []
        for patterns in map(self._patterns_of.__getitem__, words_in(text)):
            if patterns or begun:
                begun = [
                    node.following[pattern]
                    for node in (self._root, *begun)
                    for pattern in patterns
                    if pattern in node.following
                ]
                phrases.update(node.phrase for node in begun if node.phrase)
        return phrases


class _PatternsOfWord(dict[str, tuple[str, ...]]):
    """Gives the patterns that a word matches, and caches them, as most words come again.

    A wildcard is a search for a substring of the word between two spaces: `fibr*` looks for
    " fibr", `*net` for "net " and `*tel*` for "tel".
    """

    def __init__(self, patterns: set[str]) -> None:
        self._exact = patterns
        self._wildcards: defaultdict[str, list[str]] = defaultdict(list)
        self._lengths_by_start: defaultdict[str, set[int]] = defaultdict(set)
        for pattern in patterns:
            if "*" in pattern and pattern != "*":
                substring = f" {_sign_and_body(pattern)[1]} ".replace(" *", "").replace("* ", "")
                self._wildcards[substring].append(pattern)
                self._lengths_by_start[substring[:SHORTEST_STEM]].add(len(substring))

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
        wildcards = self._wildcards_in(f" {body} ")
        return (*exact, *{each for each in wildcards if _sign_and_body(each)[0] in signs})

    def _wildcards_in(self, padded: str) -> Iterator[str]:
        for start in range(len(padded)):
            for length in self._lengths_by_start.get(padded[start : start + SHORTEST_STEM], ()):
                yield from self._wildcards.get(padded[start : start + length], ())


def _sign_and_body(word: str) -> tuple[str, str]:
    return (word[0], word[1:]) if word[0] in "#@" and len(word) > 1 else ("", word)
