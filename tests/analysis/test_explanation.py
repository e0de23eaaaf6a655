"""Explanations of invented tweets, whose true themes are known."""

import json
import random
from itertools import product

import pytest
from scipy.stats import hypergeom

from sentuit import Counts, SentuitError
from sentuit.analysis.words import overlap_chance
from tests.querying.stories import COPIED, outage
from tests.support.commands import sentuit
from tests.support.counting import result
from tests.support.samples import MARCH

NOON = MARCH // 86_400 * 86_400 + 43_200
HOUR_AFTER_NOON = {"since": "2026-03-01T12:00", "until": "2026-03-01T13:00"}
VOCABULARY = [a + b + "x" for a, b in product(map("".join, product("bdfglmpt", "aeiou")), repeat=2)]
COMPLAINTS = {
    "maleta": ["perdieron mi maleta", "la maleta rota", "sin maletas"],
    "reembolso": ["espero el reembolso del pasaje", "reembolso de mis pasajes"],
    "retraso": ["otro retraso", "#retraso de nuevo", "retrasos eternos"],
}


def chatter(draw, *more):
    """Ten words by Zipf's law, so that chance makes some of them look more common."""
    weights = [1 / rank for rank in range(10, len(VOCABULARY) + 10)]
    return " ".join([*more, *draw.choices(VOCABULARY, weights, k=10)])


@pytest.fixture
def counts_of(tmp_path):
    def load(results):
        (tmp_path / "results").write_text("\n".join(map(json.dumps, results)))
        return Counts.from_file(tmp_path / "results")

    return load


def findings(explanation):
    themes = [theme.phrases[0] for theme in explanation.themes if theme.stands_out]
    words = [*explanation.words, *explanation.hashtags, *explanation.mentions]
    return themes + [word.text for word in words]


