import csv
import json
import time

import pytest

from sentuit import Counts, SentuitError
from sentuit.store.tracking import add_subject, add_terms
from tests.querying.stories import COPIED, outage
from tests.support.commands import sentuit
from tests.support.counting import Counting, result
from tests.support.samples import MARCH


def test_filters(counting):
    add_terms(counting.store, ["metro"])
    counting.add(
        result("P"),
        result("P", retweet=True, text="el metro"),
        result("N", variant="ES", variant_source="detected", text="#Metro"),
        result("NONE", at=MARCH + 3600),
    )
    query = counting.counts.query
    whole = query()
    assert (
        whole.summary.total,
        whole.summary.share_P,
        whole.summary.net,
        whole.summary.detected,
    ) == (4, 0.5, 0.25, 1)
    assert [(row.variant, row.total) for row in whole.variants] == [("ES", 1), ("MX", 3)]
    assert query(variant="mx", retweets=False).summary.total == 2
    assert query(term="MÉTRO").summary.total == 2
    assert query(since="2026-03-01T09:06").summary.total == 1
    assert query(until="2026-03-01T10:05").summary.total == 3
    assert query(last="2h").summary.total == 0
    hours = query(since="2026-03-01T08:30", until="2026-03-01T11:00", grain="hour").buckets
    assert [(row.start.hour, row.total, row.status) for row in hours] == [
        (8, 0, "whole"),
        (9, 3, "whole"),
        (10, 1, "whole"),
    ]


@pytest.mark.parametrize(
    ("zone", "day", "hours"),
    [("America/Mexico_City", 1, 24), ("Europe/Madrid", 29, 23), ("Asia/Kolkata", 1, 24)],
)
def test_a_day_is_the_local_day(counting, zone, day, hours):
    counting.add(*(result(at=MARCH + 86_400 * (day - 2) + 1800 * step) for step in range(120)))
    report = counting.counts.query(
        since=f"2026-03-{day:02}", until=f"2026-03-{day + 1:02}", grain="day", timezone=zone
    )
    assert [(row.start.hour, row.total) for row in report.buckets] == [(0, 2 * hours)]


def test_expired_is_not_zero(counting):
    counting.add(result(), result(at=MARCH + 120))
    counting.redis.delete(f"{counting.prefix}minute:2026-03-01T09:05")
    report = counting.counts.query(
        since="2026-03-01T09:05", until="2026-03-01T09:08", grain="minute"
    )
    assert [(row.total, row.status) for row in report.buckets] == [
        (None, "expired"),
        (0, "whole"),
        (1, "whole"),
    ]
    assert report.summary.status == "partial"


def test_a_term_says_since_when_it_is_counted(counting):
    counting.add(result(text="metro"))
    add_terms(counting.store, ["metro"])
    counting.add(result(text="metro", at=time.time()))
    report = counting.counts.query(term="metro", last="3d", grain="day")
    assert [row.status for row in report.buckets][:3] == ["untracked"] * 3
    assert report.summary.status == "partial"
    assert report.term_since
    assert "counted since" in report.notices[0]


def test_empty_stale_and_half_built_counts_say_so(counting):
    assert "Nothing has been counted" in counting.counts.query().notices[0]
    counting.add(result())
    counting.redis.hset(f"{counting.prefix}state", "fresh:0", MARCH)
    assert "not live" in counting.counts.query().notices[0]
    counting.redis.hset(f"{counting.prefix}state", "goal:0", 10)
    assert counting.counts.query().summary.status == "partial"


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ({"term": "nadie"}, "is not tracked"),
        ({"variant": "Narnia"}, "not a variant"),
        ({"last": "2 years"}, "not a duration"),
        ({"since": "ayer"}, "not a time"),
        ({"since": "2026-03-02", "until": "2026-03-01"}, "empty"),
        ({"timezone": "../etc"}, "not a time zone"),
        ({"last": "52w", "grain": "minute"}, "coarser grain"),
    ],
)
def test_bad_questions_name_the_cause(counting, query, cause):
    with pytest.raises(SentuitError, match=cause):
        counting.counts.query(**query)


