import json

import orjson
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sentuit.tweets import post as limits
from sentuit.tweets.messages import read_message
from sentuit.tweets.post import Post, Reject

BIG_ID = 2**63 + 12345


def read(value):
    (item,) = read_message(value if isinstance(value, bytes) else json.dumps(value).encode())
    return item


@pytest.mark.parametrize(
    "text", ["hola", "{hola}", "[VIDEO] mira", '"entre comillas"', "123", "[1, 2]", "null"]
)
def test_bare_text(text):
    assert read(text.encode()).text == text
    assert read(b"\xef\xbb\xbf" + text.encode() + b"\r\n").text == text


@pytest.mark.parametrize("spelled", ["MX", "mx", "es-MX", "es_MX", " México "])
def test_variant_spellings(spelled):
    post = read({"text": "hola", "variant": spelled})
    assert (post.variant, post.variant_source) == ("MX", "given")


@pytest.mark.parametrize(
    "spelled",
    [
        "2026-03-01T09:05:12Z",
        "2026-03-01T03:05:12.999-06:00",
        "2026-03-01 09:05:12",
        "2026-03-01 09:05:12 UTC",
        "2026/03/01 09:05:12",
        "Sun Mar 01 10:05:12 +0100 2026",
        "Sun, 01 Mar 2026 09:05:12 GMT",
        "1 de marzo de 2026 6:05:12 a. m. GMT-3",
        1772355912,
        1772355912.5,
        1772355912000,
        "1772355912000",
        "20260301090512",
        20260301090512,
    ],
)
def test_times_come_out_in_utc(spelled):
    assert read({"text": "hola", "created_at": spelled}).created_at == "2026-03-01T09:05:12Z"


def test_a_date_written_as_a_number_is_not_an_epoch():
    assert read({"text": "hola", "created_at": 20260301}).created_at == "2026-03-01T00:00:00Z"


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


@pytest.mark.parametrize(
    "event",
    [
        b"\r\n",
        {"limit": {"track": 4}},
        {"meta": {"result_count": 0}},
        {"schema": {}, "payload": None},
        {"did": "did:plc:a", "kind": "identity"},
        {
            "did": "did:plc:a",
            "kind": "commit",
            "commit": {"operation": "create", "collection": "app.bsky.feed.like"},
        },
    ],
)
def test_events_that_are_not_posts_are_skipped(event):
    assert read(event) is None


def test_half_an_emoji_is_replaced():
    assert read(b'{"text": "genial \\ud83d"}').text == "genial \ufffd"


def test_v1_retweet_of_an_extended_tweet():
    post = read(
        {
            "id": BIG_ID,
            "id_str": str(BIG_ID),
            "text": "RT @cuenta: empieza bien y…",
            "truncated": False,
            "user": {"screen_name": "otra"},
            "place": {"country_code": "CL"},
            "retweeted_status": {
                "text": "empieza…",
                "extended_tweet": {"full_text": "empieza bien y acaba mal"},
            },
        }
    )
    assert (post.text, post.id, post.retweet) == ("empieza bien y acaba mal", str(BIG_ID), True)
    assert (post.variant, post.variant_source) == ("CL", "place")
    assert post.url == f"https://x.com/otra/status/{BIG_ID}"


def test_a_given_variant_beats_a_geotag_and_a_foreign_geotag_says_nothing():
    assert read({"text": "a", "variant": "UY", "place": {"country_code": "CL"}}).variant == "UY"
    assert read({"text": "a", "place": {"country_code": "US"}}).variant is None


