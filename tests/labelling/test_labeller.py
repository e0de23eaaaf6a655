import jsonschema
import pytest

from sentuit import Labeller, Reject, SentuitError
from sentuit.labelling.labeller import Message
from sentuit.results import Delete, result_schema
from tests.support.samples import SPANISH, read_all

TEXTS = [tweet["text"] for tweet in SPANISH]


def test_results_and_rejects_keep_their_places(labeller):
    good, empty, foreign, json_like = labeller.label(
        ["qué buen día 😍", "", "this is not Spanish at all, my friend", '{"text": "hola"}'],
        variant="es-GT",
    )
    assert (good["polarity"], good["variant"], good["variant_source"]) == ("P", "GT", "given")
    assert good["confidence"] == max(good["scores"].values())
    assert sum(good["scores"].values()) == pytest.approx(1, abs=0.001)
    assert isinstance(empty, Reject)
    assert foreign.reason == "other_language"
    assert json_like["text"] == '{"text": "hola"}'
    assert labeller.label([]) == []


def test_scores_do_not_depend_on_the_batch(labeller):
    together = labeller.label([*TEXTS, "muy largo " * 300])
    for text, batched in zip(TEXTS, together, strict=False):
        (alone,) = labeller.label([text])
        assert alone["scores"] == pytest.approx(batched["scores"], abs=0.001)
        assert alone["variant"] == batched["variant"]


def test_the_shipped_model_is_the_same_for_every_country(labeller):
    assert (
        labeller.label(TEXTS[:1], "PE")[0]["scores"] == labeller.label(TEXTS[:1], "MX")[0]["scores"]
    )


def test_a_long_text_is_not_judged_by_its_start(labeller):
    start = "La reunión es el martes a las diez en la sala dos. " * 10
    good, bad = labeller.label(
        [start + "Me encanta, es maravilloso. " * 60, start + "Lo odio, es horrible. " * 60]
    )
    assert (good["polarity"], bad["polarity"]) == ("P", "N")


def test_the_variant_is_detected_or_unknown(labeller):
    texts = [
        "no manches wey, qué chido está tu carro",
        "che boludo, vos sabés que mañana hay laburo",
        "hola",
    ]
    assert [result["variant"] for result in labeller.label(texts)] == ["MX", "AR", "unknown"]
    limited = Labeller.load(variants="es,uy", variant_threshold=0)
    assert {result["variant"] for result in limited.label(texts)} <= {"ES", "UY"}
    with pytest.raises(SentuitError, match="names FR"):
        Labeller.load(variants="FR")


@pytest.mark.parametrize("country", ["CO", "GT"])
def test_one_country_is_that_of_every_post_that_names_no_other(country):
    results = Labeller.load(variants=country).label(["no manches wey, qué chido"] * 2, [None, "PE"])
    assert [(each["variant"], each["variant_source"]) for each in results] == [
        (country, "given"),
        ("PE", "given"),
    ]


def labelled(labeller, *values):
    messages = [Message(read_all(value), "t", 0, offset) for offset, value in enumerate(values)]
    return [outcome.value for outcome in labeller.outcomes(messages)]


def test_every_item_keeps_its_place(labeller):
    foreign, delete, skip, result = labelled(
        labeller,
        {"text": "this is not Spanish at all, my friend"},
        {"delete": {"status": {"id": 1}}},
        {"limit": {"track": 4}},
        {"id_str": "2", "text": "qué buen día 😍", "user": {"screen_name": "ana"}},
    )
    assert (foreign.reason, skip) == ("other_language", None)
    assert delete == Delete(
        "1", "x", source={"topic": "t", "partition": 0, "offset": 1, "index": 0}
    )
    assert (result["polarity"], result["author"], result["platform"]) == ("P", "ana", "x")
    jsonschema.validate(result, result_schema())


def test_labelling_results_again_changes_nothing(labeller):
    text = "no manches wey, qué chido está tu carro"
    first = labelled(
        labeller,
        {"text": text},
        {"text": text, "variant": "UY"},
        {"text": text, "place": {"country_code": "CL"}, "in_reply_to_status_id": 1},
        {"id": "2", "text": text, "edit_history_tweet_ids": ["1", "2"], "location": "Lima"},
    )
    assert [result["variant_source"] for result in first] == [
        "detected",
        "given",
        "place",
        "profile",
    ]
    first[0]["extra"] = {"client": "acme"}
    assert labelled(labeller, *first) == first
