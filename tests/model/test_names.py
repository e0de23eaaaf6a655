"""The rule that proposes names, and the offsets of the targets."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sentuit.model.names import MOST_CANDIDATES, candidates
from sentuit.model.tokens import TokenReader
from sentuit.model.vocabulary import Capitalization, Lexicon

WORDS = {
    Capitalization.NEVER: "de la y con es no",
    Capitalization.SELDOM: "hoy gracias exito odio",
    Capitalization.OFTEN: "claro real",
    Capitalization.MOSTLY: "navidad",
    Capitalization.NAME: "madrid peña nieto",
}
READER = TokenReader(
    lexicon=Lexicon({word: usual for usual, words in WORDS.items() for word in words.split()})
)
NOISE = st.sampled_from(
    [
        *"😀ﬁ…™\n\t\u00a0,",
        "👩‍❤️‍👨",
        "🇵🇪",
        "&amp;",
        "&amp;lt;",
        "e\u0301",
        "👍🏽",
        "\U0001d421",
        " hoy ",
        "  ",
    ]
)


def proposed(*texts):
    tokens = READER.read(texts)
    return [
        texts[tokens.rows[first]][tokens.starts[first] : tokens.ends[last]]
        for first, last in zip(*candidates(tokens), strict=True)
    ]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Gracias Peña Nieto", ["Peña Nieto"]),
        ("hoy con Éxito. Éxito es La", ["Éxito"]),
        ("Claro no es claro", ["Claro"]),
        ("ODIO LA MADRID", ["MADRID"]),
        ("odio madrid y zumbanet", ["madrid", "zumbanet"]),
        ("Zumbanet\nNubetel", ["Zumbanet", "Nubetel"]),
        ("@a @b@c.example,@d #FueraOlmedo#Ya", ["@a", "@b@c.example", "@d", "#FueraOlmedo", "#Ya"]),
        ("¡Pen\u0303a Nietoooo!&amp;Jose\u0301…", ["Pen\u0303a Nietoooo", "Jose\u0301"]),
        ("hoy #_ y @ana.bsky.social", ["@ana.bsky.social"]),
        ("Pe&ntilde;a no https://example.org/Madrid", ["Pe&ntilde;a"]),
    ],
)
def test_candidates(text, names):
    assert proposed(text) == names


def test_no_name_spans_two_texts():
    assert proposed("con Peña", "Nieto no", "") == ["Peña", "Nieto"]


@given(st.lists(NOISE), st.lists(NOISE))
def test_offsets_are_exact_whatever_stands_around_a_name(before, after):
    assert "Zumbanet" in proposed("".join([*before, "😀Zumbanet😀", *after]))


def test_a_text_has_a_limited_number():
    assert len(proposed("@a " * 500, "@b")) == MOST_CANDIDATES + 1


def test_targets_are_where_they_say_in_a_long_post_and_in_any_batch(labeller):
    text = "El día 👩‍❤️‍👨 fue largo &amp; tranquilo. " * 60 + "Odio a Olmedo, es un ladrón"
    _, result, _ = labeller.label(["Gracias, @ana", text, "hoy llueve"])
    (target,) = result["targets"]
    assert result["text"][target["start"] : target["end"]] == target["text"] == "Olmedo"
    assert target["polarity"] == "N"
    assert labeller.label([text])[0]["targets"] == [target]


def test_a_batch_of_long_posts_is_labelled_in_portions_with_the_same_answers(labeller):
    texts = [f"{'hoy llueve. ' * 3000}Gracias, @a{number}" for number in range(20)]
    results = labeller.label(texts)
    assert [result["targets"][0]["text"] for result in results] == [f"@a{n}" for n in range(20)]
    assert results[-1]["scores"] == labeller.label(texts[-1:])[0]["scores"]


def test_a_tweet_without_names_has_no_targets(labeller):
    results = labeller.label(["hoy llueve mucho", "Buenos días, ya casi es Navidad"])
    assert [result["targets"] for result in results] == [[], []]
