import json

import pytest

from sentuit.settings import ReadingSettings
from sentuit.tweets import post as limits
from sentuit.tweets.messages import MessageReader, row_message
from tests.support.samples import read, read_all


@pytest.mark.parametrize(
    "text", ["hola", "{hola}", "[VIDEO] mira", '"entre" comillas', "123", "[1, 2]"]
)
def test_bare_text(text):
    assert read(text.encode()).text == text
    assert read(b"\xef\xbb\xbf" + text.encode() + b"\r\n").text == text


@pytest.mark.parametrize("spelled", ["MX", "mx", "es-MX", "es_MX", " México "])
def test_variant_spellings(spelled):
    post = read({"text": "hola", "variant": spelled})
    assert (post.variant, post.variant_source) == ("MX", "given")


@pytest.mark.parametrize(
    ("message", "reason"),
    [
        (b'{"text": "cortado', "bad_json"),
        (b'{ "text": "a"} {"text": "b"}', "bad_json"),
        (b"caf\xe9", "not_utf8"),
        ("hola".encode("utf-16-le"), "not_utf8"),
        ({"text": " "}, "no_text"),
        ({"text": 5}, "no_text"),
        ({"cuerpo": "hola"}, "no_text"),
        ({"meta": {}, "lote": [{"text": "hola"}]}, "no_text"),
        ({"event": "tweet", "payload": "123"}, "no_text"),
        ({"event": "ping"}, "no_text"),
        ({"text": "a", "id": 1.5}, "bad_field"),
        ({"text": "a", "variant": "Narnia"}, "bad_field"),
        ({"text": "a", "created_at": "ayer"}, "bad_field"),
        ({"text": "a", "created_at": "09:05"}, "bad_field"),
        ({"text": "a", "created_at": "01/03/2026"}, "bad_field"),
        ({"text": "a", "created_at": 1e300}, "bad_field"),
        pytest.param({"text": "a" * (limits.MAX_TEXT_LENGTH + 1)}, "too_long", id="long"),
        pytest.param(b"{}" + b" " * 10**6 + b"a", "too_long", id="spaces"),
        pytest.param(b'{"a":[' + b"{}," * 600_000 + b"1]}", "too_large", id="objects"),
        pytest.param({str(key): 1 for key in range(5001)}, "too_large", id="fields"),
        pytest.param(b"a" * (limits.MAX_RECORD_BYTES + 1), "too_large", id="large"),
        pytest.param({"data": [{}] * (limits.MAX_PAGE_POSTS + 1)}, "too_large", id="page"),
        pytest.param(b'{"text":"a","b":' + b"[" * 100 + b"]" * 100 + b"}", "too_deep", id="deep"),
        pytest.param(b'{"a":' * 100_000, "too_deep", id="bottomless"),
    ],
)
def test_rejects_keep_the_original(message, reason):
    original = message if isinstance(message, bytes) else json.dumps(message).encode()
    reject = read(original)
    assert (reject.reason, reject.original) == (reason, original)


def test_half_an_emoji_is_replaced():
    assert read(b'{"text": "genial \\ud83d"}').text == "genial \ufffd"


def test_only_web_addresses_are_passed_on():
    assert read({"text": "a", "url": "javascript:alert(1)"}).url is None


TEXT = 'Qué "pésima" atención, jamás volveré 😡'
TWEET = {"id": 7, "text": TEXT, "truncated": False, "place": None}
JSON = json.dumps(TWEET)


@pytest.mark.parametrize(
    "message",
    [
        json.dumps(JSON),
        json.dumps(json.dumps(JSON)),
        json.dumps(json.dumps(TWEET, indent=2)),
        json.dumps([JSON]),
        str(TWEET),
        str([TWEET]),
        json.dumps(str(TWEET)),
        repr(JSON),
        str(JSON.encode()),
        str(json.dumps(TWEET, ensure_ascii=False).encode()),
        json.dumps({"text": JSON}),
        json.dumps({"message": JSON, "@timestamp": "2026-03-01T09:05:12Z"}),
        json.dumps({"message": "OK", "data": [TWEET]}),
        json.dumps({"event": "new_tweet", "payload": JSON}),
        json.dumps({"tweet": TWEET}),
        json.dumps({"_id": "a", "_source": TWEET}),
        json.dumps({"schema": {}, "payload": {"op": "c", "after": JSON}}),
        f"data: {JSON}",
    ],
)
def test_a_serialised_or_wrapped_tweet_is_opened(message):
    post = read(message.encode())
    assert (post.text, post.id) == (TEXT, "7")


def test_a_json_string_is_decoded():
    assert read(json.dumps(TEXT).encode()).text == TEXT
    assert read(b'"RT @ana: hola"').retweet


