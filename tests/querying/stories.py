"""Results that tell a story: a quiet term, and then an outage with a copied post in it."""

import random

from tests.support.counting import result

_EVERYDAY = """tienda factura plan datos móvil amigo mañana oferta cliente fibra casa trabajo
partido serie precio llamada semana ciudad nuevo contrato recarga saldo equipo regalo
música""".split()
COPIED = "Todos a cancelar el contrato con Movistar ya mismo, que nos devuelvan el dinero #Boicot"


def outage(at, hours_before=30):
    """Ten tweets an hour, and then 300 angry ones in the minute `at`, 60 of them near copies."""
    words = random.Random(0)

    def text(*more):
        return " ".join(["movistar", *more, *words.sample(_EVERYDAY, 6)])

    quiet = [
        result(["P", "N", "NONE"][n % 3], at - 360 * n, text=text(), model="a")
        for n in range(10 * hours_before, 0, -1)
    ]
    texts = [text("sin", "señal", "#Apagón") for _ in range(240)]
    texts += [f"@vecino{n} {COPIED} {'😡' * (n % 2)} https://t.co/{n}" for n in range(60)]
    return quiet + [result("N", at + n % 60, text=each, model="a") for n, each in enumerate(texts)]
