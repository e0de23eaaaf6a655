"""Tweets with their true polarity, from CSV, TSV, JSON or TASS XML files."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from sentuit.errors import SentuitError
from sentuit.files.formats import opened, read_file
from sentuit.files.tables import COLUMNS, TableOptions, columns_of
from sentuit.polarity import Labelled, Polarity
from sentuit.tweets.countries import SPANISH_SPEAKING, country_of, plain, read_variant
from sentuit.tweets.messages import decoded, parsed, read_text
from sentuit.tweets.post import Reject, Unreadable

SPELLINGS: dict[Polarity, str] = {
    "N": "n n+ neg negative negativo negativa",
    "NEU": "neu neutral neutro neutra mixed mixto mixta",
    "NONE": "none ninguno ninguna objective objetivo",
    "P": "p p+ pos positive positivo positiva",
}
_BY_SPELLING = {word: label for label, words in SPELLINGS.items() for word in words.split()}
_BARE_AMPERSAND = re.compile(
    rb"(<!\[CDATA\[.*?\]\]>)|&(?!(?:amp|lt|gt|quot|apos|#\d+|#x[0-9a-fA-F]+);)", re.DOTALL
)


def polarity_of(spelling: object) -> Polarity | None:
    return _BY_SPELLING.get(plain(spelling)) if isinstance(spelling, str) else None


def read_labelled(paths: Iterable[Path], text_column: str | None = None) -> list[Labelled]:
    """Stops at the first bad row: a score or a model made from part of a file would mislead."""
    tweets: list[Labelled] = []
    for path in paths:
        with opened(path) as file:
            is_xml = file.peek(64).lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<")
            rows = _tass_rows(path, file.read()) if is_xml else _rows(path, text_column)
        found = [_labelled(row, f"{path}, {place}") for place, row in rows]
        if not found:
            raise SentuitError(f"{path} holds no labelled tweets")
        tweets += found
    return tweets


def _labelled(row: dict[str, Any], place: str) -> Labelled:
    if "label" not in row:
        names = ", ".join(COLUMNS["label"].split()[:3])
        raise SentuitError(f"{place} has no label: name its column or field one of {names}")
    label = polarity_of(row["label"])
    if label is None:
        raise SentuitError(
            f"{place}: the label {str(row['label'])[:40]!r} is not one of N, NEU, NONE and P, "
            "nor a spelling such as negative, neutro or pos"
        )
    try:
        variant = read_variant(row.get("variant")) or country_of(str(row.get("country") or ""))
        return Labelled(read_text(row.get("text"), b"").text, label, variant)
    except Unreadable as error:
        raise SentuitError(f"{place}: {error.detail}") from None


def _tass_rows(path: Path, xml: bytes) -> Iterator[tuple[str, dict[str, Any]]]:
    # One of the corpus's own files has a bare ampersand.
    mended = _BARE_AMPERSAND.sub(lambda found: found[1] or b"&amp;", xml)
    try:
        root = ElementTree.fromstring(mended)
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise SentuitError(f"{path} is not well-formed XML: {error}") from None
    # InterTASS has `es` as the lang of every country's tweets: only the file's name tells which.
    named = SPANISH_SPEAKING.keys() & set(re.split("[^A-Z]+", path.stem.upper())) - {"ES"}
    for number, tweet in enumerate(root.iter("tweet"), 1):
        lang = plain(tweet.findtext("lang", ""))
        row = {
            "text": tweet.findtext("content"),
            "label": tweet.findtext("*/polarity/value", ""),
            "variant": min(named) if len(named) == 1 and lang in ("es", "") else lang,
        }
        yield f"tweet {number}", row


def _rows(path: Path, text_column: str | None) -> list[tuple[str, dict[str, Any]]]:
    rows, options = [], TableOptions(text_column, reads_posts=False)
    for number, content in read_file(path, options=options):
        place = f"line {number}"
        try:
            if isinstance(content, Reject):
                raise Unreadable(content.reason, content.detail)
            text = decoded(content)
            if not text.lstrip().startswith("{"):
                raise Unreadable("bad_row", "expected JSON, or a table with text and label columns")
            fields = parsed(text)
        except Unreadable as error:
            raise SentuitError(f"{path}, {place}: {error.detail}") from None
        values = list(fields.values())
        # A table's rows come with their fields named already.
        columns = columns_of(list(fields), TableOptions()) | columns_of(list(fields), options)
        rows.append((place, {field: values[at] for field, at in columns.items()}))
    # TASS's `lang` is a country. X's is a language: all `es`, it does not mean Spain.
    countries = [country_of(str(row.get("lang") or "")) for _, row in rows]
    if set(countries) & (SPANISH_SPEAKING.keys() - {"ES"}):
        for (_, row), country in zip(rows, countries, strict=True):
            if country in SPANISH_SPEAKING and not row.get("variant"):
                row["variant"] = country
    return rows
