import pytest

from sentuit import SentuitError
from sentuit.counting.matcher import Matcher
from sentuit.counting.queries import check_term
from sentuit.counting.scope import Scope, term_name
from tests.support.counting import result


def matcher_of(*terms):
    matcher = Matcher(Scope(term_name(term)) for term in terms)
    return lambda fields: {scope.name for scope in matcher.matches(result(**fields))}


@pytest.mark.parametrize(
    ("term", "present_in", "absent_from"),
    [
        (
            "Telefónica",
            ["¡TELEFONICA!", "#Telefónica", "Telefónica™", "telefo\u0301nica"],
            ["telefonicas", "@telefonica", "https://telefonica.es", "www.telefonica.es"],
        ),
        (
            "metro",
            ["me\u200btro", "me\x01tro", "\U0001d40cetro", "ay😡metro", "a " * 600 + "metro"],
            ["me😡tro"],
        ),
        ("щи", ["¡ЩИ!"], ["shchi"]),
        ("año", ["AÑO", "an\u0303o"], ["ano", "baño"]),
        ("#5G", ["el #5g llega"], ["el 5g llega"]),
        ("@banco", ["hola @Banco:"], ["banco", "@banco_mx", "yo@banco.es"]),
        (
            "real  madrid",
            ["el Real\nMadrid", "real real #madrid"],
            ["madrid real", "es real. Madrid"],
        ),
        ("AT&T", ["at&amp;t"], ["at t"]),
        ("😡", ["https://t.co/abc😡"], ["https://t.co/abc"]),
        ("❤️", ["te quiero❤"], ["💔"]),
    ],
)
def test_whole_words_whatever_their_case_or_accents(term, present_in, absent_from):
    matcher = matcher_of(term)
    assert [text for text in present_in + absent_from if matcher({"text": text})] == present_in


def test_overlapping_terms_each_count_once():
    matcher = matcher_of("real", "real madrid", "madrid", "#madrid")
    assert matcher({"text": "real #madrid real madrid"}) == {
        "real",
        "real madrid",
        "madrid",
        "#madrid",
    }


@pytest.mark.parametrize("term", [" ", "x" * 201, "https://example.org"])
def test_terms_that_could_never_match_are_refused(term):
    with pytest.raises(SentuitError, match="cannot track"):
        check_term(term)


@pytest.mark.parametrize(
    "term",
    [
        "A OR B",
        "a AND b",
        "a -b",
        "-a",
        "from:acme",
        "a is:reply",
        "tel*",
        "#*tel",
        '"a b"',
        "“a b”",
    ],
)
def test_a_term_that_looks_like_a_query_is_refused_with_the_way_to_write_it(term):
    with pytest.raises(SentuitError, match="sentuit track add --name NAME") as refusal:
        check_term(term)
    assert term in str(refusal.value)


@pytest.mark.parametrize(
    "term",
    [
        "Coca-Cola",
        "AT&T",
        "10:30",
        ":)",
        "Frente Unido (FU)",
        "trick or treat",
        "p*ta",
        "-5 grados",
    ],
)
def test_ordinary_terms_with_signs_are_accepted(term):
    check_term(term)
    assert matcher_of(term)({"text": f"y {term} hoy"})


@pytest.mark.parametrize("term", ["A OR B", "tel*", "from:acme"])
def test_a_stored_term_that_looks_like_a_query_still_matches_word_for_word(term):
    matcher = matcher_of(term)
    assert matcher({"text": f"dijo {term}"})
    assert not matcher({"text": "a b tele", "author": "acme"})


def test_a_stored_term_without_words_keeps_its_key_and_matches_nothing():
    assert not matcher_of("https://", "a")({"text": "https:// y"})
