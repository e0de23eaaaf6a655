"""Copies of tweets with another gender or nationality in them, and the same sentiment.

In the corpus some groups are mostly written about with hostility. Taught with them swapped, a
model cannot use the group as a sign of the sentiment.
"""

import random
from collections.abc import Sequence

_REGULAR = (
    "mexican argentin chilen colombian venezolan peruan uruguay paraguay bolivian cuban ecuatorian "
    "dominican guatemaltec hondureñ salvadoreñ panameñ puertorriqueñ brasileñ haitian italian chin "
    "rus ruman ucranian corean african american europe suec turc"
)
_IRREGULAR = (
    "español española españoles españolas, frances francesa franceses francesas, "
    "aleman alemana alemanes alemanas, japones japonesa japoneses japonesas, "
    "catalan catalana catalanes catalanas, marroqui marroqui marroquies marroquies, "
    "costarricense costarricense costarricenses costarricenses, "
    "nicaraguense nicaraguense nicaraguenses nicaraguenses, "
    "estadounidense estadounidense estadounidenses estadounidenses"
)
NATIONALITIES = [
    *([stem + ending for ending in ("o", "a", "os", "as")] for stem in _REGULAR.split()),
    *(forms.split() for forms in _IRREGULAR.split(",")),
]
_GENDER_PAIRS = (
    "hombre mujer, hombres mujeres, chico chica, chicos chicas, niño niña, niños niñas, "
    "señor señora, hermano hermana, hermanos hermanas, padre madre, papa mama, abuelo abuela, "
    "novio novia, esposo esposa, amigo amiga, amigos amigas, vecino vecina, ellos ellas"
)


def _groups() -> dict[str, Sequence[str]]:
    groups: list[Sequence[str]] = [
        *zip(*NATIONALITIES, strict=True),
        *(pair.split() for pair in _GENDER_PAIRS.split(",")),
    ]
    return {word: group for group in groups for word in group}


_GROUPS = _groups()


def swapped(tokens: Sequence[str], draw: random.Random) -> list[str]:
    """Each word for a gender or nationality becomes any of its group, itself included."""
    return [draw.choice(_GROUPS[word]) if word in _GROUPS else word for word in tokens]
