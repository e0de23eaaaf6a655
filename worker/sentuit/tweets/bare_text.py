"""Tells a tweet that was sent as bare text from a table's row, a printed object or binary data."""

import re

from sentuit.tweets.fields import match_names
from sentuit.tweets.platforms.mastodon import EVENT_STARTS
from sentuit.tweets.post import MISSING, Unreadable

_CHARACTERS_CHECKED = 1000
# Digits become `0`, separators `,`, and control characters and the syntax of objects `!`.
_SYNTAX = bytes([*range(10), *range(14, 32)]) + b"{[<=\"'"
_BYTE_KINDS = bytes.maketrans(
    b"!123456789;|" + _SYNTAX, b" " + b"0" * 9 + b",," + b"!" * len(_SYNTAX)
)
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_PRINTED_OBJECT = re.compile(
    r"""
      \[object\ Object\] | <[\w.]+\ object\ at\ 0x | OrderedDict\( | INSERT\ INTO\b
    | <\?xml | <(?i:!doctype|html|rss)\b
    | [\w.]* [({] \s*+ \w+= .* ,\ ?\w+=                        # Status(id=1, lang=es)
    | \{ \s*+ \w+:\ ['"\d] .* ,\s*+ \w+:\                      # { id: 1, lang: 'es' }
    | [\w.:]*\ ? [<\[({] .*? \b(?:full_)?text [\]"']? \ ?[=:>]  # any brackets with a text field
    | [\[(] (?: [bu]?'[^']*' | \d+ ) ,\ ? [bu]?["']            # ['1', 'hola'] or (1, "hola")
    | [\[(] [bu]?'[^']*' (?: \] | ,\) ) $                      # ['hola']
    | eyJ [\w+/-]{20,} =* $                                    # JSON in Base64
    | (?: \w+=\S*& )? text= \S+ $                              # a web form
    """,
    re.VERBOSE,
)
# One line of an indented object, or a text field anywhere.
_JSON_MEMBER = re.compile(
    r"""
      ^ ["'] [a-z_]\w* ["'] :\ ? (?: [\[{] | (?: ["'].*["'] | [\d.]+ | \w{4,5} ) [,}\]]* $ )
    | ["'] (?:full_)?text ["'] :\ ? ["']
    """,
    re.VERBOSE,
)
_LONG_ID = r"x?\d{15,19}"
_TIME = (
    r"\d{4}-\d\d-\d\d(?:[ T]\d\d?:\d\d[\d:.+Z-]{0,20})?|\d\d?/\d\d?/\d{4} \d\d?:\d\d(?::\d\d)?"
    r"|\w{3} \w{3} \d\d [\d:]{8} \+0000 \d{4}"
)
_TELLING_CELL = f'"?(?:{_LONG_ID}|{_TIME})"?'
# A cell that holds only a long id or a time shows that a line is a table's row.
_TABLE_ROW = re.compile(
    rf"^{_TELLING_CELL}[,;|\t]\S|[,;|\t]{_TELLING_CELL}(?:[,;|\t]|$)|^{_LONG_ID} (?:{_TIME}) "
)
_NUMBERED_ROW = re.compile(r'"?\d+"?(?:[,;]"|\t)')
_FOUR_DIGITS = re.compile("[0-9][0-9]{3}")  # `re` searches for this faster than for [0-9]{4}
# Unlike prose, a header has no space after its separators.
_TABLE_HEADER = re.compile(r"[^,;|\t]{0,50}+(?:[,;|\t][^,;|\s][^,;|\t]{0,50}+)++")
_TABLE_ADVICE = (
    "give the whole table to `sentuit feed` or `label`, with --field if it has no header"
)


def is_plain_text(message: bytes) -> bool:
    """A quick test that most tweets pass. Those need no parsing, and no `check_bare_text`."""
    kinds = message.translate(_BYTE_KINDS).decode("latin-1")  # `in` is far quicker on a string
    if "!" in kinds or "0000" in kinds or " " not in kinds:
        return False
    if "," in kinds and ", " not in kinds:
        return False
    return not kinds.startswith(EVENT_STARTS)


def check_bare_text(text: str) -> None:
    """Refuse a message that is plainly no tweet."""
    if not text.isprintable() and _CONTROL_CHARACTER.search(text):
        raise Unreadable("not_utf8", "control characters show binary data: send text or JSON")
    if text in MISSING:
        raise Unreadable("no_text", "the message is what a program prints for a missing value")
    start = text[:_CHARACTERS_CHECKED]
    if _PRINTED_OBJECT.match(start):
        raise Unreadable("bad_json", "the message is markup or a printed object: send JSON")
    if ('":' in start or "':" in start) and _JSON_MEMBER.search(start):
        raise Unreadable("bad_json", "the message is a piece of JSON: send one whole object")
    if _NUMBERED_ROW.match(start) or (_FOUR_DIGITS.search(start) and _TABLE_ROW.search(start)):
        raise Unreadable("bad_row", f"the message is a row of a table: {_TABLE_ADVICE}")
    if ", " not in start and _TABLE_HEADER.fullmatch(start):
        columns = match_names(re.split(r"[,;|\t]", start), {})
        if "text" in columns and len(columns) > 1:
            raise Unreadable("bad_row", f"the message is the header of a table: {_TABLE_ADVICE}")
