"""Labelled nonsense that is easy to learn: one word gives the class, and one the country."""

SIGNS = {
    "N": ["fatal", "horrible"],
    "NEU": ["regular", "depende"],
    "NONE": ["martes", "oficina"],
    "P": ["genial", "encanta"],
}
DIALECT = {"ES": "vale", "MX": "wey", "PE": "causa", "CR": "mae", "UY": "bo"}
FILLERS = "el la de que y en un por con para hoy todo esto muy mi hermano".split()
WORDS = [*FILLERS, *(word for words in SIGNS.values() for word in words)]


def made_up(draw, count, country=None, signs=SIGNS):
    for number in range(count):
        label = list(signs)[number % len(signs)]
        words = [*draw.choices(FILLERS, k=draw.randint(3, 6)), draw.choice(signs[label])]
        draw.shuffle(words)
        yield " ".join(words + ([DIALECT[country]] if country else [])), label
