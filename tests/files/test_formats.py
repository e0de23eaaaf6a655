import bz2
import csv
import gzip
import io
import json
import lzma
import pickle
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sentuit import SentuitError
from sentuit.files.json_documents import json_values
from sentuit.tweets.post import MAX_RECORD_BYTES

TEXTS = ['qué día, "genial"; de verdad', "dos\nlíneas", "=1+1 😍"]
POSTS = [{"id": str(number), "text": text} for number, text in enumerate(TEXTS)]


def table(separator, header=("id", "text"), rows=None, **dialect):
    out = io.StringIO()
    csv.writer(out, delimiter=separator, **dialect).writerows([header, *(rows or enumerate(TEXTS))])
    return out.getvalue()


def rewrapped(text, padding=()):
    """As an Excel that expects semicolons opens and saves CSV."""
    out = io.StringIO()
    rows = [line.split(";") + list(padding) for line in text.splitlines()]
    csv.writer(out, delimiter=";").writerows(rows)
    return out.getvalue()


LAYOUTS = {
    "lines.jsonl": "\n\n".join(map(json.dumps, POSTS)),
    "array.json": json.dumps(POSTS),
    "indented.json": json.dumps(POSTS, indent=2, ensure_ascii=False),
    "strings.json": json.dumps(TEXTS),
    "page.json": json.dumps({"data": POSTS}, indent=1),
    "objects.json": "\n".join(json.dumps(post, indent=2) for post in POSTS),
    "comma.csv": table(","),
    "SEMICOLON.CSV": table(";", header=(" ID ", "Texto")),
    "tab.tsv": table("\t"),
    "quoted.csv": table("|", quoting=csv.QUOTE_ALL),
    "carets": table("^"),
    "backslashes.csv": table(",", quoting=csv.QUOTE_ALL, doublequote=False, escapechar="\\"),
    "spaces": table(" ", quoting=csv.QUOTE_ALL),
    "strings.jsonl": "\n".join(json.dumps(text, ensure_ascii=False) for text in TEXTS),
    "titled.csv": "sep=;\r\nTweet;\r\n;\r\n" + table(";") + ";\r\n\r\n",
    "unnamed": table(","),
    "unnamed, with one known column": table(",", header=("usuario", "texto")),
    "joined.csv": table(",", rows=[(0, TEXTS[0])]) + table(",", rows=list(enumerate(TEXTS))[1:]),
    "mac.csv": table(",", lineterminator="\r", quoting=csv.QUOTE_ALL),
    "one-column.csv": table(",", ["text"], [[text] for text in TEXTS]),
    "one-column.txt": table(",", ["Tweet"], [[text] for text in TEXTS]),
    "hint and padded title": "sep=;\nInforme de marzo;;\n;;\n" + table(";"),
    "rewrapped.csv": rewrapped(table(",")),
    "rewrapped and padded": rewrapped(table(","), ["", ""]),
    "spaced.csv": "id, text\n" + table(",", quoting=csv.QUOTE_NONNUMERIC).replace(',"', ', "')[14:],
    "tweets.js": "window.YTD.tweets.part0 = " + json.dumps([{"tweet": post} for post in POSTS]),
    "named list.json": json.dumps({"count": 3, "results": POSTS}, indent=1),
    "pandas columns.json": json.dumps(
        {"id": dict(enumerate("abc")), "text": dict(enumerate(TEXTS))}
    ),
    "pandas index.json": json.dumps(dict(enumerate(POSTS)), indent=4),
    "pandas split.json": json.dumps({"columns": ["id", "text"], "data": list(enumerate(TEXTS))}),
    "pandas table.json": json.dumps({"schema": {"fields": [{"name": "id"}]}, "data": POSTS}),
    "pandas series.json": json.dumps(dict(enumerate(TEXTS))),
    "lists.json": json.dumps({"id": [0, 1, 2], "text": TEXTS}),
    "rows.json": json.dumps([["id", "text"], *enumerate(TEXTS)]),
}
SAVED = {
    "plain": str.encode,
    "with a byte order mark": lambda text: text.encode("utf-8-sig"),
    "as UTF-16": lambda text: text.encode("utf-16"),
    "gzipped": lambda text: gzip.compress(text.encode("utf-8-sig")),
    "with xz": lambda text: lzma.compress(text.encode()),
}


