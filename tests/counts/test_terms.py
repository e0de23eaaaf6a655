import pytest

from sentuit import SentuitError
from sentuit.counts.terms import Matcher, term_key


@pytest.mark.parametrize(
    ("term", "found_in", "absent_from"),
    [
        (
            "Telefónica",
            ["¡TELEFONICA!", "#Telefónica", "Telefónica™", "telefo\u0301nica"],
            ["telefonicas", "@telefonica", "https://telefonica.es", "www.telefonica.es"],
        ),
        ("año", ["AÑO", "an\u0303o"], ["ano", "baño"]),
        ("#5G", ["el #5g llega"], ["el 5g llega"]),
        ("@banco", ["hola @Banco:"], ["banco", "@banco_mx", "yo@banco.es"]),
        (
            "real  madrid",
            ["el Real\nMadrid", "real real #madrid"],
            ["madrid real", "es real. Madrid"],
        ),
        ("AT&T", ["at&amp;t"], ["at t"]),
        ("❤️", ["te quiero❤"], ["💔"]),
    ],
)
def test_whole_words_whatever_their_case_or_accents(term, found_in, absent_from):
    matcher = Matcher([term_key(term)])
    assert [text for text in found_in + absent_from if matcher.terms_in(text)] == found_in


def test_overlapping_terms_each_count_once():
    matcher = Matcher(map(term_key, ["real", "real madrid", "madrid", "#madrid"]))
    assert matcher.terms_in("real #madrid real madrid") == {
        "real",
        "real%20madrid",
        "madrid",
        "%23madrid",
    }


@pytest.mark.parametrize("term", [" ", "x" * 201, "https://example.org"])
def test_terms_that_could_never_match_are_refused(term):
    with pytest.raises(SentuitError, match="cannot track"):
        term_key(term)
