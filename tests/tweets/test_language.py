import pytest

from sentuit.tweets.language import LanguageCheck
from tests.support.samples import SPANISH

FOREIGN = {
    "en": [
        "cant believe the train is late again, third time this week",
        "@friend happy birthday!! hope you have an amazing day 🎉",
        "just watched the new episode and honestly im not impressed",
        "anyone know a good place for lunch near the office?",
    ],
    "pt": [
        "não acredito que o ônibus atrasou de novo, que raiva",
        "@amiga parabéns!! que vc tenha um dia maravilhoso 🎉",
        "acabei de ver o episódio novo e achei muito fraco kkkk",
        "alguém conhece um lugar bom pra almoçar perto do centro?",
    ],
    "fr": [
        "encore un train en retard, j'en peux plus de cette ligne",
        "@amie joyeux anniversaire !! passe une super journée 🎉",
        "je viens de voir le nouvel épisode, franchement bof",
        "quelqu'un connaît un bon resto près du bureau ?",
    ],
    "it": [
        "il treno è di nuovo in ritardo, non ne posso più",
        "@amica tanti auguri!! ti auguro una giornata bellissima 🎉",
        "ho appena visto la nuova puntata e non mi è piaciuta",
        "qualcuno conosce un buon posto per pranzare in centro?",
    ],
    "de": [
        "der zug hat schon wieder verspätung, ich kann nicht mehr",
        "@freundin alles gute zum geburtstag!! hab einen schönen tag 🎉",
        "gerade die neue folge gesehen und bin echt enttäuscht",
        "kennt jemand ein gutes restaurant in der nähe?",
    ],
}


@pytest.fixture(scope="module")
def check():
    return LanguageCheck()


def test_nine_in_ten_posts_in_other_languages_are_named(check):
    named = [
        check.other_language(text) == code for code, texts in FOREIGN.items() for text in texts
    ]
    assert sum(named) >= 0.9 * len(named)


def test_spanish_short_and_wordless_posts_stay(check):
    wordless = [
        "😍" * 30,
        "ok",
        "love it",
        "jajajajajajajajajajajajajaja",
        "#ThrowbackThursday @the_best https://example.org/this-is-english",
    ]
    assert not [
        text
        for text in [*wordless, *(tweet["text"] for tweet in SPANISH)]
        if check.other_language(text)
    ]
