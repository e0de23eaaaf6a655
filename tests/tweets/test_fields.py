import pytest

from sentuit.errors import SentuitError
from sentuit.settings import ReadingSettings
from sentuit.tweets.messages import MessageReader
from tests.support.samples import read, read_all

ID, TIME = "2028776000000000101", "2026-03-01T09:05:12Z"
X_TIME = "Sun Mar 01 09:05:12 +0000 2026"
USER = {"user_results": {"result": {"legacy": {"screen_name": "ana"}}}}
EXPORTS = {
    "snscrape": {"id": int(ID), "date": TIME, "rawContent": "hola", "user": {"username": "ana"}},
    "twint": {"id": ID, "date": TIME[:10], "time": "09:05:12", "tweet": "hola", "username": "ana"},
    "rtweet": {"status_id": f"x{ID}", "created_at": TIME, "text": "hola", "screen_name": "ana"},
    "twarc-csv": {
        "id": f'"{ID}"',
        "created_at": f'"{TIME}"',
        "text": '"hola"',
        "author.username": '"ana"',
    },
    "4CAT": {"id": ID, "timestamp": TIME, "body": "hola", "author": "ana"},
    "Apify": {"id": ID, "createdAt": X_TIME, "fullText": "hola", "author/userName": "ana"},
    "Meltwater": {
        "Tweet Id": f'="{ID}"',
        "Date": TIME,
        "Hit Sentence": "hola",
        "Influencer": "@ana",
    },
    "a spreadsheet": {
        "ID": f"'{ID}",
        "FECHA": TIME,
        " Texto ": "hola",
        "Usuario": "https://x.com/ana",
    },
    "mongoexport": {
        "_id": {"$oid": "0"},
        "id": {"$numberLong": ID},
        "created_at": {"$date": TIME},
        "text": {"string": "hola"},
        "user": {"name": "Ana Pérez", "screen_name": "ana"},
    },
    "Zeeschuimer": {
        "data": {"rest_id": ID, "core": USER, "legacy": {"created_at": X_TIME, "full_text": "hola"}}
    },
}


@pytest.mark.parametrize("export", EXPORTS)
def test_one_table_of_names_reads_each_export(export):
    post = read(EXPORTS[export])
    assert (post.id, post.created_at, post.text, post.author) == (ID, TIME, "hola", "ana")


def test_a_post_says_which_fields_gave_its_id_and_time():
    post = read({"text": "a", "id": "NA", "Tweet ID": 7, "Fecha": TIME})
    assert (post.id, post.id_field, post.time_field) == ("7", "Tweet ID", "Fecha")


def test_an_empty_text_is_not_replaced_by_another_column():
    assert read({"full_text": "", "text": "hola"}).text == "hola"
    assert read({"text": "", "comment": "revisar"}).reason == "no_text"
    assert read({"text": "NA"}).reason == "no_text"


@pytest.mark.parametrize("name", ["variant", "country"])
@pytest.mark.parametrize("value", ["NA", "N/A", "nan", float("nan"), "", "en", "und", "es-419"])
def test_a_missing_value_or_a_language_is_no_variant(name, value):
    assert read({"text": "a", name: value}).variant is None


@pytest.mark.parametrize(
    ("fields", "variant", "source"),
    [
        ({"País": "Perú"}, "PE", "given"),
        ({"Country Code": "MEX"}, "MX", "given"),
        ({"country": "US"}, "US", "given"),
        ({"geo.country_code": "CL"}, "CL", "place"),
        ({"country_code": "CL", "place_name": "Talca"}, "CL", "place"),
        ({"country_code": "US", "place_name": "Miami"}, None, "detected"),
    ],
)
def test_countries(fields, variant, source):
    post = read({"text": "a"} | fields)
    assert (post.variant, post.variant_source) == (variant, source)


@pytest.mark.parametrize(
    ("fields", "retweet", "reply"),
    [
        ({"isRetweet": "TRUE", "is_reply": "no"}, True, False),
        ({"retweetedTweet": {"id": 1}}, True, False),
        ({"Engagement Type": "RETWEET"}, True, False),
        ({"relation": "RT"}, True, False),
        ({"Relationship": "Replies to", "retweeted_user": ""}, False, True),
        ({"retweeted_user": "ana", "type": "tweet"}, True, False),
        ({"retweeted": True, "retweet_count": 1, "InReplyToStatusId": -1}, False, False),
        ({"retweet": "False", "in_reply_to_status_id": 5}, False, True),
    ],
)
def test_retweets_and_replies(fields, retweet, reply):
    post = read({"text": "a"} | fields)
    assert (post.retweet, post.reply) == (retweet, reply)


def test_ids_that_passed_through_a_spreadsheet():
    assert [read({"text": "a", "id": value}).id for value in ("101.0", 101.0, "x1")] == [
        "101",
        "101",
        "x1",
    ]
    for rounded in ("2.02878E+18", float(ID), f"{ID}.0"):
        assert read({"text": "a", "id": rounded}).id is None


@pytest.mark.parametrize(
    ("author", "handle"),
    [
        ("Radio 24/7", "Radio 24/7"),
        ("él/ella", "él/ella"),
        ("https://x.com/ana/", "ana"),
        ("twitter.com/ana?s=20", "ana"),
        ("https://bsky.app/profile/ana.test", "ana.test"),
    ],
)
def test_only_an_address_is_cut_down_to_its_handle(author, handle):
    assert read({"text": "a", "author": author}).author == handle


def test_the_user_says_where_fields_are():
    message = {"text": "no", "id": 1, "Nota": {"partes": ["hola"], "Quién": "@ana"}, "a.b": TIME}
    post = read(message, fields="text=Nota.partes.0,author=nota.quien,created_at=a.b,id=clave")
    assert (post.text, post.author, post.created_at, post.id) == ("hola", "ana", TIME, None)
    assert read({"Mi Opinión": "hola"}, text_column="mi opinion").text == "hola"
    assert "cuerpo" in read(message, fields="text=cuerpo").detail
    assert read({"data": {"id": "4", "cuerpo": "hola"}}, fields="text=data.cuerpo").id == "4"


def test_kept_paths_start_at_the_post_or_at_its_message():
    posts = [{"text": "a", "author_id": "7", "lang": "es"}, {"text": "b", "lang": "und"}]
    page = {"data": posts, "includes": {"users": [{"id": "7", "n": 120}]}, "tags": [{"a": None}]}
    assert [post.extra for post in read_all(page, keep="data.lang,author.n,tags")] == [
        {"data.lang": "es", "author.n": 120, "tags": [{"a": None}]},
        {"data.lang": "und", "tags": [{"a": None}]},
    ]


def test_columns_are_matched_for_a_header():
    reader = MessageReader(ReadingSettings.load(fields=["text=opinión", "id=clave"]))
    assert reader.columns(["Opinion", "text", "id", "Fecha"]) == {
        "text": "Opinion",
        "created_at": "Fecha",
    }


def test_the_settings_come_from_the_environment(monkeypatch):
    monkeypatch.setenv("SENTUIT_FIELDS", "text=Hola, mundo, id=a.b")
    monkeypatch.setenv("SENTUIT_KEEP", "a, b.c")
    settings = ReadingSettings.load()
    assert (settings.paths, settings.keep) == ({"text": "Hola, mundo", "id": "a.b"}, ("a", "b.c"))
    with pytest.raises(SentuitError, match="SENTUIT_FIELDS: write NAME=PATH"):
        ReadingSettings.load(fields="texto=a")
