"""What release 0.2.0 stored for four posts, a repeat, an edit and a delete. It must always open."""

import csv
import json
from pathlib import Path

import jsonschema
import pytest

from sentuit import Labeller
from sentuit.results import Delete, json_as, result_schema
from sentuit.store.tracking import add_terms
from tests.support.counting import Counting

HERE = Path(__file__).with_name("0.2")
RESULTS = [json.loads(line) for line in (HERE / "results.jsonl").read_text().splitlines()]
DELETE = (HERE / "deletes.jsonl").read_bytes()
PARTITION = 2


@pytest.fixture
def counting(own_redis):
    made = Counting(own_redis)
    for name, stored in json.loads((HERE / "redis.json").read_text()).items():
        ((kind, value),), key = stored.items(), made.prefix + name
        if kind == "hash":  # a character stands for a byte
            made.redis.hset(key, mapping={k: v.encode("latin-1") for k, v in value.items()})
        elif kind == "bits":
            for bit in value:
                made.redis.setbit(key, bit, 1)
        elif kind == "set":
            made.redis.sadd(key, *value)
        else:
            {"string": made.redis.set, "zset": made.redis.zadd}[kind](key, value)
    made.origin = made.store.state().origin
    made.topic[PARTITION] = made.records(RESULTS, PARTITION, 0)
    return made


def test_the_bundle_gives_the_answers_that_it_gave():
    labeller = Labeller.load(HERE / "bundle")
    for stored in RESULTS:
        jsonschema.validate(stored, result_schema())
        (again,) = labeller.label([stored["text"]])
        assert (again["model"], again.get("targets")) == (stored["model"], None)
        assert again["scores"] == pytest.approx(stored["scores"], abs=0.001)


def test_the_counts_are_read_and_their_posts_and_repeats_are_still_known(counting):
    def total(term=None):
        report = counting.counts.query(
            term=term, since="2026-03-01T09:05", until="2026-03-01T10:00"
        )
        assert report.summary.status == "whole"
        return report.summary.total

    assert [total(), total("Metro"), total("año")] == [4, 3, 2]
    assert {term.measure for term in counting.store.state().terms.values()} == {"tone"}
    assert counting.add(*RESULTS).counted == 0
    add_terms(counting.store, ["hoy", "tarde"])
    counting.backfill("hoy", "tarde")
    assert [total("hoy"), total("tarde")] == [1, 1]


def test_the_delete_record_is_read():
    delete = json_as(Delete, DELETE)
    assert (delete.platform, delete.id, delete.deleted_at) == ("x", "2", "2026-03-01T09:10:00Z")


def test_the_audit_sheet_corrects_its_figure(counting, tmp_path):
    with (HERE / "sheet.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = [row | {"label": "N"} for row in csv.DictReader(file)]
    with (tmp_path / "sheet.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(rows)
    report = counting.counts.audited(tmp_path / "sheet.csv", term="metro")
    assert report.audit.labelled == 2
