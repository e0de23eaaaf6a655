import numpy as np

from sentuit.files.labelled import Labelled, Mark
from sentuit.model.vocabulary import Capitalization, Vocabulary
from sentuit_training.data.augmentation import among_facts, emoji_alone, in_pairs, opposed
from sentuit_training.data.clauses import Clauses
from sentuit_training.data.corpora import Data, shipped_sentences
from sentuit_training.data.embeddings import Vectors, read_vectors
from sentuit_training.data.identities import NATIONALITIES, swapped
from sentuit_training.data.labels import LabelledTexts, soft_labels, unmarked
from sentuit_training.data.names import build_lexicon, renamed
from sentuit_training.data.rewording import Rewording
from sentuit_training.data.splits import folds_of
from sentuit_training.recipes.encoder import FineTuning

N, NEU, NONE, P = np.eye(4, dtype=np.float32)


def test_copies_of_a_tweet_share_a_fold():
    tweets = [Labelled(f"tuit {number % 20}", "P") for number in range(60)]
    folds = folds_of(tweets, 4, seed=0)
    assert folds[:20].tolist() == folds[40:].tolist()
    assert np.bincount(folds).tolist() == [15] * 4


def test_swaps_keep_gender_and_number_of_a_nationality():
    words = sorted({"las", "ganan", *(word for forms in NATIONALITIES for word in forms)})
    ids = np.array([words.index(word) for word in ["las", "chilenas", "ganan"] * 500])
    swaps = np.array(words)[swapped(ids, Vocabulary(words), seed=0)].reshape(-1, 3).tolist()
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
    marked = unmarked(["feliz ⟦Navidad|X⟧"], ["P"])
    lexicon = build_lexicon([*texts, "ya es Navidad"] * 3, marked)
    assert [word for word in lexicon if lexicon[word] is Capitalization.NAME] == ["nubetel"]
    assert lexicon["navidad"] is Capitalization.MOSTLY


def names_of(labelled):
    return [
        [(text[start:end], int(np.argmax(scores))) for start, end, scores in marks]
        for text, marks in zip(labelled.texts, labelled.marks, strict=True)
    ]


def test_a_label_follows_its_name_through_swaps_and_joins():
    texts = ["odio a ⟦Ana|N⟧ en ⟦Navidad|X⟧", "⟦Luis Paz|P⟧ es genial"]
    joined = opposed(unmarked(texts, ["N", "P"]), 50)
    assert {name for names in names_of(joined) for name in names} == {
        ("Ana", 0),
        ("Navidad", 4),
        ("Luis Paz", 3),
    }
    assert not joined.tones.any()
    others = {name for names in names_of(renamed(joined, ["Eva"], 1, seed=0)) for name in names}
    stand_ins = {(name, label) for name in ("Eva", "@usuario", "evaeva") for label in (0, 3)}
    assert others == {("Navidad", 4), *stand_ins}


def test_a_result_teaches_its_scores_and_that_the_rest_is_no_name():
    mark = Mark(3, 6, "P", confidence=0.8)
    result = Labelled("yo Ana sí", "P", None, (mark,), (0.1, 0.1, 0.2, 0.6), has_all_targets=True)
    labelled = soft_labels([result, Labelled("sin tono", None)])
    np.testing.assert_allclose(labelled.tones, [result.scores, [0, 0, 0, 0]])
    assert names_of(labelled) == [[("Ana", 3), ("yo ", 4), (" sí", 4)], []]
    np.testing.assert_allclose(labelled.marks[0][0].scores, [0, 0, 0.2, 0.8, 0])


def test_an_emoji_takes_the_label_of_the_tweets_that_hold_it():
    texts = ["fatal 🤬"] * 8 + ["genial 🤬", "rara 🦆"]
    alone = emoji_alone(LabelledTexts(texts, np.array([N] * 8 + [P, P])))
    assert alone.texts[0] == "🤬"
    assert alone.tones[0, 0] > 0.95
    assert not any("🦆" in text for text in alone.texts)


def test_a_text_among_facts_keeps_its_label():
    labelled = LabelledTexts(["fatal", "dudoso"], np.array([N, (N + P) / 2]))
    long = among_facts(labelled, ["es martes"], 20)
    assert all("fatal" in text and "es martes" in text for text in long.texts)
    assert long.tones.tolist() == [N.tolist()] * 20


def test_a_text_is_paired_only_with_one_of_its_label():
    labelled = LabelledTexts(["mal1", "mal2", "bien1", "bien2"], np.eye(4)[[0, 0, 3, 3]])
    pairs = in_pairs(labelled, 5)
    assert len(pairs.texts) == 20
    for text, target in zip(pairs.texts, pairs.tones, strict=True):
        assert (text.count("mal"), text.count("bien")) == (2 * target[0], 2 * target[3])


def test_the_shipped_sentences_name_nobody():
    for name in ("experiences", "comparisons"):
        names = {name for names in names_of(shipped_sentences(name)) for name, _ in names}
        assert {"A"} <= names <= {"A", "B", "C"}


def test_a_second_label_gets_a_third_of_the_target(tmp_path):
    (tmp_path / "model-labelled").mkdir()
    (tmp_path / "model-labelled/a.tsv").write_text("label\tsecond\ttext\nN\tP\tuno\nP\t\tdos\n")
    np.testing.assert_allclose(Data(tmp_path).labelled_texts("a").tones, [(2 * N + P) / 3, P])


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


def test_rewording_keeps_the_names_and_never_takes_an_opposite():
    fillers = [f"w{number}" for number in range(250)]
    words = [*fillers, "rapido", "veloz", "lento"]
    values = np.array([[0, 1]] * len(fillers) + [[1, 0]] * 3, np.float32)
    tones = np.array([NONE] * len(fillers) + [P, P, N])
    reword = Rewording(Vectors(words, values), LabelledTexts(words, tones))
    copies = [reword(unmarked(["tan rápido ⟦Ana|P⟧"], ["P"]), seed) for seed in range(60)]
    assert {copy.texts[0].split()[-2] for copy in copies} == {"rápido", "rapido", "veloz"}
    assert all(names_of(copy) == [[("Ana", 3)]] for copy in copies)
