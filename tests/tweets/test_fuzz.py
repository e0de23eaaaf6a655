import json

import msgspec
from hypothesis import given
from hypothesis import strategies as st

from sentuit.results import Delete
from sentuit.settings import ReadingSettings
from sentuit.tweets.messages import MessageReader
from sentuit.tweets.post import NAMES, Post, Reject

READER = MessageReader(ReadingSettings.load(fields="id=user.id,url=geo.0", keep="geo,data.text"))
KEYS = st.sampled_from(
    sorted({part for names in NAMES.values() for part in names.replace(".", " ").split()})
) | st.sampled_from(
    "text id type data includes tweets users places schema payload event content account reblog "
    "spoiler_text did kind commit record collection operation rkey uri facets features index "
    "byteStart byteEnd $type $date delete status platform extra edit_of sentuit:settings "
    "message".split()
)
PIECES = (
    "\\ x c3 u d83d n b' ' \" { } [ ] : , <U+ 0001F621 > <ed> <p> </p> Ã © \ud83d \n 1 a ".split(
        " "
    )
)
TEXTS = (
    st.text(st.characters())
    | st.lists(st.sampled_from(PIECES)).map("".join)
    | st.sampled_from(
        "retweeted update delete create app.bsky.feed.post did:a 7 http://a.b".split()
    )
)
TIMES = st.lists(
    st.sampled_from([*"0123-/:+. TZh()", "2026", "12", "mar", "pm", "GMT", "Europe/Madrid", "de"])
).map("".join)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=6),
    max_leaves=12,
)
STARTS = [
    {},
    {"text": "hola"},
    {"id_str": "1", "text": "hola"},
    {"text": "hola", "variant_source": "given"},
    {"content": "hola", "account": {}},
    {"did": "did:a", "rkey": "k", "record": {"text": "hola"}},
]
OBJECTS = st.builds(
    dict.__or__, st.sampled_from(STARTS), st.dictionaries(KEYS, VALUES, max_size=4)
) | st.fixed_dictionaries({"text": TEXTS, "date": TIMES}, optional={"time": TIMES, "tz": TIMES})
MESSAGES = (
    st.binary()
    | OBJECTS.map(lambda value: json.dumps(value).encode())
    | (TEXTS | OBJECTS.map(str)).map(lambda text: text.encode(errors="replace"))
)


@given(MESSAGES)
def test_any_message_becomes_items_that_can_be_written(message):
    items = MessageReader().read(message) + READER.read(message)
    assert len(items) >= 2
    for item in items:
        if isinstance(item, Post):
            assert item.text.strip()
            fields = [item.id, item.url, item.created_at, item.variant, item.author, item.edit_of]
            assert {type(field) for field in fields} <= {str, type(None)}
            assert msgspec.json.encode([item.text, item.extra, *fields])
        elif isinstance(item, Delete):
            assert msgspec.json.encode(item)
        elif item:
            assert isinstance(item, Reject)
            assert item.reason != "failed", item.detail
            assert isinstance(item.original, bytes)
            assert item.detail.encode()


@given(OBJECTS)
def test_a_fed_message_gives_the_worker_the_same_posts(value):
    def posts(items):
        return [
            (item.text, item.id, item.url) if type(item) is Post else type(item) for item in items
        ]

    message = json.dumps(value).encode()
    if "sentuit:settings" not in value:
        assert posts(MessageReader().read(READER.with_settings(message))) == posts(
            READER.read(message)
        )