def test_the_command_in_its_three_forms(counting, server):
    add_terms(counting.store, ["@banco"])
    counting.add(*(result("N", text="@banco") for _ in range(11)))

    def counts(*arguments):
        return sentuit(
            "counts",
            "--term",
            "@banco",
            *arguments,
            redis_url=server.url,
            namespace=counting.settings.namespace,
        ).stdout

    assert "-1.00  -1.00 to -0.56" in counts()
    assert json.loads(counts("--json"))["summary"]["N"] == 11
    first = next(csv.DictReader(counts("--csv").splitlines()))
    assert ",".join(first) == (
        "start,end,term,variant,status,total,N,NEU,NONE,P,share_N,share_NEU,share_NONE,share_P,"
        "net,net_low,net_high,shift,detected,spike,expected,repeated,models,model_changed,"
        "measure,fell_back,change_total,change_share_N,change_share_NEU,change_share_NONE,"
        "change_share_P,change_net,sure_changes"
    )
    assert (first["term"], first["net"]) == ("'@banco", "-1.0")


def test_a_burst_on_a_quiet_term_is_marked_and_explained_as_from_a_file(counting, tmp_path):
    add_terms(counting.store, ["movistar"])
    minute = int(time.time()) // 60 * 60 - 600
    counting.add(*(results := outage(minute)))
    report = counting.counts.query(term="movistar", grain="minute")
    (burst,) = [row for row in report.buckets if row.marks]
    assert (burst.start.timestamp(), burst.spike, burst.shift) == (minute, True, "down")
    assert burst.repeated == pytest.approx(0.2, abs=0.1)
    assert "towards a subject" in report.caveat

    bucket = {"term": "movistar", "since": burst.start, "until": burst.end}
    explanation = counting.counts.explain(stored=True, **bucket)
    assert (explanation.tweets, explanation.words[0].text) == (300, "señal")
    assert COPIED in explanation.repeated[0].text

    (tmp_path / "results").write_text("\n".join(map(json.dumps, results)))
    same = {"term": "movistar", "since": report.summary.start, "until": report.summary.end}
    from_file = Counts.from_file(tmp_path / "results").query(**same, grain="minute")
    assert [row.repeated for row in from_file.buckets if row.marks] == [0.2]
    for row in (*report.buckets, *from_file.buckets):
        row.repeated = None
    assert (from_file.summary, from_file.buckets) == (report.summary, report.buckets)


