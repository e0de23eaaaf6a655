import gzip
import json

import pytest

from sentuit import SentuitError
from sentuit.files.labelled import Labelled, Mark, read_labelled
from sentuit.files.results import result_header, result_rows

TASS = """<?xml version="1.0" encoding="UTF-8"?>
<tweets><tweet><content>pan & vino &lt;3<![CDATA[ & más]]></content><lang>{lang}</lang>
<sentiment><polarity><value>P</value></polarity></sentiment></tweet></tweets>"""


@pytest.fixture
def read(tmp_path):
    def tweets(name, content, **options):
        (tmp_path / name).write_text(content)
        return read_labelled([tmp_path / name], **options)

    return tweets


@pytest.mark.parametrize(
    ("name", "lang", "variant"),
    [
        ("a.xml", "uy", "UY"),
        ("intertass_mx_dev.xml", "es", "MX"),
        ("intertass_es_dev.xml", "es", "ES"),
    ],
)
def test_tass_xml_with_a_bare_ampersand(read, name, lang, variant):
    assert read(name, TASS.format(lang=lang)) == [Labelled("pan & vino <3 & más", "P", variant)]


def test_usual_spellings_in_tables_and_json(read):
    table = read(
        "a.csv", "Texto;Sentimiento;Fecha\na;Positivo;01/02/2026\nb; neg ;\nc;NEUTRAL;\nd;None;\n"
    )
    assert [tweet.label for tweet in table] == ["P", "N", "NEU", "NONE"]
    assert read("a.jsonl", '{"Text": "a", "polarity": "pos", "variant": "es-CR"}') == [
        Labelled("a", "P", "CR")
    ]


def test_of_several_names_for_a_field_the_usual_one_wins(read):
    row = '{"tweet": "https://example.org", "text": "a", "polarity": "N", "label": "P"}'
    assert read("a.jsonl", row) == [Labelled("a", "P")]


def test_lang_names_a_variant_only_if_it_is_not_just_the_language(read):
    assert [tweet.variant for tweet in read("a.csv", "text,label,lang\na,P,es\nb,N,en\n")] == [
        None,
        None,
    ]
    assert [tweet.variant for tweet in read("a.csv", "text,label,lang\na,P,es\nb,N,pe\n")] == [
        "ES",
        "PE",
    ]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "text,label\na,P\nb,1\n", "line 3: the label '1'"),
        ("a.csv", "text,nota\na,P\n", "--field label="),
        ("a.csv", "text,label\n", "no labelled tweets"),
        ("a.txt", "hola\n", "text and label columns"),
        ("a.xml", "<tweets><tweet>", "not well-formed"),
    ],
)
def test_bad_files_name_the_cause(read, name, content, cause):
    with pytest.raises(SentuitError, match=cause):
        read(name, content)


def test_a_sheet_that_is_partly_filled_in_and_saved_by_excel(tmp_path, caplog):
    sheet = (
        "id;text;label\r\n2,02878E+18;'@ana qué día;p\r\n2;sin leer;\r\n3;no;  \r\n4;fatal;N\r\n"
    )
    (tmp_path / "sheet.csv").write_bytes(sheet.encode("cp1252"))
    assert read_labelled([tmp_path / "sheet.csv"]) == [
        Labelled("@ana qué día", "P"),
        Labelled("fatal", "N"),
    ]
    assert "left out 2 of 4 rows" in caplog.text


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_tass_xml_that_an_editor_saved_in_another_encoding(tmp_path, encoding):
    xml = TASS.format(lang="uy")
    for content in (xml, xml.replace("UTF-8", encoding)):
        (tmp_path / "a.xml").write_bytes(content.encode(encoding))
        assert read_labelled([tmp_path / "a.xml"]) == [Labelled("pan & vino <3 & más", "P", "UY")]


def test_gzipped_tass_xml(tmp_path):
    (tmp_path / "a.xml.gz").write_bytes(gzip.compress(TASS.format(lang="uy").encode()))
    assert [tweet.variant for tweet in read_labelled([tmp_path / "a.xml.gz"])] == ["UY"]


def test_texts_are_those_that_label_reads(read):
    rows = [
        {"text": "cort…", "extended_tweet": {"full_text": "entero"}, "label": "P"},
        {"content": "<p>hola</p>", "spoiler_text": "Aviso", "account": {}, "label": "N"},
        {"data": {"text": "dentro", "id": 1.5, "created_at": "ayer"}, "label": "NEU"},
    ]
    assert read("a.jsonl", "\n".join(map(json.dumps, rows))) == [
        Labelled("entero", "P"),
        Labelled("Aviso\n\nhola", "N"),
        Labelled("dentro", "NEU"),
    ]


def test_cut_and_escaped_texts_are_restored_as_by_label(read):
    whole = "Fui a la oficina a las nueve y todo fue un desastre"
    rows = [
        {"text": f"RT @ana: {whole[:30]}…", "original": whole, "label": "N"},
        {"id": '"7"', "text": '"hola"', "label": "P"},
    ]
    tweets = read("a.jsonl", "\n".join(map(json.dumps, rows)))
    assert [tweet.text for tweet in tweets] == [whole, "hola"]


def test_the_user_names_the_column_of_labels(read):
    table = "text,polarity,Mi nota\na,P,neg\n"
    assert read("a.csv", table, fields="label=mi nota") == [Labelled("a", "N")]


def test_names_that_are_marked_in_the_text(read):
    assert read("a.tsv", "label\ttext\nN?\t😡 ⟦Nubo|N⟧ y ⟦Hoy|X⟧ ⟦La Telvia|P?⟧\n") == [
        Labelled(
            "😡 Nubo y Hoy La Telvia",
            "N",
            targets=(Mark(2, 6, "N"), Mark(9, 12, "X"), Mark(13, 22, "P", doubtful=True)),
        )
    ]
    assert read("a.tsv", "text\n⟦Nubo|P⟧ va bien\nsin nombres\n") == [
        Labelled("Nubo va bien", None, targets=(Mark(0, 4, "P"),))
    ]
    with pytest.raises(SentuitError, match="line 2: the label 'Q'"):
        read("a.tsv", "text\n⟦Nubo|Q⟧ va bien\n")


RESULT = {
    "id": "1",
    "text": "@ana Nubo falla",
    "polarity": "N",
    "scores": {"N": 0.7, "NEU": 0.1, "NONE": 0.2, "P": 0.0},
    "variant_source": "detected",
    "model": "some",
    "targets": [{"text": "Nubo", "start": 5, "end": 9, "polarity": "N", "confidence": 0.8}],
}


def test_a_result_teaches_its_scores_and_targets(read):
    taught = Labelled(RESULT["text"], "N", None, (Mark(5, 9, "N", 0.8),), (0.7, 0.1, 0.2, 0), True)
    assert read("a.jsonl", json.dumps(RESULT)) == [taught]
    assert read("a.csv", (result_header() + result_rows([RESULT])).decode()) == [taught]


def test_a_persons_correction_overrules_a_result(read):
    assert read("a.jsonl", json.dumps(RESULT | {"label": "P"})) == [Labelled(RESULT["text"], "P")]
    assert read("a.jsonl", json.dumps(RESULT | {"polarity": "P"}))[0].scores is None


def test_a_subjects_sheet_judges_the_name_where_it_has_one(read):
    sheet = "text,subject,name,label\nNubolandia no es Nubo,nubo,Nubo,P\nel metro,metro,,N\n"
    assert read("a.csv", sheet) == [
        Labelled("Nubolandia no es Nubo", None, targets=(Mark(17, 21, "P"),)),
        Labelled("el metro", "N"),
    ]
