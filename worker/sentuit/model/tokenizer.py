"""The tweet tokenizer, shared by training and serving.

Any change to its output must raise VERSION, so that bundles trained on the old output are refused.
"""

import html
import re
import unicodedata
from functools import lru_cache

VERSION = 1

MARKERS = USER, URL, CAPITALS, LENGTHENED = "<user>", "<url>", "<caps>", "<long>"
_SAID_ONCE = (USER, URL, CAPITALS)
_LONGEST_CACHED_CHUNK, _LONGEST_NORMALIZED = 40, 1000

_TOKEN = re.compile(
    r"""
      (?P<url>(?i:https?://|\bwww\.|\bpic\.twitter\.com/)[!-~]*)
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
# Accents but not the tilde of ñ; then what only varies an emoji's looks; then the invisible.
_SILENT = re.compile(
    r"(?<![nN])\u0303|[\u0300-\u0302\u0304-\u036f]"
    r"|\u200d[♀♂]|[\ufe00-\ufe0f\u20e3\U0001F3FB-\U0001F3FF\U000E0000-\U000E007F]"
    r"|[\x00-\x08\x7f-\x9f\xad\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff\ufffd\ud800-\udfff]"
)
_STRETCH = re.compile(r"(?s).{1,900}\u0303?")
_ENTITY = re.compile(r"&(?:amp;)?(?:[a-zA-Z]{2,8}|#\d{1,7}|#[xX][0-9a-fA-F]{1,6});")
_HASHTAG_JOINT = re.compile(r"_|(?<=[a-zñ])(?=[A-ZÑ\d])|(?<=[A-ZÑ\d])(?=[A-ZÑ][a-zñ])")
_LAUGH = re.compile(r"(?=(?:[^jh]*[jh]){2})[jhks]*([aei])(?:[jhks]|\1)+")
_HELD_DOUBLE = re.compile(r"(?<=[aeiou])([lr])\1{2,}(?=[aeiou])")
_HELD_LETTER = re.compile(r"([^\W\d])\1{2,}|([aiou])\2$")
_REPEAT = re.compile(r"(.)\1+")


def tokenize(text: str) -> list[str]:
    """Lower-case words without accents, emoji, emoticons, punctuation and markers."""
    tokens: list[str] = []
    for chunk in text.split():
        tokens += _cached_split(chunk) if len(chunk) <= _LONGEST_CACHED_CHUNK else _split(chunk)
    for marker in _SAID_ONCE:
        if tokens.count(marker) > 1:
            after = tokens.index(marker) + 1
            tokens[after:] = [token for token in tokens[after:] if token != marker]
    return tokens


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


def _split(chunk: str) -> tuple[str, ...]:
    tokens: list[str] = []
    for match in _TOKEN.finditer(without_accents(unescape(chunk) if "&" in chunk else chunk)):
        kind, found = match.lastgroup, match[0]
        if kind == "word":
            tokens += _word(found)
        elif kind == "symbol":
            tokens += _symbols(found)
        elif kind == "url":
            tokens.append(URL)
        elif kind == "user":
            tokens.append(USER)
        elif kind == "hashtag":
            tokens.append("#")
            tokens += [_word(part)[0] for part in _HASHTAG_JOINT.split(found[1:]) if part]
        elif kind in ("face", "heart"):
            face = found if found[0] in "-*^>¬." else _REPEAT.sub(r"\1", found.replace("-", ""))
            tokens.append(face.lower())
        else:
            tokens.append(found)
    return tuple(tokens)


_cached_split = lru_cache(maxsize=1 << 17)(_split)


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
