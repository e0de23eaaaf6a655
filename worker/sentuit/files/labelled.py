"""Tweets with their true polarity, from any file that `label` reads, or from TASS XML."""

import logging
import re
from collections.abc import Iterable, Iterator
from itertools import islice, starmap
from pathlib import Path
from typing import Literal, NamedTuple
from xml.etree import ElementTree

from sentuit.errors import SentuitError
from sentuit.files.formats import read_file
from sentuit.files.results import typed_cell
from sentuit.files.streams import as_utf8, file_size, look_ahead, opened, unpacked_chunks
from sentuit.files.writing import without_formula_guard
from sentuit.results import POLARITIES, Polarity
from sentuit.settings import FileSettings
from sentuit.text import plain
from sentuit.tweets.countries import SPANISH_SPEAKING, country_of
from sentuit.tweets.escapes import restored
from sentuit.tweets.fields import Fields, at, normalized, values_at
from sentuit.tweets.messages import Context, Item, MessageReader
from sentuit.tweets.post import MISSING, Json, Post, Reject
from sentuit.tweets.values import read_post

log = logging.getLogger(__name__)

_SPELLINGS: dict[Polarity, str] = {
    "N": "n n+ neg negative negativo negativa",
    "NEU": "neu neutral neutro neutra mixed mixto mixta",
    "NONE": "none ninguno ninguna objective objetivo",
    "P": "p p+ pos positive positivo positiva",
}
_BY_SPELLING = {word: label for label, words in _SPELLINGS.items() for word in words.split()}
_LABEL_NAMES = "label polarity sentiment etiqueta polaridad sentimiento class clase".split()
_MARK = re.compile(r"⟦([^⟦⟧]+)\|([^⟦⟧|]*)⟧")
_BARE_AMPERSAND = re.compile(
    rb"(<!\[CDATA\[.*?\]\]>)|&(?!(?:amp|lt|gt|quot|apos|#\d+|#x[0-9a-fA-F]+);)", re.DOTALL
)


class Mark(NamedTuple):
    """A name at `text[start:end]`, and the polarity towards it. X says that it is no name."""

    start: int
    end: int
    label: Polarity | Literal["X"]
    confidence: float | None = None
    """A model's, where the mark comes from a result."""
    doubtful: bool = False


class Labelled(NamedTuple):
    """A tweet with its true polarity, or that of some names in it, or both."""

    text: str
    label: Polarity | None
    variant: str | None = None
    targets: tuple[Mark, ...] = ()
    scores: tuple[float, ...] | None = None
    """A model's probability of each of POLARITIES, where the tweet comes from a result."""
    has_all_targets: bool = False
    """Whether what is unmarked is known to be no name, as in a result."""


def polarity_of(spelling: object) -> Polarity | None:
    return _BY_SPELLING.get(plain(spelling)) if isinstance(spelling, str) else None


def read_labelled(paths: Iterable[Path], **options: object) -> list[Labelled]:
    """Leaves out the rows whose label is blank, as in a sheet that is only partly filled in.

    `options` are file settings, such as `text_column` or `encoding`.
    """
    settings = FileSettings.load(**options)
    return [tweet for path in paths for tweet in _labelled_in(path, settings)]


def has_labels(path: Path, settings: FileSettings) -> bool:
    """Whether one of the first rows has a label, other than a model's answer in a result."""
    try:
        tweets = starmap(_labelled, islice(read_rows(path, settings, strict=False), 1000))
        return any(tweet and tweet.scores is None for tweet in tweets)
    except SentuitError:  # `read_labelled` reads the file as XML, or says what is wrong
        return True


class _RowReader(MessageReader):
    """Finds the text as `label` does, but rejects no row for its time or a numeric id."""

    def _read_post(self, value: Json, fields: Fields, context: Context) -> list[Item]:
        text, objects = fields.get("text"), (value, *context.parents)
        post = Post(text.strip() if type(text) is str else "")
        if post.text not in MISSING:
            fields.pop("created_at", None)
            fields.pop("time", None)
            if type(fields.get("id")) is not str:  # as text, it shows whether cells are quoted
                fields.pop("id", None)
            post = read_post(fields, value, b"", None, self.paths)
        post.extra = {
            normalized(name): cell for each in reversed(objects) for name, cell in each.items()
        }
        if path := self.paths.get("label"):
            post.extra["label"] = values_at([path], objects).get(path)
        return [post]


def read_rows(
    path: Path, settings: FileSettings, strict: bool = True
) -> Iterator[tuple[str, Post, Json]]:
    """Each post's place in the file, the post, and its cells under their `normalized` names.

    A bad row is an error if `strict`: a score or a model made from part of a file would mislead.
    """
    reader = _RowReader(settings)
    for number, content in read_file(path, settings.model_copy(update={"date_order": "dmy"})):
        for item in reader.read(content):
            if strict and isinstance(item, Reject):
                raise SentuitError(f"{path}, line {number}: {item.detail}")
            if isinstance(item, Post):
                yield f"{path}, line {number}", item, item.extra or {}


