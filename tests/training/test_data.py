import random

import numpy as np

from sentuit.polarity import Labelled
from sentuit_training.data.augmentation import among_facts, emoji_alone, in_pairs
from sentuit_training.data.clauses import Clauses
from sentuit_training.data.corpora import Data, LabelledTexts, experiences
from sentuit_training.data.embeddings import read_vectors
from sentuit_training.data.identities import swapped
from sentuit_training.data.names import proper_nouns
from sentuit_training.data.splits import folds_of
from sentuit_training.recipes.encoder import FineTuning
from tests.support.servers import ROOT

N, NEU, NONE, P = np.eye(4, dtype=np.float32)


def test_copies_of_a_tweet_share_a_fold():
    tweets = [Labelled(f"tuit {number % 20}", "P") for number in range(60)]
    folds = folds_of(tweets, 4, seed=0)
    assert folds[:20].tolist() == folds[40:].tolist()
    assert np.bincount(folds).tolist() == [15] * 4


def test_swaps_keep_gender_and_number_of_a_nationality():
    draw = random.Random(0)
    swaps = {tuple(swapped(["las", "chilenas", "ganan"], draw)) for _ in range(500)}
    assert {(first, last) for first, _, last in swaps} == {("las", "ganan")}
    words = {word for _, word, _ in swaps}
    assert {"peruanas", "españolas", "marroquies"} <= words
    invariable = {"marroquies", "costarricenses", "nicaraguenses", "estadounidenses"}
    assert all(word.endswith("as") for word in words - invariable)


def test_a_clause_is_negated_where_the_corpus_puts_its_no():
    clauses = Clauses(["no me gusta", "hoy no es lunes"] * 5)
    main = clauses.main_clauses(["Hola, este disco me relaja. ¡Qué día!", "nunca es tarde"])
    assert sorted(main) == ["este disco me relaja", "nunca es tarde"]
    negated = {negation for _, negation in clauses.negation_pairs(main * 200)}
    assert {"este disco jamás me relaja", "este disco no me relaja para nada"} <= negated
    assert all(text.startswith("este disco ") and " me relaja" in text for text in negated)


def test_names_are_the_words_with_a_capital_inside_a_sentence():
    texts = [
        "Compré en Nubetel un Móvil",
        "@usuario Hola, mi móvil no va",
        "mi móvil es de Nubetel",
    ]
    assert proper_nouns(texts * 3) == ["nubetel"]


def test_an_emoji_takes_the_label_of_the_tweets_that_hold_it():
    texts = ["fatal 🤬"] * 8 + ["genial 🤬", "rara 🦆"]
    alone = emoji_alone(LabelledTexts(texts, np.array([N] * 8 + [P, P])))
    assert alone.texts[0] == "🤬"
    assert alone.targets[0, 0] > 0.95
    assert not any("🦆" in text for text in alone.texts)


def test_a_text_among_facts_keeps_its_label():
    labelled = LabelledTexts(["fatal", "dudoso"], np.array([N, (N + P) / 2]))
    long = among_facts(labelled, ["es martes"], 20)
    assert all("fatal" in text and "es martes" in text for text in long.texts)
    assert long.targets.tolist() == [N.tolist()] * 20


def test_a_text_is_paired_only_with_one_of_its_label():
    labelled = LabelledTexts(["mal1", "mal2", "bien1", "bien2"], np.eye(4)[[0, 0, 3, 3]])
    pairs = in_pairs(labelled, 5)
    assert len(pairs.texts) == 20
    for text, target in zip(pairs.texts, pairs.targets, strict=True):
        assert (text.count("mal"), text.count("bien")) == (2 * target[0], 2 * target[3])


def test_the_card_states_how_many_experiences_there_are():
    provenance = (ROOT / "training/sentuit_training/bundling/provenance.toml").read_text()
    assert f" {len(set(experiences().texts))} model-written" in provenance


def test_a_second_label_gets_a_third_of_the_target(tmp_path):
    (tmp_path / "model-labelled").mkdir()
    (tmp_path / "model-labelled/a.tsv").write_text("label\tsecond\ttext\nN\tP\tuno\nP\t\tdos\n")
    np.testing.assert_allclose(Data(tmp_path).labelled_texts("a").targets, [(2 * N + P) / 3, P])


def test_work_is_keyed_by_the_content_of_data_and_of_a_local_encoder(tmp_path):
    (tmp_path / "part").mkdir()
    keys = []
    for same_size in ("P", "N", "P"):
        (tmp_path / "part/file").write_text(same_size)
        encoder = FineTuning(encoder=str(tmp_path / "part"))
        keys.append((Data(tmp_path).fingerprint("part"), encoder.key()))
    assert keys[0] == keys[2]
    assert all(first != second for first, second in zip(keys[0], keys[1], strict=True))


def test_a_users_vectors_are_respelled_for_the_tokenizer(tmp_path):
    (tmp_path / "own.vec").write_text("3 2\nCafé 1 2\ncafe 3 4\naño 5 6\n")
    vectors = read_vectors(tmp_path / "own.vec")
    assert (vectors.words, vectors.values.tolist()) == (["cafe", "año"], [[1, 2], [5, 6]])