def test_with_no_stored_text_the_repeated_share_is_unknown(single_redis):
    counting = Counting(single_redis, examples=0)
    counting.add(*outage(int(time.time()) // 60 * 60 - 600))
    report = counting.counts.query(grain="minute")
    assert [row.repeated for row in report.buckets if row.spike] == [None]
    assert "No text" in counting.counts.explain(stored=True).notices[-1]


def test_the_start_of_a_stream_is_no_spike_but_a_term_out_of_nowhere_is(counting):
    add_terms(counting.store, ["#nuevo"])
    counting.add(*(result(at=MARCH + 3 * n) for n in range(300)))
    counting.add(*(result(at=MARCH + 600, text="#nuevo") for _ in range(15)))
    hour = {"since": "2026-03-01T09:00", "until": "2026-03-01T10:00", "grain": "minute"}
    everything, new = counting.counts.compare([None, "#nuevo"], **hour).reports
    assert [row.start.minute for row in everything.buckets if row.spike] == []
    assert [row.start.minute for row in new.buckets if row.spike] == [15]


def test_a_change_of_model_is_shown_and_is_no_shift(counting):
    for hour, (polarity, model) in enumerate([("N", None), ("N", "a"), ("N", "a"), ("P", "b")]):
        fields = {"model": model} if model else {}
        counting.add(*(result(polarity, MARCH + 3600 * hour, **fields) for _ in range(50)))
    report = counting.counts.query(since="2026-03-01T09:00", until="2026-03-01T13:00", grain="hour")
    assert [row.models for row in report.buckets] == [["unknown"], ["a"], ["a"], ["b"]]
    assert [row.marks for row in report.buckets] == [
        [],
        ["model changed (a)"],
        [],
        ["model changed (b)"],
    ]


def test_an_automatic_grain_falls_back_to_the_days_that_are_left(counting):
    counting.add(result(), result(at=MARCH + 86_400))
    for name in counting.keys("*hour:2026*") + counting.keys("*minute:2026*"):
        counting.redis.delete(counting.prefix + name)
    days = {"since": "2026-03-01", "until": "2026-03-03", "timezone": "America/Lima"}
    report = counting.counts.query(**days, grain="auto")
    assert (report.grain, report.timezone, report.summary.status) == ("day", "UTC", "whole")
    assert [row.total for row in report.buckets] == [1, 1, 0]
    assert "whole days in UTC" in report.notices[-1]


def test_an_overview_ranks_terms_within_its_range_and_obeys_the_filter(counting):
    add_terms(counting.store, ["ayer", "hoy", "nunca"])
    now = time.time()
    counting.add(*(result(text="ayer") for _ in range(9)))
    counting.add(result("P", now - 300, text="hoy raro", variant="PE"))
    counting.add(*(result("N", now - n, text="hoy") for n in range(60)))
    overview = counting.counts.overview(last="1h", variant="pe", grain="auto")
    assert [(row.term, row.total) for row in overview.terms] == [
        ("hoy", 1),
        ("ayer", 0),
        ("nunca", 0),
    ]
    assert [row.variant for row in overview.report.variants] == ["PE"]
    assert (overview.variants_seen, overview.all_time) == (["MX", "PE"], 70)
    assert [tweet["text"] for tweet in overview.examples] == ["hoy raro"]
    add_terms(counting.store, ["antes"])
    assert "antes" in [row.term for row in counting.counts.overview(last="1h").terms]


def test_the_command_compares_several_terms(single_redis):
    counting = Counting(single_redis)
    add_terms(counting.store, ["claro"])
    add_subject(counting.store, "Movistar", "movistar -arena")
    counting.add(result(text="claro"), result("N", text="movistar"), result(text="movistar arena"))
    settings = {"redis_url": single_redis.url, "namespace": counting.settings.namespace}
    both = ["counts", "--term", "claro", "--term", "movistar"]
    text = sentuit(*both, **settings).stdout
    assert [line.split()[:2] for line in text.splitlines()[2:4]] == [
        ["claro", "1"],
        ["Movistar", "1"],
    ]
    assert text.count("`sentuit counts --audit`") == 1
    reports = json.loads(sentuit(*both, "--json", **settings).stdout)["reports"]
    assert [report["summary"]["net"] for report in reports] == [1, -1]


@pytest.mark.parametrize("grain", [None, "day", "week", "auto"])
@pytest.mark.parametrize("year", ["0001", "2005", "2006", "9999"])
def test_a_range_far_from_any_tweet_is_empty(single_redis, year, grain):
    counting = Counting(single_redis)
    counting.add(result())
    days = {"since": f"{year}-01-01", "until": f"{year}-01-03", "timezone": "America/Lima"}
    assert counting.counts.overview(**days, grain=grain).report.summary.total == 0
    assert counting.counts.explain(stored=True, **days, grain=grain).tweets == 0


@pytest.mark.parametrize("text", ["bueno" + "…" * 70, "AT&amp;amp;amp;T"])
def test_the_overview_has_a_term_whose_folded_name_is_no_spelling_of_it(counting, text):
    add_terms(counting.store, [text])
    counting.add(result())
    assert [row.term for row in counting.counts.overview(last="1h").terms] == [text]
