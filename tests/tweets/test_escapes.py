import json
from urllib.parse import quote, quote_plus

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.samples import read

TEXT = "¡Qué día, señora!\nNo vuelvo 😡"


def restored(text, **fields):
    return read({"text": text} | fields).text


@pytest.mark.parametrize(
    "spoiled",
    [
        str(TEXT.encode()),
        str(TEXT.encode())[2:-1],
        ascii(TEXT),
        "u" + ascii(TEXT),
        json.dumps(TEXT),
        json.dumps(json.dumps(TEXT)),
        str(str(TEXT.encode()).encode()),
        str(TEXT.encode())[:-1],
        quote(TEXT),
        quote_plus(TEXT),
        TEXT.encode().decode("latin-1").translate({at: f"\\{at:o}" for at in range(128, 256)}),
        TEXT.replace("😡", "\\u{1F621}"),
        TEXT.replace("\n", "<br/>").replace("día", '<a href="https://example.org">día</a>'),
        json.dumps(TEXT)[1:-1],
        json.dumps(TEXT, ensure_ascii=False),
        TEXT.replace("\n", "\\n"),
        TEXT.replace("😡", "\\U0001f621"),
        TEXT.replace("😡", "<U+0001F621>").replace("é", "<U+00E9>"),
        TEXT.replace("😡", "<f0><9f><98><a1>").replace("ñ", "<f1>"),
        TEXT.replace("😡", "<ed><U+00A0><U+00BD><ed><U+00B8><U+00A1>"),
        *(TEXT.encode().decode(wrong) for wrong in ("cp1252", "latin-1", "mac-roman", "cp437")),
        TEXT.encode().decode("latin-1").encode().decode("latin-1"),
        "<p>¡Qué día, <b>señora</b>!<br>No vuelvo &#128545;</p>",
    ],
)
def test_a_spoiled_text_is_restored(spoiled):
    assert restored(spoiled) == TEXT
    assert read(spoiled.encode()).text == TEXT


@pytest.mark.parametrize(
    "text",
    [
        '"Volveré" dijo, y "no volvió"',
        "sube 5%, 20%20 veces",
        "usa <br> para saltar",
        "b'hola",
        "'así' de fácil",
        "¯\\_(ツ)_/¯ \\o/",
        "sí\\no, da igual",
        "guárdalo en C:\\nuevo\\notas",
        "el \\n de Python",
        "la á se escribe \\u00e1",
        "te quiero <3 <de> verdad &amp; más",
        "NÃO sé, âme",
        "b'cause sí",
    ],
)
def test_what_an_author_typed_stays(text):
    assert restored(text) == text
    assert read(text.encode()).text == text


def test_quotation_marks_are_typed_in_a_field_but_make_a_whole_message_a_json_string():
    assert restored('"Todo es mentira"') == '"Todo es mentira"'
    assert read(b'"Todo es mentira"').text == "Todo es mentira"
    assert read(json.dumps('"Todo es mentira"').encode()).text == '"Todo es mentira"'


def test_other_cells_show_that_a_text_is_escaped():
    assert restored("hola\\nque tal", **{"referenced_tweets.retweeted.id": ""}) == "hola\nque tal"
    assert restored('"hola"', id='"7"') == "hola"


@given(st.text("abcñáéü¿¡ \n'\"😡😍", min_size=1).filter(str.strip))
def test_any_text_survives_python_bytes(text):
    assert restored(str(text.encode())) == text
