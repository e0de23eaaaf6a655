"""The tweet tokenizer, shared by training and serving.

Any change to its output must raise VERSION, so that bundles trained on the old output are refused.
"""

import re
from itertools import chain

from sentuit.text import LINK, unescape, without_accents

VERSION = 1

MARKERS = USER, URL, CAPITALS, LENGTHENED = "<user>", "<url>", "<caps>", "<long>"
_SAID_ONCE = (USER, URL, CAPITALS)
_LONGEST_CACHED_CHUNK, _MOST_CACHED_CHUNKS = 40, 85_000

_TOKEN = re.compile(
    f"(?P<url>{LINK})"
    r"""
    | (?P<user>(?<!\w)@\w+(?:@\w[\w.-]*|(?:\.[a-z0-9-]+)+\.(?:social|com|org|net|es|app)\b)?)
    | \#(?P<hashtag>\w+)
    | (?P<heart></?3+(?!\d))
    | (?P<face>
          (?:[:;]|(?<!\w)=)['`,]?-?(?:\)+|\(+|(?:[Dd]+|[Pp]+|[OoSsvVcC$*|]|(?<!\d:)3|/+)(?![\w/]))
        | (?<!\w)(?:[xX]+[dD]+|[uUnNoOT][._][uUnNoOT]|D:)(?!\w|\.\w)
        | \^[._-]?\^ | -[._]+- | \*[._-]+\* | >[._]?< | ¬_?¬ | \._\.
      )
    | (?P<number>\d+(?:[.,:]\d+)*(?!\w))
    | (?P<word>[^\W_]+(?:(?<=[^\W\d_])@s\b|(?<=[^\W\d_]{3})@(?!\w))?)
    | (?P<flag>[\U0001F1E6-\U0001F1FF]{2})
    | (?P<symbol>[^\w\s])(?P=symbol)*
    """,
    re.VERBOSE,
)
_HASHTAG_JOINT = re.compile(r"_|(?<=[a-zñ])(?=[A-ZÑ\d])|(?<=[A-ZÑ\d])(?=[A-ZÑ][a-zñ])")
_LAUGH = re.compile(r"(?=(?:[^jh]*[jh]){2})[jhks]*([aei])(?:[jhks]|\1)+")
_HELD_DOUBLE = re.compile(r"(?<=[aeiou])([lr])\1{2,}(?=[aeiou])")
_HELD_LETTER = re.compile(r"([^\W\d])\1{2,}|([aiou])\2$")
_REPEAT = re.compile(r"(.)\1+")


def tokenize(text: str) -> list[str]:
    """Lower-case words without accents, emoji, emoticons, punctuation and markers."""
    tokens = list(chain.from_iterable(map(_TOKENS_OF.__getitem__, text.split())))
    for marker in _SAID_ONCE:
        if tokens.count(marker) > 1:
            after = tokens.index(marker) + 1
            tokens[after:] = [token for token in tokens[after:] if token != marker]
    return tokens


def _split(chunk: str) -> tuple[str, ...]:
    plain = without_accents(unescape(chunk) if "&" in chunk else chunk)
    if plain.isalpha() and plain[0] not in "xX":  # one word, and not the face xD
        return tuple(_word(plain))
    tokens: list[str] = []
    for match in _TOKEN.finditer(plain):
        kind, written = match.lastgroup, match[0]
        if kind == "word":
            tokens += _word(written)
        elif kind == "symbol":
            tokens += _symbols(written)
        elif kind == "url":
            tokens.append(URL)
        elif kind == "user":
            tokens.append(USER)
        elif kind == "hashtag":
            tokens.append("#")
            tokens += [_word(part)[0] for part in _HASHTAG_JOINT.split(written[1:]) if part]
        elif kind in ("face", "heart"):
            face = (
                written if written[0] in "-*^>¬." else _REPEAT.sub(r"\1", written.replace("-", ""))
            )
            tokens.append(face.lower())
        else:
            tokens.append(written)
    return tuple(tokens)


class _Cache(dict[str, tuple[str, ...]]):
    """Each chunk's tokens. It empties when full, which costs less than `lru_cache`'s ordering."""

    def __missing__(self, chunk: str) -> tuple[str, ...]:
        tokens = _split(chunk)
        if len(chunk) <= _LONGEST_CACHED_CHUNK:
            if len(self) >= _MOST_CACHED_CHUNKS:
                self.clear()
            self[chunk] = tokens
        return tokens


_TOKENS_OF = _Cache()


def _word(written: str) -> list[str]:
    word = written.lower()
    if len(word) >= 4 and ("j" in word or "s" not in word) and (laugh := _LAUGH.fullmatch(word)):
        tokens = [f"j{laugh[1]}" * 2]
    elif _HELD_LETTER.search(word):
        tokens = [_HELD_LETTER.sub(r"\1\2", _HELD_DOUBLE.sub(r"\1\1", word)), LENGTHENED]
    else:
        tokens = [word]
    # Shorter words in capitals are mostly acronyms.
    if len(written) >= 4 and written.isupper():
        tokens.append(CAPITALS)
    return tokens


def _symbols(run: str) -> list[str]:
    if len(run) == 1:
        return [run]
    if run[0] == ".":
        return ["..."]
    return [run[:2]] if run[0] in "!?" else [run[0]] * 2