@pytest.mark.parametrize(
    ("message", "reason", "cause"),
    [
        ("{'text': 'hola', 'at': datetime.datetime(2026, 3, 1)}", "bad_json", "Python"),
        (str(TWEET)[:-5], "bad_json", "Python"),
        (json.dumps(JSON)[:-5], "bad_json", "Unterminated"),
        ("[object Object]", "bad_json", "printed object"),
        ("Status(_api=<tweepy.api.API>, text='hola')", "bad_json", "printed object"),
        ("Struct{Id=7,Text=hola}", "bad_json", "printed object"),
        ("['7', 'hola']", "bad_json", "printed object"),
        ("['hola a todos']", "bad_json", "printed object"),
        ('[7, "hola"]', "bad_json", "printed object"),
        ('{:text=>"hola"}', "bad_json", "printed object"),
        ("map[id:7 text:hola]", "bad_json", "printed object"),
        ("<tweet><text>hola</text></tweet>", "bad_json", "markup"),
        ("eyJpZCI6IDcsICJ0ZXh0IjogImhvbGEifQ==", "bad_json", "send JSON"),
        ("id=7&text=hola+a+todos", "bad_json", "send JSON"),
        (" 'lang': 'es'}", "bad_json", "piece of JSON"),
        ("null", "no_text", "missing value"),
        ("ID;Fecha de creación;Texto", "bad_row", "header"),
        ("2026-03-01,hola a todos", "bad_row", "row"),
        ("2028776000000000101 2026-03-01 09:05:12 +0100 <ana> hola", "bad_row", "row"),
        ("event: otro\ndata: hola", "no_text", "event"),
        ('"full_text": "hola",', "bad_json", "piece of JSON"),
        (f"clave\t{JSON}", "bad_json", "piece of JSON"),
        ("id,created_at,text", "bad_row", "header"),
        ("2028776000000000101,hola a todos", "bad_row", "row"),
        ("hola a todos;2026-03-01 09:05:12;ana", "bad_row", "row"),
        ('7,"hola, a todos"', "bad_row", "row"),
        ("\x08\x07\x12\x04hola", "not_utf8", "binary"),
        ("\0\0\0\0\x07\x08hola", "not_utf8", "SENTUIT_SCHEMA_REGISTRY_URL"),
        ('{"id": {"0": 1}, "text": {"0": "hola"}}', "no_text", "orient"),
        ('{"columns": ["text"], "data": [["hola"]]}', "no_text", "orient"),
        ('{"event": "otro", "payload": "hola"}', "no_text", "event"),
        ("data: 30", "no_text", "event"),
    ],
)
def test_garbage_is_rejected_with_its_cause(message, reason, cause):
    reject = read(message.encode())
    assert (reject.reason, reject.original) == (reason, message.encode())
    assert cause in reject.detail


@pytest.mark.parametrize(
    "text",
    [
        ":)",
        "data: se acabó el mes",
        "mensaje, fecha, hora",
        "1,5 millones",
        "{'hola'}",
        "¡ya!",
        '"Roma": 10 premios',
        '"hoy": "no" me apetece',
        "hola,mensaje recibido",
        "(el texto: fatal)",
    ],
)
def test_a_tweet_that_resembles_garbage_is_text(text):
    assert read(text.encode()).text == text


def page_of_retweets(count, text):
    reference = {"type": "retweeted", "id": "0"}
    posts = [{"id": "1", "text": "RT", "referenced_tweets": [reference]}] * count
    return {"data": posts, "includes": {"tweets": [{"id": "0", "text": text}]}}


@pytest.mark.parametrize("text", ["hola " * 10_000, "<p>" + "<b>" * 16_000 + "a</p>"], ids=len)
def test_a_page_is_limited_by_its_text_after_expansion(text):
    assert len(read_all(page_of_retweets(20, text))) == 20
    reject = read(page_of_retweets(1000, text))
    assert reject.reason == "too_large"
    assert "1,000,000 characters" in reject.detail


def test_a_page_is_limited_by_what_it_keeps_and_by_the_pages_in_it():
    assert read(page_of_retweets(1000, "a") | {"x": "a" * 50_000}, keep="x").reason == "too_large"
    assert read([page_of_retweets(600, "a")] * 2).reason == "too_large"


@pytest.mark.parametrize("identifier", [2**64 + 1, 10**40 + 1, -(2**70)])
def test_an_id_of_any_size_is_exact(identifier):
    assert read({"text": "a", "id": identifier}).id == str(identifier)
    assert read({"text": "a", "n": identifier}, keep="n").extra == {"n": str(identifier)}


def test_settings_travel_with_a_fed_row():
    settings = ReadingSettings.load(fields="text=2,created_at=1", keep="3", date_order="dmy")
    reader = MessageReader(settings)
    row = row_message({"1": "01/03/2026", "2": "hola", "3": "acme", "4": "norte"})
    (post,) = reader.read(row)
    assert (post.text, post.created_at) == ("hola", "2026-03-01T00:00:00Z")
    assert read_all(reader.with_settings(row)) == [post]
    assert read(reader.with_settings(row), keep="4").extra == {"3": "acme", "4": "norte"}
    assert read(reader.with_settings(reader.with_settings(row))).text == "hola"
    assert MessageReader().with_settings(row) == row
