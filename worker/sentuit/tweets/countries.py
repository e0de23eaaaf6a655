"""The countries where Spanish is spoken, and the ways in which people name a variant."""

import re
from functools import cache, lru_cache
from importlib.resources import files

from sentuit.results import UNKNOWN_VARIANT
from sentuit.text import plain
from sentuit.tweets.post import MISSING, Unreadable

SPANISH_SPEAKING = {
    "AR": ("argentina", "arg"),
    "BO": ("bolivia", "bol"),
    "CL": ("chile", "chl"),
    "CO": ("colombia", "col"),
    "CR": ("costa rica", "cri"),
    "CU": ("cuba", "cub"),
    "DO": ("republica dominicana", "dominican republic", "dom"),
    "EC": ("ecuador", "ecu"),
    "ES": ("espana", "spain", "esp"),
    "GQ": ("guinea ecuatorial", "equatorial guinea", "gnq"),
    "GT": ("guatemala", "gtm"),
    "HN": ("honduras", "hnd"),
    "MX": ("mexico", "mex"),
    "NI": ("nicaragua", "nic"),
    "PA": ("panama", "pan"),
    "PE": ("peru", "per"),
    "PR": ("puerto rico", "pri"),
    "PY": ("paraguay", "pry"),
    "SV": ("el salvador", "slv"),
    "UY": ("uruguay", "ury"),
    "VE": ("venezuela", "ven"),
}

_BY_NAME = {name: code for code, names in SPANISH_SPEAKING.items() for name in names}
_CODE = re.compile(r"(?:es[-_])?([a-z]{2})")
_NO_COUNTRY = re.compile(rf"[a-z]{{2}}(?:[-_][a-z0-9]{{2,4}})?|und|spa|zxx|{UNKNOWN_VARIANT}")
"""A tag that names only a language, or none."""


def read_variant(value: object) -> str | None:
    """An upper-case country code, or None where the value leaves the variant to be detected."""
    if value is None or value != value:  # pandas gives NaN for an empty cell
        return None
    if isinstance(value, str):
        country, name = country_of(value), value.strip()
        if country or name in MISSING or _NO_COUNTRY.fullmatch(name.lower()):
            return country
    raise Unreadable("bad_field", "variant is not a country: write it like MX or es-MX")


def country_of(text: str) -> str | None:
    """The code of any country, or of a Spanish-speaking one that is given by name."""
    return text if text in SPANISH_SPEAKING else _country_named(text[:100])


@lru_cache(1024)
def _country_named(text: str) -> str | None:
    name = plain(text).strip('"')
    if name != "na" and (code := _CODE.fullmatch(name)):
        country = code[1].upper()
        return country if country in SPANISH_SPEAKING or country in _country_codes() else None
    return _BY_NAME.get(name)


@cache
def _country_codes() -> frozenset[str]:
    table = files("tzdata.zoneinfo").joinpath("iso3166.tab").read_text("utf-8")
    return frozenset(re.findall(r"(?m)^[A-Z]{2}\b", table))
