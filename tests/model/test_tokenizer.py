import pytest
from hypothesis import given
from hypothesis import strategies as st

from sentuit.model import tokenizer
from sentuit.model.encoding import even_windows
from sentuit.model.tokenizer import tokenize
from sentuit.model.vocabulary import Vocabulary


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("Qué AÑO más pingüino", "que año mas pinguino"),
        ("an\u0303o", "año"),
        ("GENIAL", "genial <caps>"),
        ("holaaaa perrrrro", "hola <long> perro <long>"),
        ("jajajaj jejeje hahaha hija", "jaja jeje jaja hija"),
        ("@una @otra mira https://t.co/a www.b.es", "<user> mira <url>"),
        ("#FelizLunes", "# feliz lunes"),
        ("te quiero❤️ ☹", "te quiero ❤ ☹"),
        ("genial😍😍😍👍🏽", "genial 😍 😍 👍"),
        ("1000000 y 3,5", "1000000 y 3,5"),
        ("hola amig@s", "hola amig@s"),
        ("no…bueno", "no ... bueno"),
        ("&lt;3 &amp;lt;3", "<3 <3"),
        (":-))) xDD :(", ":) xd :("),
        ("¡¡sí!!!!", "¡ ¡ si !!"),
        ("mal\ud83d", "mal"),
    ],
)
def test_tokens(text, tokens):
    assert tokenize(text) == tokens.split()


@given(st.text(st.characters()) | st.text("ajh:)(#@&;<3.…❤️ x_"))
def test_any_text_gives_tokens_that_a_vocabulary_file_can_hold(text):
    tokens = tokenize(text)
    assert "\n".join(tokens).encode().decode().split() == tokens


@given(st.text(st.characters(categories=["L"]) | st.sampled_from("xXdDuUoOja"), min_size=1))
def test_a_word_gives_the_same_tokens_with_a_comma_after_it(word):
    assert tokenize(f"{word},") == [*tokenize(word), ","]


def test_the_cache_of_chunks_stays_bounded(monkeypatch):
    monkeypatch.setattr(tokenizer, "_MOST_CACHED_CHUNKS", 10)
    monkeypatch.setattr(tokenizer, "_TOKENS_OF", cache := tokenizer._Cache())
    numbers = [*map(str, range(25)), "1" * 50]
    assert tokenize(" ".join(numbers)) == numbers
    assert list(cache) == numbers[20:25]


def test_unknown_words_are_spelled_in_pieces():
    vocabulary = Vocabulary(["<unk>", "buen", "bueno", "##isimo", "##s"])
    assert vocabulary.encode(["bueno", "buenisimos", "xyz"]) == [2, 1, 3, 4, 0]
    assert vocabulary.encode([]) == [0]


@given(st.integers(1, 500), st.integers(3, 96))
def test_windows_cover_all_of_a_text(length, window):
    windows = even_windows(list(range(length)), window)
    assert [token for part in windows for token in part] == list(range(length))
    assert max(map(len, windows)) <= window
