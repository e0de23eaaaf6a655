import csv
import gzip
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sentuit import SentuitError
from sentuit.files.formats import read_file
from sentuit.files.json_values import json_values
from sentuit.settings.files import FileSettings
from sentuit.tweets.messages import MessageReader
from sentuit.tweets.post import MAX_RECORD_BYTES, Reject

TEXTS = ['qué día, "genial"; de verdad', "dos\nlíneas", "=1+1 😍"]
POSTS = [{"id": str(number), "text": text} for number, text in enumerate(TEXTS)]


@pytest.fixture
def read(tmp_path):
    def items(content, name="file", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        settings = FileSettings(**options)
        lines, read_message = read_file(path, settings), MessageReader(settings).read
        return [
            item
            for _, content in lines
            for item in ([content] if isinstance(content, Reject) else read_message(content))
        ]

    return items


def texts(items):
    return [item.reason if isinstance(item, Reject) else item.text for item in items]


def table(separator, header=("id", "text"), rows=None, **dialect):
    out = io.StringIO()
    csv.writer(out, delimiter=separator, **dialect).writerows([header, *(rows or enumerate(TEXTS))])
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
    "titled.csv": "sep=;\r\nTweet;\r\n;\r\n" + table(";") + ";\r\n\r\n",
    "unnamed": table(","),
    "unnamed, with one known column": table(",", header=("usuario", "texto")),
    "joined.csv": table(",", rows=[(0, TEXTS[0])]) + table(",", rows=list(enumerate(TEXTS))[1:]),
    "mac.csv": table(",", lineterminator="\r", quoting=csv.QUOTE_ALL),
    "one-column.csv": table(",", ["text"], [[text] for text in TEXTS]),
}


@pytest.mark.parametrize("name", LAYOUTS)
@pytest.mark.parametrize("saved", ["plain", "with a byte order mark", "gzipped"])
def test_every_layout_gives_the_same_posts(read, name, saved):
    content = LAYOUTS[name].encode("utf-8" if saved == "plain" else "utf-8-sig")
    assert texts(read(gzip.compress(content) if saved == "gzipped" else content, name)) == TEXTS


def test_plain_lines_may_start_with_brackets_or_say_text(read):
    lines = ["[VIDEO] mira esto", "texto", "hola, mensaje, adiós", "{sin llaves}"]
    assert texts(read("\n".join(lines))) == lines


@pytest.mark.parametrize(
    "content",
    [
        b"uno\ncaf\xe9\ndos",
        b"id,text\n1,uno\n2,caf\xe9\n3,dos",
        b'[{"text":"uno"},{"text":"caf\xe9"},{"text":"dos"}]',
    ],
)
def test_bad_bytes_spoil_only_their_own_record(read, content):
    assert texts(read(content)) == ["uno", "not_utf8", "dos"]


@pytest.mark.parametrize("separator", [",", "\t"])
def test_a_stray_quote_swallows_no_rows(read, separator):
    rows = ["id,text", '1,"sin cerrar', "2,dos", '3,"cita" y más', "4,cuatro"]
    found = read("\n".join(rows).replace(",", separator), "file.csv")
    assert texts(found) == ['"sin cerrar', "dos", '"cita" y más', "cuatro"]


def test_unquoted_tsv_whose_quotes_happen_to_pair_up(read):
    assert texts(read('id\ttext\n1\t"abre\n2\tcierra"\n')) == ['"abre', 'cierra"']


def test_rows_that_cannot_be_trusted_are_rejected_by_cause(read):
    rows = (
        "id,text,fecha\n1,uno,dos,tres\n1.43628E+18,a,\n3,b,01/03/2026 9:05\n4,c,13/03/2026 9:05\n"
    )
    found = read(rows, "file.csv")
    assert texts(found) == ["bad_row", "bad_field", "bad_field", "c"]
    assert "--date-order" in found[2].detail
    assert read(rows, "file.csv", date_order="dmy")[2].created_at == "2026-03-01T09:05:00Z"


def test_a_country_column_gives_the_variant_but_a_language_column_does_not(read):
    found = read("text,país,lang\na,Perú,es\nb,Alemania,es\n", "file.csv")
    assert [post.variant for post in found] == ["PE", None]


def test_a_row_is_not_taken_for_the_header(read):
    with pytest.raises(SentuitError, match="--text-column"):
        read("n,opinión,tipo\n1,me encanta,Tweet\n2,lo odio,Reply\n", "file.csv")


def test_a_date_and_a_time_in_two_columns(read):
    (post,) = read("fecha;hora;texto\n21/03/2026;9:05;hola\n", "file.csv")
    assert post.created_at == "2026-03-21T09:05:00Z"


def test_an_unusual_text_column(read):
    with pytest.raises(SentuitError, match="--text-column"):
        read("n,opinión\n1,hola\n", "file.csv")
    assert texts(read("n,opinión\n1,hola\n", "file.csv", text_column="Opinión")) == ["hola"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("text\nhola".encode("utf-16"), "UTF-16"),
        (b"PK\x03\x04", "workbook"),
        (gzip.compress(b"hola\n" * 99)[:-9], "cannot read"),
        ('// exported\n[\n{"text": "a"}]', "a comment"),
        ("<?xml version='1.0'?>\n<tweets/>", "is XML"),
    ],
    ids=["utf-16", "xlsx", "cut gzip", "comment", "xml"],
)
def test_files_that_cannot_be_read_say_why(read, content, cause):
    with pytest.raises(SentuitError, match=cause):
        read(content)


def test_an_endless_line_is_refused_and_the_next_is_read(read):
    assert texts(read(b"a" * (2 * MAX_RECORD_BYTES + 5) + b"\nhola")) == ["too_large", "hola"]


def test_a_cut_array_keeps_what_is_whole(read):
    assert texts(read(json.dumps(POSTS)[:-9])) == [*TEXTS[:2], "bad_json"]


@given(
    st.lists(st.dictionaries(st.text(), st.text('"\\[]{},\na') | st.lists(st.integers()))),
    st.integers(1, 9),
)
def test_an_array_is_cut_into_its_elements_wherever_its_chunks_end(objects, size):
    document = json.dumps(objects, indent=1).encode()
    chunks = (document[start : start + size] for start in range(0, len(document), size))
    assert [json.loads(element) for element in json_values(chunks)] == objects
