"""The Spanish-speaking country that a profile's location names beyond doubt, if it does.

The gazetteer is built by `sentuit_training.data.gazetteer`, from GeoNames, ISO 3166 and CLDR.
"""

import re
from functools import cache, lru_cache
from importlib.resources import files

from sentuit.text import plain
from sentuit.tweets.countries import SPANISH_SPEAKING
from sentuit.tweets.escapes import restored

ELSEWHERE = "XX"
"""Stands for every country where Spanish is not the main language."""

_LONGEST_LOCATION, _MOST_WORDS_IN_A_NAME = 100, 6
_FLAG = re.compile("[\U0001f1e6-\U0001f1ff]{2}")
_FLAG_LETTERS = {0x1F1E6 + index: ord("A") + index for index in range(26)}
_SEPARATOR = re.compile(r"[^\w\s.'\u0300-\u036f]+|\.\s")
_FILLERS = frozenset(
    "de del en desde y el la ciudad provincia estado departamento region comunidad capital "
    "republica city from in".split()
)


def words_of(name: str) -> list[str]:
    """`Bogotá D.C.` gives `bogota` and `dc`."""
    return re.findall(r"[a-z]+", plain(name).replace(".", ""))


def country_at(location: str) -> str | None:
    return _country_at(location) if 0 < len(location) <= _LONGEST_LOCATION else None


@lru_cache(20_000)
def _country_at(location: str) -> str | None:
    """One of the places must identify the country, and all the others must exist in it."""
    location = restored(location)
    # Phones draw the flag of Ceuta and Melilla, EA, as Spain's.
    flags = [flag.translate(_FLAG_LETTERS).replace("EA", "ES") for flag in _FLAG.findall(location)]
    places = [("country", flag) for flag in flags]
    has_unknown_words = False
    for part in _SEPARATOR.split(location):
        named, all_known = _places_in(words_of(part))
        # A name among other words, as in "lejos de Cuba", can rule a country out but not in.
        places += named if all_known else [("ambiguous", countries) for _, countries in named]
        has_unknown_words |= not all_known
    # Beside a country, unknown words may be a village. Beside a city, they may be another country.
    told = {countries[:2] for kind, countries in places if kind == "country"}
    if not told and not has_unknown_words:
        told = {countries[:2] for kind, countries in places if kind == "clear"}
        if not told and any(kind != "code" for kind, _ in places):  # "Córdoba, AR"
            told = {countries for kind, countries in places if kind == "code"}
    if len(told) != 1 or (country := told.pop()) not in SPANISH_SPEAKING:
        return None
    return country if all(country in countries for _, countries in places) else None


def _places_in(words: list[str]) -> tuple[list[tuple[str, str]], bool]:
    """The longest names among the words, and whether they and filler words are all there is."""
    gazetteer = _gazetteer()
    places, all_known, start = [], True, 0
    while start < len(words):
        for end in range(min(len(words), start + _MOST_WORDS_IN_A_NAME), start, -1):
            name = " ".join(words[start:end])
            # Two letters are a code only at the end: in "Madrid ES", but not in "mi casa".
            is_word = name in _FILLERS or len(name) <= 2
            if name in gazetteer and (not is_word or end == len(words)):
                places.append(gazetteer[name])
                break
        else:
            all_known &= words[start] in _FILLERS
        start = end
    return places, all_known


@cache
def _gazetteer() -> dict[str, tuple[str, str]]:
    """For each name: its kind, and the countries that have such a place, the likeliest first.

    A name is a `country`, a two-letter `code`, a `clear` place, whose first country far outweighs
    the others, or an `ambiguous` one.
    """
    gazetteer = {}
    for line in files("sentuit.tweets").joinpath("data/places.tsv").read_text("utf-8").splitlines():
        if not line.startswith("#"):
            kind, countries, names = line.split("\t")
            gazetteer.update(dict.fromkeys(names.split(","), (kind, countries)))
    return gazetteer
