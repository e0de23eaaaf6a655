"""The countries where Spanish is spoken, and the ways in which people name a variant."""

import re
import unicodedata
from functools import cache, lru_cache
from importlib.resources import files

from sentuit.results import UNKNOWN_VARIANT
from sentuit.tweets.post import Unreadable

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
MISSING = frozenset(
    [
        "",
        " ",
        '""',
        "\\N",
        *"NA N/A n/a #N/A #N/D <NA> NaN nan NaT NULL null None undefined".split(),
    ]
)
"""What R, pandas, spreadsheets and databases write for no value. `NA` is not Namibia."""

_BY_NAME = {name: code for code, names in SPANISH_SPEAKING.items() for name in names}
_CODE = re.compile(r"(?:es[-_])?([a-z]{2})")
_LANGUAGE_TAG = re.compile(r"[a-z]{2}(?:[-_][a-z0-9]{2,4})?|und|spa|zxx")


def read_variant(value: object) -> str | None:
    """An upper-case country code, or None where the value leaves the variant to be detected."""
    if value is None or value != value:  # pandas gives NaN for an empty cell
        return None
    if isinstance(value, str):
        if country := country_of(value):
            return country
        name = value.strip()
        if (
            name in MISSING
            or name.lower() == UNKNOWN_VARIANT
            or _LANGUAGE_TAG.fullmatch(name.lower())
        ):
            return None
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


def plain(name: str) -> str:
    """A name without its case, accents or surrounding space."""
    return unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().strip().lower()


@cache
def _country_codes() -> frozenset[str]:
    table = files("tzdata.zoneinfo").joinpath("iso3166.tab").read_text("utf-8")
    return frozenset(re.findall(r"(?m)^[A-Z]{2}\b", table))
