import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sentuit import SentuitError
from sentuit.counting import matcher as matcher_module
from sentuit.counting.matcher import Matcher
from sentuit.counting.queries import missing_fields, parse
from sentuit.counting.scope import Scope
from tests.support.counting import result


def matcher_of(queries):
    matcher = Matcher(Scope(name, query) for name, query in queries.items())
    return lambda fields: {scope.name for scope in matcher.matches(result(**fields))}


def matches(query, tweet):
    fields = {"text": tweet} if isinstance(tweet, str) else {"text": "hola"} | tweet
    return bool(matcher_of({"subject": query})(fields))


@pytest.mark.parametrize(
    ("query", "matching", "others"),
    [
        ("fibra óptica", ["OPTICA y #fibra"], ["fibra", "óptica"]),
        ('"fibra óptica"', ["la Fibra\nOptica"], ["óptica fibra", "fibra no óptica"]),
        ("«fibra óptica» \u2013lenta", ["fibra óptica"], ["fibra óptica lenta", "óptica fibra"]),
        ("a1 OR b1 c1", ["a1", "c1 b1"], ["b1", "c1"]),
        ("(a1 OR b1) AND c1", ["a1 c1", "b1 c1"], ["a1", "c1"]),
        ('nubetel -(arena OR "copa nubetel")', ["copa de nubetel"], ["Copa Nubetel", "arena"]),
        ("ORO OR ANDES", ["oro", "los Andes"], ["o es"]),
        ("coca-cola", ["Coca-Cola"], ["coca"]),
        ("nubetel*", ["Nubetel", "#NubetelMiente"], ["minubetel", "@nubetel", "www.nubetel.es"]),
        ("*tel", ["#Nubetel", "tel"], ["tele"]),
        ("*nubetel*", ["#FueraNubetelYa", "nubetel"], ["nube tel"]),
        ("#nubetel*", ["#NubetelMiente"], ["nubetelmiente", "#nube"]),
        ("#*miente OR *#roba", ["#NubetelMiente", "#ÉlRoba"], ["desmiente", "arroba"]),
        ("@nubetel*", ["@Nubetel_MX"], ["nubetel_mx", "#nubetel"]),
        ('"fibra* optic*"', ["fibras ópticas"], ["ópticas fibras"]),
        ('"p*ta" OR ":)" OR 10:30', ["p*ta", "bien :)", "a las 10:30"], ["pata", "10 30"]),
        ("from:@Nubetel", [{"author": "NUBETEL"}], [{"author": None}, "@nubetel"]),
        ("from:did:plc:abc", [{"author": "did:plc:abc"}], [{"author": "did"}]),
        ("hola -from:nubetel", ["hola", {"author": "x"}], [{"author": "Nubetel"}]),
        ("has:links", ["mira https://t.co/a"], [{"url": "https://x.com/i/status/1"}]),
        ("is:reply -is:retweet", [{"reply": True}], [{"reply": True, "retweet": True}, "hola"]),
        (
            "client_id:acme",
            [{"extra": {"Client_ID": "ACME"}}, {"extra": {"client_id": ["x", "acme"]}}],
            [
                "acme",
                {"extra": {"client_id": "acme2"}},
                {"extra": {"other": "acme"}},
                {"extra": {}},
            ],
        ),
        (
            'user.verified:true OR n:120 OR "lang":es OR "la campaña":"buen fin"',
            [{"extra": {"user.verified": True}}, {"extra": {"n": 120}}, {"extra": {"lang": "es"}}],
            [{"extra": {"user.verified": False, "n": None, "la campaña": "buen"}}],
        ),
    ],
)
def test_each_part_of_the_syntax(query, matching, others):
    assert [tweet for tweet in matching + others if matches(query, tweet)] == matching


@pytest.mark.parametrize(
    ("query", "reason"),
    [
        (" ", "missing at the start"),
        ("a OR", "missing after 'a OR'"),
        ("a ()", "missing after"),
        ("OR a", "a OR b for either"),
        ("(a OR b", "brackets do not pair up"),
        ('"a b', "not closed"),
        ('a ""', "empty"),
        ("-a", "lacking something"),
        ("a OR -b", "lacking something"),
        *((each, "a OR b for either") for each in ["a or b", "a NOT b", "a | b", "a, b", "a - b"]),
        *((each, "not supported") for each in ["a lang:es", "to:a", "a has:media", "a is:quote"]),
        ("from: a", "needs a value"),
        ("from:nube*", "one exact value"),
        ("followers:>100", "one exact value"),
        ("nu*tel", "start or the end"),
        *((each, "at least 2 letters") for each in ["*", "a*", "#*", "😡*"]),
        ("https://example.org", "has:links"),
        ("a " * 1025, "longer than 2,048"),
        ("(" * 11 + "a" + ")" * 11, "more than 10 deep"),
    ],
)
def test_what_cannot_be_counted_as_meant_is_refused(query, reason):
    with pytest.raises(SentuitError, match=reason):
        parse(query)


def test_queries_at_the_limits_work():
    assert matches("a -(" * 10 + "a" + ")" * 10, "a")
    assert matches(" OR ".join(f"w{number}" for number in range(269)), "w268")


def test_the_kept_fields_of_a_query():
    assert missing_fields("a from:b (Client_ID:c OR -x.y:1 d)", {"author"}) == [
        "client_id",
        "x.y",
    ]


def test_a_tweet_is_checked_only_against_the_subjects_that_it_could_match(monkeypatch):
    checked = []
    monkeypatch.setattr(matcher_module, "reasons", lambda *given: checked.append(given) or [])
    queries = {str(n): f"gobierno is:reply (marca{n}x* OR @marca{n}) -arena" for n in range(1000)}
    assert matcher_of(queries)({"text": "el gobierno y #Marca7xMiente", "reply": True}) == {"7"}
    assert len(checked) == 1


# Each query comes with a Python expression over the tweet's words, `w`, that means the same.
QUERIES = st.recursive(
    st.sampled_from(
        [
            *((word, f"'{word}' in w") for word in ("sol", "mar", "solar")),
            ("sol*", "bool({'sol', 'solar'} & set(w))"),
            ("*ar", "bool({'mar', 'solar'} & set(w))"),
            ('"sol mar"', "('sol', 'mar') in zip(w, w[1:])"),
        ]
    ),
    lambda inner: st.builds(
        lambda left, joint, right: tuple(f"({left[i]} {joint[i]}{right[i]})" for i in (0, 1)),
        inner,
        st.sampled_from([("", "and "), ("OR ", "or "), ("-", "and not ")]),
        inner,
    ),
    max_leaves=8,
)


@settings(derandomize=True, deadline=None, max_examples=100)
@given(st.lists(QUERIES, max_size=4), st.lists(st.sampled_from(["sol", "mar", "solar", "y"])))
def test_subjects_agree_with_a_plain_evaluation(queries, words):
    matcher = matcher_of({meaning: query for query, meaning in queries})
    expected = {meaning for _, meaning in queries if eval(meaning, {"w": words})}
    assert matcher({"text": " ".join(words)}) == expected


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(st.sampled_from([*'()"-*:#@ \u0301\n', "OR", "ab", "is", "😡"])).map("".join))
def test_any_query_is_counted_or_refused_in_words(query):
    try:
        matcher = matcher_of({"subject": query})
    except SentuitError as refusal:
        assert str(refusal).startswith("cannot read the query")
    else:
        assert matcher({"text": ""}) == set()
