import pytest

from sentuit import SentuitError
from sentuit.counting.queries import missing_fields
from sentuit.counting.scope import Scope
from sentuit.store.backfill import next_pass
from sentuit.store.binding import start_afresh
from sentuit.store.ledger import Ledger
from sentuit.store.tracking import add_subject, add_terms, remove_terms, restore_terms
from tests.support.commands import error_line, sentuit
from tests.support.counting import Counting, marked, result


def total(counting, key):
    return int(counting.hash(f"term:{key}:total").get("P", 0))


def tweets(count):
    return [result(text="uno dos tres") for _ in range(count)]


def test_a_subject_counts_a_tweet_once_and_outlives_a_rebuild(counting):
    add_subject(counting.store, "Marca", "uno OR dos")
    counting.bind()
    start_afresh(counting.store, counting.store.state(), counting.origin)
    counting.add(result(text="uno dos"), result(text="marca"))
    assert total(counting, "marca") == 1


def test_a_name_cannot_change_its_meaning(counting):
    add_terms(counting.store, ["metro"])
    for _ in range(2):
        add_subject(counting.store, "Marca", "uno OR dos")
    with pytest.raises(SentuitError, match="as the subject 'uno OR dos'"):
        add_subject(counting.store, "marca", "tres")
    with pytest.raises(SentuitError, match="as a plain term"):
        add_subject(counting.store, "Metro", "tres")


def test_terms_added_at_different_times_are_counted_back_in_one_pass(counting):
    repeated = result(text="uno dos")
    counting.add(repeated, repeated)
    add_terms(counting.store, ["uno"])
    counting.add(*tweets(2), repeated)
    add_terms(counting.store, ["dos"])
    counting.add(*tweets(4))
    ledger = Ledger(counting.store, counting.store.state(), {0: range(12)})
    assert [offset for offset in range(12) if ledger.counted(0, offset, Scope("uno"))] == [
        2,
        3,
        5,
        6,
        7,
        8,
    ]

    assert next_pass(counting.store, ["uno", "dos"]).ranges == {0: range(5)}
    counting.backfill("uno", "dos")
    assert [total(counting, "uno"), total(counting, "dos"), counting.hash("total")["P"]] == [
        7,
        7,
        "7",
    ]
    assert {term.since for term in counting.store.state().terms.values()} == {None}
    assert not [name for name in counting.hash("state") if name.startswith(("back:", "from:"))]


def test_an_interrupted_backfill_is_finished_before_another_begins(counting):
    counting.add(*tweets(6))
    add_terms(counting.store, ["uno", "dos"])
    one, twin = (next_pass(counting.store, ["uno"]) for _ in range(2))
    assert one.count(0, range(4), counting.topic[0][:4])
    assert not twin.count(0, range(4), counting.topic[0][:4])
    counting.backfill("dos")
    assert [total(counting, "uno"), total(counting, "dos")] == [6, 6]


def test_a_removal_scans_once_and_can_be_taken_up_again(own_redis, monkeypatch):
    counting = Counting(own_redis)

    def track(*arguments):
        return sentuit(
            "track", *arguments, redis_url=own_redis.url, namespace=counting.settings.namespace
        )

    def interrupt(*_):
        raise KeyboardInterrupt

    add_terms(counting.store, ["uno", "dos", "tres"])
    counting.add(*tweets(1))
    monkeypatch.setattr(counting.store, "purge", interrupt)
    with pytest.raises(KeyboardInterrupt):
        remove_terms(counting.store, ["uno", "dos"])
    assert track("list").stdout.count("removing") == 2

    own_redis.client.config_resetstat()
    assert track("remove", "uno").returncode == 0
    assert own_redis.client.info("commandstats")["cmdstat_scan"]["calls"] == 1
    assert list(counting.store.state().terms) == ["tres"]
    assert {key.split(":")[1] for key in counting.keys("term:*")} == {"tres"}

    assert "--name NAME" in error_line(track("add", "uno OR dos"))
    added = track("add", "--name", "Marca", "uno client_id:acme")
    assert "uno client_id:acme" in added.stdout
    assert "--keep client_id" in added.stderr


def test_a_term_and_its_backfill_count_the_polarity_that_was_asked_for(counting):
    tweet = "[Olmedo|P] vencerá al corrupto [Ruiz|N]"
    counting.add(marked(tweet, "N"), result("N", text="Olmedo", targets=None, retweet=True))
    add_terms(counting.store, ["olmedo"])
    add_subject(counting.store, "tono", "olmedo", "tone")
    counting.backfill("olmedo", "tono")
    totals = [counting.hash(f"term:{name}:total") for name in ("olmedo", "tono")]
    assert [(each.get("P"), each["N"]) for each in totals] == [("1", "1"), (None, "2")]
    assert [each.get("rt:fell_back:MX") for each in totals] == ["1", None]

    start_afresh(counting.store, counting.store.state(), counting.origin)
    add_subject(counting.store, "tono", "olmedo")
    counting.add(marked(tweet, "N"))
    assert [total(counting, "olmedo"), total(counting, "tono")] == [1, 0]
    with pytest.raises(SentuitError, match="by the polarity towards it"):
        add_terms(counting.store, ["Olmedo"], "tone")


def test_the_state_knows_which_fields_of_a_query_no_result_has_had(counting):
    add_subject(counting.store, "Marca", "client:acme OR region:sur OR from:ana")
    counting.add(result(extra={"Client": "otra", "region": None}))
    state = counting.store.state()
    assert missing_fields(state.term("marca").query, state.fields_seen) == ["author", "region"]


@pytest.mark.parametrize("is_wiped", [False, True])
def test_a_frozen_worker_does_not_bring_a_removed_term_back(own_redis, is_wiped):
    counting = Counting(own_redis)
    store = counting.store
    add_terms(store, ["uno", "dos"])
    frozen = counting.bind()
    remove_terms(store, ["uno"])
    running = counting.bind()
    own_redis.client.flushall() if is_wiped else start_afresh(store, running, counting.origin)
    for known in (running, frozen):
        restore_terms(store, known, store.state())
        assert list(counting.bind().terms) == ["dos"]
