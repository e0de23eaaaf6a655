"""No list has withdrawn text, whether it comes from a file or from the topics."""

import json
import random

from sentuit import Counts
from tests.querying.test_auditing import run
from tests.querying.test_file import written
from tests.support.counting import marked, result


def post(id, text, **fields):
    return marked(text, "N", id=str(id), platform="x", **fields)


RESULTS = [
    post(1, "[Secreto|P] borrado"),
    post(2, "[Secreto|P] borrado", retweet=True, retweet_of="1"),
    post(3, "secreto de una cuenta", author_id="77"),
    post(4, "secreto de una cuenta", retweet=True, retweet_of="3", original_author_id="77"),
    post(5, "secreto editado y borrado"),
    post(6, "secreto editado otra vez", edit_of="5"),
    post(7, "secreto editado y borrado", retweet=True, retweet_of="5"),
    post(8, "[Secreto|P] por error"),
    post(9, "secreto todavía", edit_of="8"),
    post(10, "corregido", edit_of="8"),
    post(11, "[Secreto|P] por error", retweet=True, retweet_of="8"),
    post(77, "queda"),
]
SOURCE = {"topic": "tweets", "partition": 0, "offset": 0, "index": 0}
DELETES = [
    {"platform": "x", "deleted_at": None, "source": SOURCE} | ids
    for ids in ({"id": "1"}, {"id": "6"}, {"id": "77", "author_id": "77"})
]
SHOWN = [""] * 6 + ["corregido", "corregido", "queda"]


def shown(counts):
    listed = [*counts.tweets(), *counts.tweets(term="secreto")]
    assert "secreto" not in json.dumps(listed).lower() + counts.explain().model_dump_json().lower()
    return sorted(tweet["text"] for tweet in counts.tweets())


def test_a_file_honours_its_deletes_and_edits_in_any_order(tmp_path):
    for seed in range(10):
        records = random.Random(seed).sample(RESULTS + DELETES, len(RESULTS) + len(DELETES))
        assert shown(Counts.from_file(written(tmp_path / "in", records))) == SHOWN
    assert b"secreto" not in run(tmp_path / "in").lower()


def test_a_file_of_results_may_start_with_many_deletes(tmp_path):
    deletes = [{"delete": {"status": {"id_str": str(n)}}} for n in range(2500)]
    records = [*deletes, post(1, "secreto"), result("NEU", text="me encanta", deleted=True)]
    counts = Counts.from_file(written(tmp_path / "in", records))
    assert [(tweet["polarity"], tweet["text"]) for tweet in counts.tweets()] == [
        ("N", ""),
        ("NEU", ""),
    ]


def test_the_topic_honours_deletes_that_no_counter_has_read_and_outlasts_a_rebuild(pipeline):
    def write(topic, records):
        with pipeline.producer() as producer:
            for record in records:
                producer.send(topic, json.dumps(record).encode())

    assert not pipeline.run("track", "add", "secreto").returncode
    pipeline.drain()
    write(pipeline.output, RESULTS + RESULTS)
    pipeline.drain()
    write(pipeline.deleted, DELETES + [{"id": str(n), "platform": "x"} for n in range(100, 5000)])
    counts = Counts.connect(**pipeline.settings)
    assert shown(counts) == SHOWN

    begun, asked = counts.tweets(), counts.tweets()
    first = next(begun)
    assert not pipeline.run("rebuild").returncode
    for listed in ([first, *begun], asked, counts.tweets()):
        assert sorted(tweet["text"] for tweet in listed) == SHOWN


def test_tail_prints_no_version_or_retweet_of_a_deleted_post(pipeline):
    pipeline.drain()
    with pipeline.producer() as producer:
        for topic, records in ((pipeline.output, RESULTS), (pipeline.deleted, DELETES)):
            for record in records:
                producer.send(topic, json.dumps(record).encode())
    expected = {each["id"]: "" if int(each["id"]) <= 7 else each["text"] for each in RESULTS}
    for start in ("--from-start", "--since=1h"):
        lines = pipeline.run("tail", start, "--exit").stdout.splitlines()
        assert {each["id"]: each["text"] for each in map(json.loads, lines)} == expected
