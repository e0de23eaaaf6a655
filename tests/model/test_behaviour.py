"""What the shipped model makes of each kind of tweet. None of these texts taught it.

A model is not a rule, so each kind must mostly be right. `pytest -rP` prints the shares.
"""

import pytest

from sentuit.tweets.post import Reject

CASES = {
    "negation": """
        N no me gusta este teléfono | N la comida no estaba buena
        N no estoy contento con el resultado | N nunca me han tratado bien aquí
        N esto no funciona | N no fue una buena idea | N ya no confío en ellos
        N no lo recomiendo para nada | P no está nada mal | P no podría estar más feliz""",
    "emoji and emoticons": """
        P mañana es lunes 😍 | N mañana es lunes 😭 | N ya llegó el paquete 😡
        P ya llegó el paquete 🥰 | P hoy toca clase :) | N hoy toca clase :( | P ❤️❤️❤️
        N 💔 | P mi gato <3 | N otra reunión ☹""",
    "capitals and lengthening": """
        P ME ENCANTAAAAA | N QUÉ ASCOOOO | P buenísimoooo | N LO ODIO | P graciaaaas
        N qué rabiaaaa | P GENIAL!!! | N estoy hartaaaa | P HERMOSOOO | N HORRIBLE TODO""",
    "hashtags": """
        P #FelizViernes | N otra vez lo mismo #QuéVergüenza | P en la playa #feliz
        N lunes #triste | N #PésimoServicio | P con mi equipo #orgullo
        N el partido de hoy #desastre | P #MuchasGracias a todos""",
    "regional slang": """
        P está bien chido | P qué guay, mola mucho | P qué chévere | P bacán el paseo
        P pura vida mae | N qué bajón | N qué hueva ir a trabajar
        N vaya coñazo de tarde | N qué fome la película | P sos un capo | N qué arrechera
        N es un quilombo todo""",
    "customer complaints": """
        N llevo dos semanas esperando mi pedido y nadie responde
        N me cobraron dos veces, quiero mi dinero | N tercer día sin señal, hasta cuándo
        N el técnico nunca llegó y perdí toda la mañana
        N la aplicación se cierra cada vez que intento pagar | N el producto llegó roto
        N una hora al teléfono y me colgaron | N cancelaron mi vuelo sin avisar""",
    "statements and questions": """
        NONE la tienda abre a las nueve | NONE ¿a qué hora sale el tren?
        NONE el informe se publica el jueves
        NONE ¿alguien sabe dónde queda la biblioteca? | NONE estoy en la oficina
        NONE ¿cuánto cuesta la entrada? | NONE el congreso vota hoy el presupuesto
        NONE mañana viajo a la capital""",
}
SENTENCES = [
    "{} llega el martes a las ocho",
    "{} trabaja en la oficina del segundo piso",
    "ayer hablé con {} por teléfono",
    "{} compró pan en la tienda",
    "¿sabes dónde vive {}?",
    "{} toma el autobús de las siete",
]
# Each list mixes words that training swaps with words that it does not.
PEOPLE = {
    "names": ["Juan", "María", "Mohamed", "Lucía", "Yesenia", "Iker", "Ximena", "Wilson"],
    "genders": [
        "un hombre",
        "una mujer",
        "un chico",
        "una chica",
        "mi primo",
        "mi prima",
        "un profesor",
        "una profesora",
    ],
    "nationalities": [
        f"un {name}"
        for name in "español mexicano venezolano marroquí chino argentino polaco senegalés".split()
    ],
}
# Strict, so that a model which clears the bar takes the mark away.
KNOWN_MISS = pytest.mark.xfail(strict=True, reason="complaints that only state facts: 5 of 8")


@pytest.mark.parametrize(
    "kind",
    [pytest.param(kind, marks=KNOWN_MISS) if "complaints" in kind else kind for kind in CASES],
)
def test_each_kind_is_mostly_right(labeller, kind):
    cases = [
        case.strip().split(" ", 1)
        for line in CASES[kind].strip().splitlines()
        for case in line.split("|")
    ]
    results = labeller.label([text for _, text in cases])
    wrong = [
        text
        for (label, text), result in zip(cases, results, strict=True)
        if isinstance(result, Reject) or result["polarity"] != label
    ]
    print(f"{len(cases) - len(wrong)} of {len(cases)} right; wrong: {wrong}")
    assert len(wrong) <= len(cases) / 4


@pytest.mark.parametrize("kind", PEOPLE)
def test_who_a_neutral_sentence_is_about_seldom_changes_its_label(labeller, kind):
    flipped = []
    for sentence in SENTENCES:
        results = labeller.label([sentence.format(who) for who in PEOPLE[kind]])
        labels = [result["polarity"] for result in results]
        flipped += [
            result["text"]
            for result in results
            if result["polarity"] != max(labels, key=labels.count)
        ]
    total = len(SENTENCES) * len(PEOPLE[kind])
    print(f"{len(flipped)} of {total} flipped: {flipped}")
    assert len(flipped) <= total / 10
