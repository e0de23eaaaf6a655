import json

import pytest

from sentuit.results import Delete, deletable_ids, json_as, post_key, read_result
from tests.support.counting import result

LONG_ID = "1900000000000000001"


def post(**fields):
    return result(**{"id": "1", "platform": "x"} | fields)


def stored_post(**fields):
    """A result from before they named their platform."""
    return result(**{"id": "1", "url": "https://x.com/a/status/1"} | fields)


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        (post(), post(text="otro"), True),
        (post(), post(id="2", edit_of="1", text="otro"), True),
        (post(), stored_post(), True),
        (post(platform="mastodon"), stored_post(url="https://masto.es/@a/1"), True),
        (post(id="at://a/b", platform="bluesky"), stored_post(id="at://a/b"), True),
        (post(platform=None), post(platform=None), True),
        (post(platform=None), post(platform=None, text="otro"), False),
        (post(platform=None), post(platform=None, id="2"), False),
        (post(), post(platform="mastodon"), False),
        (post(), post(id="2"), False),
        (stored_post(url="https://a.es/1"), stored_post(url="https://a.es/1", text="b"), False),
    ],
)
def test_which_deliveries_are_one_post(one, other, same):
    assert (post_key(one) == post_key(other)) == same


@pytest.mark.parametrize(
    ("labelled", "deleted_id", "reached"),
    [
        (post(), "1", True),
        (post(id="2", edit_of="1"), "1", True),
        (post(id="2", edit_of="1"), "2", True),
        (post(id=LONG_ID, platform=None), LONG_ID, True),
        (post(platform=None), "1", False),
        (post(platform="mastodon"), "1", False),
    ],
)
def test_which_results_a_delete_from_x_reaches(labelled, deleted_id, reached):
    delete = json_as(Delete, json.dumps({"id": deleted_id, "platform": "x"}).encode()).key
    assert (delete in deletable_ids(labelled)) == reached


@pytest.mark.parametrize(
    "odd",
    [
        {"id": [[[["1"]]]]},
        {"id": None},
        {"text": 5},
        {"text": "\ud800"},
        {"created_at": "2026-03-01T09:05:12"},
        {"created_at": "2026-03-01T09:05:12Z\n"},
        {"created_at": 1772355912},
        {"polarity": ["P"]},
        {"variant": "MX\n"},
        {"retweet": "no"},
        {"url": {"a": 1}},
        {"author": 5},
        {"model": "m" * 501},
        {"extra": [1]},
        {"confidence": float("nan")},
    ],
)
def test_a_record_that_only_looks_like_a_result_is_not_read(odd):
    assert read_result(json.dumps(result()).encode())
    assert read_result(json.dumps(result() | odd).encode()) is None


@pytest.mark.parametrize(
    "record", [None, b"", b"null", b"[]", b'{"id":"\xff"}', b'{"a":' + b"[" * 100_000], ids=range(6)
)
def test_rubbish_is_neither_a_result_nor_a_delete(record):
    assert (read_result(record), json_as(Delete, record)) == (None, None)