@pytest.mark.parametrize("name", LAYOUTS)
@pytest.mark.parametrize("saved", SAVED)
def test_every_layout_gives_the_same_posts(texts, name, saved):
    assert texts(SAVED[saved](LAYOUTS[name]), name) == TEXTS


def test_the_first_line_tells_json_strings_from_quotations(texts):
    assert texts('"uno"\n"dos"\n') == ["uno", "dos"]
    assert texts('uno\n"dos"\n') == ["uno", '"dos"']


def test_a_table_drawn_in_text(texts):
    assert texts("| id | text |\n|---|:--|\n| 1 | hola |\n") == ["hola"]
    assert texts(" id | text\n----+-----\n  1 | hola\n") == ["hola"]


def test_plain_lines_may_start_with_brackets_or_say_text(texts):
    lines = ["[VIDEO] mira esto", "texto", "hola, mensaje, adiós", "{sin llaves}"]
    assert texts("\n".join(lines)) == lines


@pytest.mark.parametrize(
    "content",
    [
        b"uno\ncaf\xe9\ndos",
        b"id,text\n1,uno\n2,caf\xe9\n3,dos",
        b'[{"text":"uno"},{"text":"caf\xe9"},{"text":"dos"}]',
    ],
)
def test_bad_bytes_spoil_only_their_own_record(texts, content):
    assert texts(content.replace(b"uno", "uno 😍".encode())) == ["uno 😍", "not_utf8", "dos"]


@pytest.mark.parametrize("separator", [",", "\t"])
def test_a_stray_quote_swallows_no_rows(texts, separator):
    rows = ["id,text", '1,"sin cerrar', "2,dos", '3,"cita" y más', "4,cuatro"]
    assert texts("\n".join(rows).replace(",", separator), "file.csv") == [
        '"sin cerrar',
        "dos",
        '"cita" y más',
        "cuatro",
    ]


def test_unquoted_tsv_whose_quotes_happen_to_pair_up(texts):
    assert texts('id\ttext\n1\t"abre\n2\tcierra"\n') == ['"abre', 'cierra"']


def test_rows_that_cannot_be_trusted_are_rejected_by_cause(read, texts):
    rows = (
        "id,text,fecha\n1,uno,dos,tres\n1.43628E+18,a,\n3,b,01/03/2026 9:05\n4,c,13/03/2026 9:05\n"
    )
    assert texts(rows, "file.csv") == ["bad_row", "a", "b", "c"]
    assert read(rows, "file.csv")[2].created_at == "2026-03-01T09:05:00Z"


def test_a_country_column_gives_the_variant_but_a_language_column_does_not(read):
    posts = read("text,país,lang\na,Perú,es\nb,Alemania,es\n", "file.csv")
    assert [post.variant for post in posts] == ["PE", None]


def test_a_row_is_not_taken_for_the_header(read):
    with pytest.raises(SentuitError, match="--text-column"):
        read("n,opinión,tipo\n1,me encanta,Tweet\n2,lo odio,Reply\n", "file.csv")


def test_a_date_and_a_time_in_two_columns(read):
    (post,) = read("fecha;hora;texto\n21/03/2026;9:05;hola\n", "file.csv")
    assert post.created_at == "2026-03-21T09:05:00Z"


