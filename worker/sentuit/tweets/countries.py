"""The countries where Spanish is spoken, and the ways in which people name a variant."""

import re
import unicodedata

from sentuit.polarity import UNKNOWN_VARIANT
from sentuit.tweets.post import Unreadable

SPANISH_SPEAKING = {
    "AR": ("argentina",),
    "BO": ("bolivia",),
    "CL": ("chile",),
    "CO": ("colombia",),
    "CR": ("costa rica",),
    "CU": ("cuba",),
    "DO": ("republica dominicana", "dominican republic"),
    "EC": ("ecuador",),
    "ES": ("espana", "spain"),
    "GQ": ("guinea ecuatorial", "equatorial guinea"),
    "GT": ("guatemala",),
    "HN": ("honduras",),
    "MX": ("mexico",),
    "NI": ("nicaragua",),
    "PA": ("panama",),
    "PE": ("peru",),
    "PR": ("puerto rico",),
    "PY": ("paraguay",),
    "SV": ("el salvador",),
    "UY": ("uruguay",),
    "VE": ("venezuela",),
}
_BY_NAME = {name: code for code, names in SPANISH_SPEAKING.items() for name in names}
_CODE = re.compile(r"(?:es[-_])?([a-z]{2})")


def read_variant(value: object) -> str | None:
    """An upper-case country code, or None where the value leaves the variant to be detected."""
    if value is None:
        return None
    if isinstance(value, str):
        if country := country_of(value):
            return country
        if value.strip().lower() in ("", UNKNOWN_VARIANT, "es-419", "es_419"):
            return None
    raise Unreadable("bad_field", "variant is not a country: write it like MX or es-MX")


def country_of(text: str) -> str | None:
    name = plain(text)
    code = _CODE.fullmatch(name)
    return code[1].upper() if code else _BY_NAME.get(name)


def plain(name: str) -> str:
    """A name without its case, accents or surrounding space."""
    return unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().strip().lower()
