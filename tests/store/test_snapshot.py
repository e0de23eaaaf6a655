from sentuit.store.snapshot import Snapshot, busiest_terms
from sentuit.store.tracking import add_terms, remove_terms
from tests.support.counting import result
from tests.support.samples import MARCH

MINUTE, NEXT_MINUTE, DAY = ("minute", MARCH - 12), ("minute", MARCH + 48), ("day", 1_772_323_200)


def test_each_bucket_of_each_term_knows_its_models(counting):
    add_terms(counting.store, ["metro"])
    counting.add(result(model="a", text="metro"), result(model="b"), result(at=MARCH + 60))
    snapshot = Snapshot(counting.store, {None: [MINUTE, NEXT_MINUTE], "metro": [DAY]})
    asked = [(None, MINUTE), (None, NEXT_MINUTE), ("metro", DAY)]
    totals = [snapshot.counts(*each)[0] for each in asked]
    assert [each.polarities("MX")["P"] for each in totals] == [2, 1, 1]
    assert [each.models() for each in totals] == [["a", "b"], ["unknown"], ["a"]]
    assert counting.redis.ttl(f"{counting.prefix}models:2026-03-01T09:05") > 0


def test_an_expired_bucket_is_told_from_an_empty_one(counting):
    counting.add(result())
    counting.redis.delete(f"{counting.prefix}minute:2026-03-01T09:05")
    snapshot = Snapshot(counting.store, {None: [MINUTE, NEXT_MINUTE]})
    assert [snapshot.counts(None, each)[1] for each in (MINUTE, NEXT_MINUTE)] == [True, False]


def test_the_busiest_terms_are_those_of_the_range(counting):
    add_terms(counting.store, ["ayer", "hoy", "poco", "quitado"])
    counting.add(*(result(at=MARCH - 86_400, text="ayer") for _ in range(9)))
    counting.add(result(text="hoy poco quitado"), result(at=MARCH + 60, text="hoy quitado"))
    remove_terms(counting.store, ["quitado"])
    assert busiest_terms(counting.store, [MINUTE, NEXT_MINUTE], 5) == ["hoy", "poco", "ayer"]
    assert busiest_terms(counting.store, [DAY, ("day", DAY[1] - 86_400)], 2) == ["ayer", "hoy"]
    assert busiest_terms(counting.store, [], 2) == ["ayer", "hoy"]