def test_v2_page_stream_and_flattened():
    retweet = {
        "id": "1",
        "text": "RT @a: cort…",
        "referenced_tweets": [{"type": "retweeted", "id": "9"}],
    }
    long = {
        "id": "2",
        "text": "cort…",
        "note_tweet": {"text": "largo"},
        "geo": {"place_id": "p"},
        "author_id": "7",
    }
    quote = {"id": "3", "text": "mira", "referenced_tweets": [{"type": "quoted", "id": "9"}]}
    includes = {
        "tweets": [{"id": "9", "text": "cort…", "note_tweet": {"text": "entero"}}],
        "places": [{"id": "p", "country_code": "PE"}],
        "users": [{"id": "7", "username": "autora"}],
    }
    posts = read_message(
        json.dumps({"data": [retweet, long, quote], "includes": includes}).encode()
    )
    assert [(post.text, post.retweet, post.variant) for post in posts] == [
        ("entero", True, None),
        ("largo", False, "PE"),
        ("mira", False, None),
    ]
    assert read({"data": long, "includes": includes}).url == "https://x.com/autora/status/2"
    assert (
        read(retweet | {"referenced_tweets": [{"type": "retweeted", "text": "entero"}]}).text
        == "entero"
    )
    assert read({"data": retweet}).text == "RT @a: cort…"


@pytest.mark.parametrize("wrapped", [False, True])
def test_kafka_connect(wrapped):
    status = {
        "Id": BIG_ID,
        "Text": "hola",
        "CreatedAt": 1772355912000,
        "Retweet": True,
        "Place": {"CountryCode": "AR"},
    }
    post = read({"schema": {"type": "struct"}, "payload": status} if wrapped else status)
    assert (post.id, post.created_at, post.retweet, post.variant) == (
        str(BIG_ID),
        "2026-03-01T09:05:12Z",
        True,
        "AR",
    )


def test_mastodon_boost():
    content = '<p>Hola <span><a href="x">@<span>red</span></a></span>,'
    content += "<br>a &lt;3 &amp; b</p><p>Fin <![x</p>"
    boosted = {"content": content, "spoiler_text": "Aviso", "url": "https://example.org/1"}
    status = {"id": "5", "content": "", "account": {}, "reblog": boosted}
    for post in (read(status), read({"event": "update", "payload": json.dumps(status)})):
        assert post.text == "Aviso\n\nHola @red,\na <3 & b\n\nFin <![x"
        assert (post.retweet, post.url) == (True, "https://example.org/1")


def test_an_endless_character_reference_stays_text():
    assert read({"account": {}, "content": f"<p>&#{'1' * 5000};</p>"}).text.startswith("&#111")


def test_bluesky():
    record = {"text": "hola", "createdAt": "2026-03-01T09:05:12.000Z"}
    commit = {
        "operation": "create",
        "collection": "app.bsky.feed.post",
        "rkey": "k",
        "record": record,
    }
    post = read({"did": "did:plc:a", "kind": "commit", "commit": commit})
    assert (post.id, post.url) == (
        "at://did:plc:a/app.bsky.feed.post/k",
        "https://bsky.app/profile/did:plc:a/post/k",
    )


def test_only_web_addresses_are_passed_on():
    assert read({"text": "a", "url": "javascript:alert(1)"}).url is None


NAMES = st.sampled_from(
    "text full_text note_tweet extended_tweet retweeted_status referenced_tweets type id id_str "
    "data includes tweets places users geo place place_id country_code created_at variant url "
    "user author author_id schema payload event Text Id CreatedAt content account reblog "
    "spoiler_text did kind commit record".split()
)
TEXTS = st.text(st.characters()) | st.sampled_from(
    ["retweeted", "update", "<p", '{"', "\ud83d", "1 1 1", "99:99"]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=6),
    max_leaves=12,
)
POSTS = st.fixed_dictionaries(
    {"text": st.just("hola")},
    optional=dict.fromkeys(
        ["id", "url", "geo", "variant", "created_at", "referenced_tweets"], VALUES
    ),
)
DATES = st.fixed_dictionaries(
    {"text": st.just("hola"), "created_at": st.text("0123456789-/:+. TZamp", max_size=30)}
)


@given(
    st.binary()
    | (st.dictionaries(NAMES, VALUES) | POSTS | DATES).map(lambda value: json.dumps(value).encode())
)
def test_any_message_becomes_items_that_can_be_written(message):
    items = read_message(message)
    assert items
    for item in items:
        if isinstance(item, Post):
            assert orjson.dumps([item.text, item.id, item.url, item.created_at, item.variant])
        elif item:
            assert isinstance(item, Reject)
            assert b"failed with" not in item.detail.encode()
            assert isinstance(item.original, bytes)
