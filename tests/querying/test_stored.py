import csv
import json
import time

import pytest

from sentuit import SentuitError
from sentuit.counts.tracking import add_terms
from tests.support.commands import sentuit
from tests.support.counting import result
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
        "net,net_low,net_high,shift,detected,spike,expected,repeated,models,model_changed"
    )
    assert (first["term"], first["net"]) == ("'@banco", "-1.0")