def test_what_is_new_stands_out_and_copies_count_once(counts_of):
    minute = {"since": "2026-03-01T09:05", "until": "2026-03-01T09:06"}
    explanation = counts_of(outage(MARCH // 60 * 60)).explain(term="movistar", **minute)
    assert (explanation.tweets, explanation.examined, explanation.tweets_before) == (300, 300, 240)
    assert [(each.text, each.tweets, each.tweets_before) for each in explanation.words] == [
        ("señal", 240, 0)
    ]
    assert [each.text for each in explanation.hashtags] == ["#Apagón"]
    (theme,) = [theme for theme in explanation.themes if theme.stands_out]
    assert (theme.phrases[0], theme.share, theme.net) == ("sin señal #Apagón", 0.8, -1)
    assert "señal" in explanation.typical[0]["text"]
    assert COPIED in explanation.repeated[0].text
    assert (explanation.repeated[0].tweets, explanation.repeated[0].share) == (60, 0.2)


@pytest.mark.parametrize("seed", range(10))
def test_nothing_stands_out_when_dates_are_dealt_at_random(counts_of, seed):
    draw = random.Random(seed)
    texts = [chatter(draw) for _ in range(1000)]
    texts += [chatter(draw, "sorteo") for _ in range(20)] * 40  # a bot with twenty texts
    times = [NOON - 3600 * (draw.random() > 0.1) for _ in texts]
    results = [result("N", at, text=text) for at, text in zip(times, texts, strict=True)]
    explanation = counts_of(results).explain(**HOUR_AFTER_NOON)
    assert findings(explanation) == []
    assert explanation.notices[-1].startswith("Nothing stands out")


@pytest.mark.parametrize("subject", ["Aeroluma", "aeroluma OR @aeroluma"])
def test_complaints_are_grouped_into_themes_whose_queries_find_them(counts_of, subject):
    draw = random.Random(0)
    results = [
        result("N", text=chatter(draw, "Aeroluma", draw.choice(phrases)))
        for phrases in COMPLAINTS.values()
        for _ in range(40)
    ]
    results += [result("P", text=chatter(draw, "Aeroluma")) for _ in range(150)]
    results += [result("P", text=chatter(draw, "Aeroluma maleta")) for _ in range(10)]
    results += [result("N", text=chatter(draw, "Volarex maleta")) for _ in range(50)]
    counts = counts_of(results)
    question = {"term": subject, "polarity": "N"}

    explanation = counts.explain(**question)
    assert (explanation.against, explanation.tweets_before) == ("rest", 160)
    themes = [theme for theme in explanation.themes if theme.stands_out]
    by_topic = {topic: theme for theme in themes for topic in COMPLAINTS if topic in theme.query}
    assert len(themes) == len(by_topic) == 3
    assert "pasaje" in by_topic["reembolso"].query
    assert (by_topic["maleta"].tweets, by_topic["maleta"].net) == (40, -0.6)
    for theme in explanation.themes:
        found = [tweet["id"] for tweet in counts.tweets(term=theme.query, polarity="N")]
        assert len(found) == theme.tweets
        assert theme.typical["id"] in found

    against_rival = findings(counts.explain(against="volarex", **question))
    assert "retraso" in against_rival
    assert not any("maleta" in each for each in against_rival)


def test_the_names_most_blamed_and_praised(counts_of):
    draw = random.Random(0)

    def about(text=None, **verdicts):
        targets = [
            {"text": name, "start": 0, "end": 1, "polarity": polarity, "confidence": 0.9}
            for name, polarity in verdicts.items()
        ]
        return result("NEU", text=text or chatter(draw), targets=targets)

    results = [about(Zumbanet="N", Fibralia="P", Lima="NONE") for _ in range(9)]
    results += [about(**{"@ZUMBANET": "N", "#Zumbanet": "N"}), about(Zumbanet="P")]
    results += [about(Olmedo=polarity) for polarity in "NNNNNNPPPPP"]
    results += [about("un solo texto pegado muchas veces", Tostaluna="N") for _ in range(50)]
    explanation = counts_of([*results, result(targets=None)]).explain()
    assert [(each.text, each.tweets, each.N, each.P) for each in explanation.blamed] == [
        ("Zumbanet", 11, 10, 1)
    ]
    assert [(each.text, each.net) for each in explanation.praised] == [("Fibralia", 1)]


@pytest.mark.parametrize(
    ("against", "remedy"), [("before", "--last"), ("rest", "--polarity"), ("Rest", "--polarity")]
)
def test_a_baseline_that_the_question_lacks_is_refused(counts_of, against, remedy):
    with pytest.raises(SentuitError, match=remedy):
        counts_of([result()]).explain(against=against)


@pytest.mark.parametrize("side", ["term", "against"])
def test_either_side_has_the_notices_of_its_report(counts_of, side):
    counts = counts_of([result(text="metro", targets=None), result(text="metro")])
    for term, words in (
        ("metro AND team:red", "field 'team'"),
        ("metro", "1 tweet of 2 fell back"),
    ):
        (notice,) = counts.query(term=term).notices
        assert words in notice
        assert notice in counts.explain(**{side: term}).notices


def test_accents_are_part_of_a_word_however_they_are_encoded(counts_of):
    texts = ["más caída 👍🏽", "otra vez ma\u0301s CAI\u0301DA 👍", "caida"]
    explanation = counts_of([result(text=text) for text in texts]).explain()
    assert [(word.text, word.tweets) for word in explanation.words] == [("caída", 3), ("👍", 2)]
    assert [theme.query for theme in explanation.themes] == ["caida"]


def test_the_command_prints_themes_against_another_subject(tmp_path):
    draw = random.Random(0)
    texts = [chatter(draw, words) for words in ["aeroluma sin maleta", "volarex"] * 40]
    (tmp_path / "in").write_text("\n".join(json.dumps(result("N", text=each)) for each in texts))
    printed = sentuit("explain", tmp_path / "in", "--term=aeroluma", "--against=volarex").stdout
    assert "The baseline is volarex: 40 tweets." in printed
    assert "Themes that stand out\n100%  sin maleta" in printed
    assert "query: 'aeroluma AND (maleta)'" in printed
    assert "`sentuit counts --audit`" in printed, "explain has no --audit of its own"


def test_the_typical_tweet_is_the_same_in_every_process(tmp_path, monkeypatch):
    """Tweets with the same words tie, whatever order a process adds their words up in."""
    draw = random.Random(0)
    texts = [" ".join(draw.sample(VOCABULARY[:30], 30)) for _ in range(4)]
    texts += [" ".join(draw.sample(VOCABULARY[:30], 4)) for _ in range(40)]
    texts = [" ".join([text, *VOCABULARY[30 + n : 1530 : 100]]) for n, text in enumerate(texts)]
    (tmp_path / "in").write_text("\n".join(json.dumps(result(text=each)) for each in texts))
    printed = set()
    for seed in "1234":
        monkeypatch.setenv("PYTHONHASHSEED", seed)
        printed.add(sentuit("explain", tmp_path / "in").stdout)
    assert len(printed) == 1


@pytest.mark.parametrize(
    "sizes", [(3, 3, 20, 100), (40, 300, 200, 2000), (900, 1500, 10**4, 20_000)]
)
def test_the_exact_test_agrees_with_scipy(sizes):
    shared, one, other, total = sizes
    assert overlap_chance(*sizes) == pytest.approx(hypergeom.sf(shared - 1, total, one, other))
