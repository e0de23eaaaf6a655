"""Restores a text that a program escaped, quoted, mis-decoded or wrapped in HTML."""

import html
import re
from urllib.parse import unquote_plus

from sentuit.tweets.post import MAX_TEXT_LENGTH, Unreadable

# What UTF-8's first bytes look like in Windows-1252, Latin-1, Mac Roman and the DOS code pages.
_MOJIBAKE_SIGNS = "ÂÃâð√¬\u201a\uf8ff├┬ƒ\x80-\x9f"
_MOJIBAKE = re.compile(f"[{_MOJIBAKE_SIGNS}]")
_MOJIBAKE_OR_HALF_EMOJI = re.compile(f"[{_MOJIBAKE_SIGNS}\ud800-\udfff]")
_STRING_LITERAL = re.compile(r"""([bu]?)(["'])((?:(?!\2)[^\\]|\\.)*+)\2""", re.DOTALL)
_LITERAL_STARTS = ('"', "'", "b'", 'b"', "u'")
_MAX_LITERALS = 5  # one inside another
_ESCAPE = re.compile(
    r"(?P<bytes>(?:\\x[0-9a-fA-F]{2})+)|(?P<octal>(?:\\[23][0-7]{2})+)"
    r"|\\(?P<code>u[0-9a-fA-F]{4}|U00(?:0[0-9a-fA-F]|10)[0-9a-fA-F]{4}|u\{[0-9a-fA-F]{1,5}\})"
    r"""|\\(?P<letter>[nrt\\/"'])"""
)
_LETTERS = {"n": "\n", "r": "\r", "t": "\t"}
_ESCAPED_NON_ASCII = re.compile(r"\\(?:x[89a-fA-F][0-9a-fA-F]|u[0-9a-fA-F]{4}|3[0-7]{2}\\2)")
_ESCAPED_EMOJI = re.compile(r"\\(?:U0001[fF]|u\{1[fF]|u[dD]83[c-eC-E]\\u|xf0\\x9f)")
# `\n` is surely a line break where it is doubled, follows punctuation or starts no word.
# `sí\no` and `el \n de Python` are what their authors typed.
_ESCAPED_LINE_BREAK = re.compile(r"\\n(?:\\n|[^\sa-záéíóú.,\"')])|[^\w\s\\\"'(]\\n|\\r\\n")
_WINDOWS_PATH = re.compile(r"(?<![\w@])[A-Z]:\\(?!n[^a-z])|\\\\\w")
# R writes a character as <U+0001F621>, or its bytes as <f0><9f><98><a1>.
_R_ESCAPE = re.compile(
    r"(?P<bytes><[c-f][0-9a-f]>(?:<[89a-f][0-9a-f]>|<U\+00[89AB][0-9A-F]>)+|<(?:e[19d]|f[13a]|bf|a1)>)"
    r"|<U(?P<code>\+(?:000[0-9A-F]|0010)?[0-9A-F]{4})>"
)
_PERCENT_ENCODED = re.compile(
    r"(?=.*%(?:20|C[23]|E2|F0))(?:[\w.~+!*'()-]|%[0-9A-F]{2})++", re.ASCII
)
# An author may type a lone tag, so only a paragraph, a link or a line break counts as HTML.
_HTML = re.compile(r"""^<p[ >].*</p>\s*$|<a [^<>]{0,200}href="|\S<br ?/?>""", re.DOTALL)
_HTML_TAG = re.compile(r"<(/?[a-zA-Z]\w*+)[^<>]*+>")
_LINE_BREAKS = {"br": "\n"} | dict.fromkeys(
    "/p /li /blockquote /pre /div /h1 /h2 /h3".split(), "\n\n"
)


def restored(text: str, escaped: bool = False) -> str:
    """The text as its author wrote it.

    `escaped` says that a program is known to have escaped it, so that quotation marks around it
    and `\\n` in it are that program's.
    """
    content = _literal_content(text, escaped) if text.startswith(_LITERAL_STARTS) else None
    if content is not None:
        text = content
        for _ in range(_MAX_LITERALS):
            text = _literal_content(text, False) or text
    elif "\\" in text:
        if _ESCAPED_EMOJI.search(text) or _is_escaped_ascii(text):
            text = _ESCAPE.sub(_character, text)
        elif escaped or _has_escaped_line_breaks(text):
            text = text.replace("\\r\\n", "\n").replace("\\n", "\n")
    elif "%" in text and _PERCENT_ENCODED.fullmatch(text):
        text = unquote_plus(text)
    if "<" in text:
        text = _R_ESCAPE.sub(_character, text)
        if _HTML.search(text):
            text = html_text(text)
    if not text.isascii() and _MOJIBAKE_OR_HALF_EMOJI.search(text):
        text = whole_characters(text)
        if _MOJIBAKE.search(text):
            from ftfy import fix_encoding  # slow to import, and most streams never need it

            text = fix_encoding(text)
    return text


def whole_characters(text: str) -> str:
    """Join the halves of emoji, and replace a half that is alone, which UTF-8 cannot hold."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _literal_content(text: str, escaped: bool) -> str | None:
    """What a string of JSON or Python holds, if the text is surely one and not a quotation."""
    literal = _STRING_LITERAL.fullmatch(text)
    if literal and (literal[1] or escaped or text[1:5] == "RT @" or _ESCAPE.search(text)):
        return _ESCAPE.sub(_character, literal[3])
    if text.startswith(("b'", 'b"')) and _is_escaped_ascii(text):  # cut before its last quote
        return _ESCAPE.sub(_character, text[2:])
    return None


def _is_escaped_ascii(text: str) -> bool:
    """A program escapes every accent. So if a real accent remains, the author typed the escape."""
    return text.isascii() and bool(_ESCAPED_NON_ASCII.search(text))


def _has_escaped_line_breaks(text: str) -> bool:
    if "\n" in text or _WINDOWS_PATH.search(text):
        return False
    return bool(_ESCAPED_LINE_BREAK.search(text))


def _character(escape: re.Match[str]) -> str:
    if escape.lastgroup == "letter":
        return _LETTERS.get(escape["letter"], escape["letter"])
    if escape.lastgroup == "code":
        return chr(int(escape["code"][1:].strip("{}"), 16))
    if escape.lastgroup == "octal":
        data = bytes(int(digits, 8) for digits in escape["octal"].split("\\")[1:])
    else:
        data = bytes.fromhex(re.sub(r"\\x|<U\+00|[<>]", "", escape["bytes"]))
    try:
        return data.decode(errors="surrogatepass")
    except UnicodeDecodeError:  # one or two accents in Latin-1, or UTF-8 that was cut
        is_latin = len(data) <= 2 and min(data) >= 0xA0
        return data.decode("latin-1" if is_latin else "utf-8", "replace")


def html_text(markup: str) -> str:
    if len(markup) > 4 * MAX_TEXT_LENGTH:
        raise Unreadable("too_long", f"the HTML has over {4 * MAX_TEXT_LENGTH:,} characters")
    text = _HTML_TAG.sub(lambda tag: _LINE_BREAKS.get(tag[1].lower(), ""), markup)
    # `unescape` fails on a character reference with thousands of digits.
    return html.unescape(re.sub(r"&(?=#\d{8})", "&amp;", text)).strip()
