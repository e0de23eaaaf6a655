"""Encodings, and input that arrives in pieces."""

import gzip
from itertools import pairwise
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sentuit import SentuitError
from sentuit.files import streams
from sentuit.files.batching import MAX_BYTES, live_batches
from sentuit.files.formats import read_file
from sentuit.settings import FileSettings
from sentuit.tweets.post import Line

EXPORTS = Path(__file__).with_name("exports")
SAMPLES = [
    path.read_bytes() for path in sorted(EXPORTS.glob("*.[ctj][sx]*")) if path.stem != "expected"
]
SETTINGS = FileSettings()


def from_pipe(chunks):
    """Reads standard input as if these were the pieces in which it arrives."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(streams, "file_size", lambda path: None)
        patch.setattr(streams, "unpacked_chunks", lambda *_: filter(None, chunks))
        yield from read_file(None, SETTINGS)


def outcome(chunks):
    lines = []
    try:
        lines.extend(from_pipe(chunks))
    except SentuitError as error:
        lines.append(str(error))
    return lines


@pytest.mark.parametrize("text", ["ñ", "¿Qué?", "“Sí”… cuesta 5 €", "ÁNIMO"])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16", "utf-16-le"])
def test_a_few_spanish_letters_are_enough(texts, text, encoding):
    assert texts(f"id;text\r\n1;{text}\r\n".encode(encoding)) == [text]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_first_accent_may_be_megabytes_into_the_file(texts, encoding, pack):
    content = ("hola " * 1000 + "\n") * 600 + "qué año\n"
    assert texts(pack(content.encode(encoding)))[-1] == "qué año"


@pytest.mark.parametrize("encoding", ["mac-roman", "cp850", "utf-16-be"])
def test_a_given_encoding_overrules_the_detection(texts, encoding):
    assert texts("text\nqué año\n".encode(encoding), encoding=encoding) == ["qué año"]


@given(st.sampled_from(SAMPLES), st.data())
def test_pauses_in_a_pipe_change_nothing(content, data):
    cuts = data.draw(st.sets(st.integers(0, 40) | st.integers(0, len(content))))
    pieces = [content[start:end] for start, end in pairwise([0, *sorted(cuts), None])]
    assert outcome(pieces) == outcome([content])


@pytest.mark.parametrize(
    "tweet",
    [
        "a",
        "hola,qué tal estás",
        "[VIDEO] mira esto",
        "gracias por todo, mensaje, recibido",
        "3,5 millones de parados",
        '"sin cerrar',
        '"Volveré",dijo ayer, y no volvió',
        "@ana gracias por todo,,,",
        '{"text": "hola"}',
    ],
)
def test_a_lone_tweet_does_not_wait_for_the_next_line(tweet):
    def pipe():
        yield tweet.encode() + b"\n"
        pytest.fail("the reader waited for more")

    assert next(from_pipe(pipe())) == (1, tweet.encode())


@given(
    st.sampled_from(SAMPLES),
    st.lists(
        st.tuples(
            st.integers(0, 200),
            st.integers(0, 9),
            st.binary(max_size=4) | st.sampled_from([b'"', b"\n", b"\r", b";", b"[", b"{"]),
        )
    ),
)
def test_damaged_files_give_numbered_messages_or_one_line(content, edits):
    for start, length, replacement in edits:
        content = content[:start] + replacement + content[start + length :]
    lines = outcome([content])
    numbers = [line.number for line in lines if isinstance(line, Line)]
    assert numbers == sorted(set(numbers))
    assert not any("\n" in line for line in lines if isinstance(line, str))


@given(st.lists(st.text("a\r\n", min_size=1).map(str.encode)))
def test_lines_end_with_lf_cr_lf_or_cr_wherever_the_chunks_end(chunks):
    expected = b"".join(chunks).splitlines(keepends=True)
    assert list(streams.split_lines(chunks)) == expected


def test_a_pipe_is_read_only_one_batch_ahead():
    line, taken = b"a" * (MAX_BYTES // 2), []

    def pipe():
        for number in range(40):
            taken.append(number)
            yield Line(number, line)

    numbers = []
    for batch in live_batches(pipe()):
        numbers += [number for number, _ in batch]
        assert len(batch) <= 2
        assert len(taken) <= len(numbers) + 2
    assert numbers == list(range(40))


def test_a_file_that_unpacks_hugely_is_refused(read):
    with pytest.raises(SentuitError, match="over 500 times its size"):
        read(gzip.compress(b"a" * 2**20) * 100)
