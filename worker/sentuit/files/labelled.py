"""Tweets with their true polarity, from any file that `label` reads, or from TASS XML."""

import logging
import re
from collections.abc import Iterable, Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from sentuit.errors import SentuitError
from sentuit.files.formats import read_file
from sentuit.files.streams import file_size, look_ahead, opened, unpacked_chunks
from sentuit.files.writing import without_formula_guard
from sentuit.polarity import Labelled, Polarity
from sentuit.settings.files import FileSettings
from sentuit.tweets.countries import SPANISH_SPEAKING, country_of, plain, read_variant
from sentuit.tweets.decoding import decoded, parsed
from sentuit.tweets.fields import ABSENT, follow, normalized
from sentuit.tweets.messages import MessageReader
from sentuit.tweets.post import Reject, Unreadable
from sentuit.tweets.values import read_text

log = logging.getLogger(__name__)

SPELLINGS: dict[Polarity, str] = {
    "N": "n n+ neg negative negativo negativa",
    "NEU": "neu neutral neutro neutra mixed mixto mixta",
    "NONE": "none ninguno ninguna objective objetivo",
    "P": "p p+ pos positive positivo positiva",
}
_BY_SPELLING = {word: label for label, words in SPELLINGS.items() for word in words.split()}
_LABEL_NAMES = "label polarity sentiment etiqueta polaridad sentimiento class clase".split()
_BARE_AMPERSAND = re.compile(
    rb"(<!\[CDATA\[.*?\]\]>)|&(?!(?:amp|lt|gt|quot|apos|#\d+|#x[0-9a-fA-F]+);)", re.DOTALL
)


def polarity_of(spelling: object) -> Polarity | None:
    return _BY_SPELLING.get(plain(spelling)) if isinstance(spelling, str) else None


def read_labelled(paths: Iterable[Path], **options: object) -> list[Labelled]:
    """Leaves out the rows whose label is blank, as in a sheet that is only partly filled in.

    Any other bad row is an error: a score or a model made from part of a file would mislead.
    `options` are file settings, such as `text_column` or `encoding`.
    """
    settings = FileSettings.load(**options)
    tweets: list[Labelled] = []
    for path in paths:
        with opened(path) as file:
            start, chunks = look_ahead(unpacked_chunks(file, file_size(path)), bool)
            is_xml = start.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<")
            rows = list(_tass_rows(path, b"".join(chunks)) if is_xml else _rows(path, settings))
        if rows and not any("label" in row for _, row in rows):
            names = ", ".join(_LABEL_NAMES[:3])
            raise SentuitError(f"{path} has no label: name its column or field one of {names}")
        filled = [(place, row) for place, row in rows if not _is_blank(row.get("label"))]
        if not filled:
            raise SentuitError(f"{path} holds no labelled tweets")
        tweets += [_labelled(row, f"{path}, {place}") for place, row in filled]
        if blank := len(rows) - len(filled):
            log.warning("%s: left out %d of %d rows, which have no label", path, blank, len(rows))
    return tweets


def _is_blank(label: object) -> bool:
    return label is None or not str(label).strip()


def _labelled(row: dict[str, Any], place: str) -> Labelled:
    label = polarity_of(row["label"])
    if label is None:
        raise SentuitError(
            f"{place}: the label {str(row['label'])[:40]!r} is not one of N, NEU, NONE and P, "
            "nor a spelling such as negative, neutro or pos"
        )
    text = row.get("text")
    try:
        variant = read_variant(row.get("variant")) or country_of(str(row.get("country") or ""))
        text = without_formula_guard(text) if isinstance(text, str) else text
        return Labelled(read_text(text, b"").text, label, variant)
    except Unreadable as error:
        raise SentuitError(f"{place}: {error.detail}") from None


def _tass_rows(path: Path, xml: bytes) -> Iterator[tuple[str, dict[str, Any]]]:
    # One of the corpus's own files has a bare ampersand.
    mended = _BARE_AMPERSAND.sub(lambda match: match[1] or b"&amp;", xml)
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


def _rows(path: Path, settings: FileSettings) -> list[tuple[str, dict[str, Any]]]:
    """Only the fields that matter here: a bad id or time is no reason to refuse the file."""
    rows, columns_of = [], cache(partial(_columns, MessageReader(settings)))
    for number, content in read_file(path, settings):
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
        paths = columns_of(tuple(fields)) | settings.paths
        values = {field: follow(fields, path) for field, path in paths.items()}
        rows.append((place, {field: each for field, each in values.items() if each is not ABSENT}))
    # TASS's `lang` is a country. X's is a language: all `es`, it does not mean Spain.
    countries = [country_of(str(row.get("lang") or "")) for _, row in rows]
    if set(countries) & (SPANISH_SPEAKING.keys() - {"ES"}):
        for (_, row), country in zip(rows, countries, strict=True):
            if country in SPANISH_SPEAKING and not row.get("variant"):
                row["variant"] = country
    return rows


def _columns(reader: MessageReader, names: tuple[str, ...]) -> dict[str, str]:
    by_key = {normalized(name): name for name in reversed(names)}
    columns = reader.columns(names)
    for field, keys in (("label", _LABEL_NAMES), ("lang", ["lang"])):
        if matches := [by_key[key] for key in keys if key in by_key]:
            columns[field] = matches[0]
    return columns
