"""Copies of tweets with another name, gender or nationality in them, and the same sentiment.

In the corpus some groups are mostly written about with hostility. Taught both copies, a model
cannot use the group as a sign of the sentiment.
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
_COUNTRIES = (
    "mexico argentina chile colombia venezuela peru uruguay paraguay bolivia cuba ecuador españa "
    "guatemala honduras nicaragua panama brasil haiti italia francia alemania rusia marruecos japon"
)
# Only names that are not also common words, as Paz, Rosa and Salvador are.
_FIRST_NAMES = (
    "juan jose carlos luis pedro pablo miguel jorge javier daniel david diego andres alberto "
    "manuel antonio fernando francisco ricardo sergio mario raul alejandro eduardo roberto "
    "mauricio nicolas santiago gabriel hugo enrique alvaro felipe sebastian oscar mohamed ahmed "
    "kevin brayan maria ana laura carmen lucia sofia paula marta elena isabel patricia cristina "
    "andrea daniela camila valentina gabriela claudia sandra veronica silvia teresa carolina "
    "natalia irene susana julia sara fernanda mariana beatriz monica fatima jennifer jessica"
)
_GENDER_PAIRS = (
    "hombre mujer, hombres mujeres, chico chica, chicos chicas, niño niña, niños niñas, "
    "señor señora, hermano hermana, hermanos hermanas, padre madre, papa mama, abuelo abuela, "
    "novio novia, esposo esposa, amigo amiga, amigos amigas, vecino vecina, ellos ellas"
)


def _groups() -> dict[str, Sequence[str]]:
    groups: list[Sequence[str]] = [
        *zip(*NATIONALITIES, strict=True),
        _COUNTRIES.split(),
        _FIRST_NAMES.split(),
        *(pair.split() for pair in _GENDER_PAIRS.split(",")),
    ]
    return {word: [other for other in group if other != word] for group in groups for word in group}


_ALTERNATIVES = _groups()


def swapped(tokens: Sequence[str], chance: random.Random) -> list[str] | None:
    """None if the tweet speaks of nobody's name, gender or nationality."""
    if _ALTERNATIVES.keys().isdisjoint(tokens):
        return None
    return [
        chance.choice(_ALTERNATIVES[word]) if word in _ALTERNATIVES else word for word in tokens
    ]