def _labelled_in(path: Path, settings: FileSettings) -> list[Labelled]:
    with opened(path) as file:
        chunks = as_utf8(unpacked_chunks(file, file_size(path)), settings.encoding)
        start, chunks = look_ahead(chunks, bool)
        is_xml = start.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<")
        rows = list(_tass_rows(path, b"".join(chunks)) if is_xml else read_rows(path, settings))
    # TASS's `lang` is a country. X's is a language, and its `es` does not mean Spain.
    countries = [country_of(str(cells.get("lang"))) for _, _, cells in rows]
    if set(countries) & (SPANISH_SPEAKING.keys() - {"ES"}):
        for (_, post, _), country in zip(rows, countries, strict=True):
            post.variant = post.variant or (country if country in SPANISH_SPEAKING else None)
    tweets = [tweet for row in rows if (tweet := _labelled(*row))]
    if not tweets:
        raise SentuitError(
            f"{path} holds no labelled tweets: give JSON, or a table with text and label columns. "
            "If the labels are under another name, give --field label=NAME"
        )
    if blank := len(rows) - len(tweets):
        log.warning("%s: left out %d of %d rows, which have no label", path, blank, len(rows))
    return tweets


def _labelled(place: str, post: Post, cells: Json) -> Labelled | None:
    text, marks = _without_marks(without_formula_guard(post.text), place)
    tweet = Labelled(text, label_in(cells, place), post.variant, marks)
    if tweet.label and not text:
        raise SentuitError(f"{place}: the text is empty or is not a string")
    if tweet.label and "subject" in cells and cells.get("name"):  # an audit sheet
        mark = _mark(text, {"text": cells["name"], "polarity": tweet.label}, place)
        return tweet._replace(label=None, targets=(mark,))
    # Where a person has added a label to a result, the model's own answers are not the truth.
    if "model" not in cells or (cells.keys() & _LABEL_NAMES) <= {"polarity"}:
        tweet = tweet._replace(scores=_scores(cells, tweet.label))
        if not marks and type(targets := typed_cell(cells.get("targets"), list)) is list:
            marks = tuple(_mark(text, target, place) for target in targets)
            tweet = tweet._replace(targets=marks, has_all_targets="model" in cells)
    return tweet if tweet.label or tweet.targets else None


def label_in(cells: Json, place: str) -> Polarity | None:
    """The label of one of `read_rows`' rows. None if it is blank."""
    cell = next((cells[name] for name in _LABEL_NAMES if name in cells), None)
    return None if cell is None or not str(cell).strip() else _polarity(cell, place)


def _polarity(spelling: object, place: str) -> Polarity:
    if not (label := polarity_of(str(spelling).strip().removesuffix("?"))):
        raise SentuitError(
            f"{place}: the label {str(spelling)[:40]!r} is not N, NEU, NONE or P, nor a spelling "
            "such as negative, neutro or pos: mend it, or leave it blank"
        )
    return label


def _without_marks(marked: str, place: str) -> tuple[str, tuple[Mark, ...]]:
    """`⟦Olmedo|N⟧ miente` gives `Olmedo miente` and a mark. `N?` is a label in doubt."""
    text, *parts = _MARK.split(marked)
    marks = []
    for name, label, rest in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
        polarity = None if label.upper().rstrip("?") == "X" else _polarity(label, place)
        marks.append(Mark(len(text), len(text) + len(name), polarity or "X", None, "?" in label))
        text += name + rest
    return text, tuple(marks)


def _mark(text: str, target: object, place: str) -> Mark:
    """A target as a result has it. If its offsets are missing or wrong, its name is looked for."""
    name, start, end = (at(target, key) for key in ("text", "start", "end"))
    spelled = text[start:end] if type(start) is type(end) is int and start >= 0 else ""
    if not spelled or name not in (None, spelled):
        pattern = re.escape(without_formula_guard(str(name or "\0")))
        found = re.search(rf"(?<!\w){pattern}(?!\w)", text) or re.search(pattern, text, re.I)
        if not found:
            raise SentuitError(f"{place}: the name {str(name)[:40]!r} is not in the text")
        start, spelled = found.start(), found[0]
    label = _polarity(at(target, "polarity") or at(target, "label"), place)
    return Mark(start, start + len(spelled), label, _probability(at(target, "confidence")))


def _scores(cells: Json, label: Polarity | None) -> tuple[float, ...] | None:
    """A result's scores. None if the label is not their highest: a person has changed it."""
    given = [at(cells, "scores", name) or cells.get(name.lower(), 0) for name in POLARITIES]
    scores = tuple(_probability(score) or 0 for score in given)
    is_valid = abs(sum(scores) - 1) < 0.02
    return scores if label and is_valid and scores[POLARITIES.index(label)] == max(scores) else None


def _probability(cell: object) -> float | None:
    number = typed_cell(cell, float)
    return number if isinstance(number, float) and 0 <= number <= 1 else None


def _tass_rows(path: Path, xml: bytes) -> Iterator[tuple[str, Post, Json]]:
    # One of the corpus's own files has a bare ampersand.
    mended = _BARE_AMPERSAND.sub(lambda match: match[1] or b"&amp;", xml)
    try:
        root = ElementTree.fromstring(mended, ElementTree.XMLParser(encoding="utf-8"))
    except (ElementTree.ParseError, LookupError, ValueError) as error:
        raise SentuitError(f"{path} is not well-formed XML: {error}") from None
    # InterTASS has `es` as the lang of every country's tweets: only the file's name tells which.
    named = SPANISH_SPEAKING.keys() & set(re.split("[^A-Z]+", path.stem.upper())) - {"ES"}
    for number, tweet in enumerate(root.iter("tweet"), 1):
        country = country_of(tweet.findtext("lang", ""))
        variant = min(named) if len(named) == 1 and country in ("ES", None) else country
        post = Post(restored(tweet.findtext("content", "")), variant=variant)
        yield f"{path}, tweet {number}", post, {"label": tweet.findtext("*/polarity/value")}
