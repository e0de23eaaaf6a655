import pytest

from sentuit import Labeller, Reject, SentuitError
from tests.support.samples import SPANISH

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