def test_an_unusual_text_column(read, texts):
    with pytest.raises(SentuitError, match="--text-column"):
        read("n,opinión\n1,hola\n", "file.csv")
    assert texts("n,opinión\n1,hola\n", "file.csv", text_column="Opinión") == ["hola"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("text\nhola".encode("utf-16-le"), "--encoding utf-16-le"),
        (b"PK\x03\x04 cut", "not a zip file"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "binary"),
        (b"%PDF-1.7\nhola que tal", "binary"),
        (b"a\n" + random.Random(0).randbytes(1000), "binary"),
        (pickle.dumps(POSTS), "binary"),
        (bz2.compress(b"hola"), "compressed"),
        ("HTTP/2 200\ncontent-type: text/event-stream\n", "curl"),
        ("2026-03-03,me encanta\n" * 2, "--field text=2"),
        ("<!DOCTYPE html>\n<p>hola</p>", "web page"),
        ("n,opinión,nota\n1,me encanta,5\n", "--text-column"),
        ("2026-03-03 10:15:00,me encanta\n" * 2, "--field text=2"),
        ("me encanta;2028776000000000101\n" * 2, "--field text=2"),
        ("1,me encanta\n2,lo odio\n", "--field text=2"),
        ("P\tme encanta\nN\tlo odio\n", "--field text=2"),
        (gzip.compress(b"hola\n" * 99)[:-9], "cannot read"),
        ('// exported\n[\n{"text": "a"}]', "a comment"),
        ("<?xml version='1.0'?>\n<tweets/>", "is XML"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 24 else "",
)
def test_files_that_cannot_be_read_say_why(read, content, cause):
    with pytest.raises(SentuitError, match=cause):
        read(content)


def test_an_endless_line_is_refused_and_the_next_is_read(texts):
    assert texts(b"a" * (2 * MAX_RECORD_BYTES + 5) + b"\nhola") == ["too_large", "hola"]


def test_a_cut_array_keeps_what_is_whole(texts):
    assert texts(json.dumps(POSTS)[:-9]) == [*TEXTS[:2], "bad_json"]


@given(
    st.lists(st.dictionaries(st.text(), st.text('"\\[]{},\na') | st.lists(st.integers()))),
    st.integers(1, 9),
)
def test_an_array_is_cut_into_its_elements_wherever_its_chunks_end(objects, size):
    document = json.dumps(objects, indent=1).encode()
    chunks = (document[start : start + size] for start in range(0, len(document), size))
    assert [json.loads(element) for element in json_values(chunks)] == objects


def test_a_title_above_a_header_is_not_dropped_unseen_from_what_may_be_plain_text(texts):
    for title in ("qué buen día", "Tweets", "¡Tuit!"):
        assert texts(f"{title}\nid,text\n1,hola\n") == ["bad_row", "hola"]
    assert texts("Informe\ntexto;likes\nhola;3\n") == ["bad_row", "hola"]
    lines = ["qué buen día", "mensaje, fecha, hora", "sí, claro, cómo no"]
    assert texts("\n".join(lines)) == lines


@pytest.mark.parametrize("separator", ",;|\t")
def test_a_table_without_a_header_is_read_by_its_columns_numbers(read, separator):
    content = table(separator, (7, "uno, dos, tres, cuatro"))
    posts = read("\n" + content, fields="text=2,id=1")
    assert [post.text for post in posts] == ["uno, dos, tres, cuatro", *TEXTS]
    assert [post.id for post in posts] == ["7", "0", "1", "2"]


def test_the_rest_of_an_unquoted_text_is_no_tweet(texts):
    assert texts("text,id\nprimera,1\ny la segunda\n", "file.csv") == ["primera", "bad_row"]
    assert texts("id,text,likes\n1,sin el final\n", "file.csv") == ["sin el final"]


def test_mastodons_http_stream(read):
    status = json.dumps({"id": "31", "content": "<p>hola</p>", "account": {"id": "1"}})
    stream = f":)\n\nevent: update\ndata: {status}\n\n:thump\nevent: delete\ndata: 30\n\nadiós\n"
    post, delete, reject = read(stream)
    assert (post.text, delete.id, reject.reason) == ("hola", "30", "bad_row")


def test_a_table_in_one_json_object_may_be_larger_than_a_message(texts):
    rows = [f"{number} " + "hola " * 1000 + "fin" for number in range(2000)]
    for indent in (None, 1):
        assert texts(json.dumps({"text": dict(enumerate(rows))}, indent=indent)) == rows
