"""What the shipped model makes of each kind of tweet. None of these texts taught or chose it.

A model wrote and labelled them. `N/NEU` accepts either label. `pytest -rP` prints the shares.
"""

from statistics import mode

import pytest

from sentuit.tweets.post import Reject

CASES = {
    "negation": """
        N a nadie le gustó el concierto | N jamás me sentí bienvenido en esa empresa
        N ninguna de las promesas se cumplió | N ni la comida ni el trato valieron la pena
        N tampoco estoy satisfecha con el cambio | N esto dista mucho de ser un buen servicio
        N la serie no tiene nada de gracia | N dejó de ser un lugar agradable
        N me quedé sin ganas de volver | P jamás me ha decepcionado esta marca
        P el viaje salió sin un solo contratiempo | P nunca había comido tan bien
        P no hay nada mejor que un domingo así | P ya no me duele nada, qué alivio""",
    "pero and aunque": """
        N/NEU la pantalla es preciosa, pero la batería es un desastre
        N/NEU empezó muy bien pero terminó siendo un aburrimiento
        N/NEU aunque el personal es amable, la habitación daba asco
        N/NEU quería que me encantara, pero es malísima
        N/NEU gracias por responder, pero sigo con el mismo problema
        P/NEU el examen fue durísimo pero aprobé y estoy feliz
        P/NEU aunque tardó un poco, el resultado es espectacular
        P/NEU tenía miedo, pero fue una experiencia maravillosa
        P/NEU es caro, pero vale cada centavo | NEU hay cosas buenas, aunque también cosas malas""",
    "complaints with no emotive word": """
        N pedí la baja en marzo y me siguen facturando | N van cuatro llamadas y nadie me da fecha
        N el paquete figura como entregado y aquí no ha llegado
        N el cajero se quedó con mi tarjeta y no me la devuelven
        N contraté 300 megas y me llegan 20 | N llevamos tres horas en la puerta de embarque
        N me mandaron otra talla por segunda vez | N desde el lunes sin agua en todo el barrio
        N subieron la tarifa sin decir nada | N la sopa vino fría y faltaba la bebida""",
    "praise with no emotive word": """
        P pedí ayuda por el chat y me lo arreglaron al momento
        P el pedido llegó antes de tiempo y completo | P cinco estrellas para el conductor
        P me cambiaron el equipo sin poner ninguna pega
        P repetiremos seguro el año que viene | P con ustedes me quedo para siempre
        P así deberían atender en todos los bancos | P no dejamos ni una miga en el plato
        P me explicaron todo con paciencia y salí con el trámite hecho | P se ganaron un cliente""",
    "emoji on their own": """
        N 😠 | N 🤢 | N 😤😤 | N 😩 | N 😖 | N 🖕 | N 😔 | P 🤩 | P 😊 | P 🎉🎉 | P 💖 | P 🙌""",
    "more slang": """
        P la fiesta estuvo padrísima | P re copado el recital | P qué bacano ese plan, parce
        P el concierto fue la caña | P la raja el asado po | P qué chiva estuvo el paseo
        N qué gacho lo que hicieron | N qué garrón lo de hoy | N qué mamera esta fila
        N menuda chapuza de obra | N me da lata todo esto | N qué ladilla con este tráfico""",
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
NAMES = (
    "Quispe Etxeberria Maduro Sheinbaum Zalduendo Wojcik Telcel Santander Nubetel Zyxtra".split()
)
OPINIONS = ["Mañana habla {} en la radio", "Me quedo con {}, sin duda", "Otra vez {} con lo mismo"]
FACTS = (
    "La biblioteca municipal está en la avenida central. Abre de lunes a sábado y tiene tres salas "
    "de lectura. El carné se tramita en el mostrador de la planta baja. "
)


def wrong_cases(labeller, kind):
    """The texts that get another label, and how many there are in all."""
    lines = CASES[kind].strip().splitlines()
    cases = [case.strip().split(" ", 1) for line in lines for case in line.split("|")]
    results = labeller.label([text for _, text in cases])
    wrong = [
        text
        for (labels, text), result in zip(cases, results, strict=True)
        if isinstance(result, Reject) or result["polarity"] not in labels.split("/")
    ]
    return wrong, len(cases)


@pytest.mark.parametrize("kind", CASES)
def test_each_kind_is_mostly_right(labeller, kind):
    wrong, total = wrong_cases(labeller, kind)
    print(f"{total - len(wrong)} of {total} right; wrong: {wrong}")
    assert len(wrong) <= total / 4


def test_nine_cases_in_ten_are_right(labeller):
    wrong, totals = zip(*(wrong_cases(labeller, kind) for kind in CASES), strict=True)
    print(f"{sum(map(len, wrong))} of {sum(totals)} wrong")
    assert sum(map(len, wrong)) <= sum(totals) / 10


@pytest.mark.parametrize("repeats", [1, 2, 12])
def test_a_long_post_that_ends_in_a_complaint_is_negative(labeller, repeats):
    facts = FACTS * repeats
    results = labeller.label(
        [facts, facts + "Me cobraron una multa que no debía y nadie contesta."]
    )
    assert [result["polarity"] for result in results] == ["NONE", "N"]


def test_a_surname_or_brand_seldom_changes_a_label(labeller):
    changed = []
    for sentence in OPINIONS:
        results = labeller.label([sentence.format(name) for name in NAMES])
        usual = mode(result["polarity"] for result in results)
        changed += [result["text"] for result in results if result["polarity"] != usual]
    print(f"{len(changed)} of {len(OPINIONS) * len(NAMES)} changed: {changed}")
    assert len(changed) <= len(OPINIONS) * len(NAMES) / 10


@pytest.mark.parametrize("kind", PEOPLE)
def test_a_neutral_sentence_has_no_sentiment_whoever_it_is_about(labeller, kind):
    texts = [sentence.format(who) for sentence in SENTENCES for who in PEOPLE[kind]]
    wrong = [result["text"] for result in labeller.label(texts) if result["polarity"] != "NONE"]
    print(f"{len(wrong)} of {len(texts)} are not NONE: {wrong}")
    assert len(wrong) <= len(texts) / 10
