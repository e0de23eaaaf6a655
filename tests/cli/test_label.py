import csv
import gzip
import io
import json
import os
import pty
import signal
import subprocess
import sys
import termios

import psutil
import pytest

from sentuit.labelling import file as label_file
from sentuit.model.bundle import WEIGHTS
from sentuit.settings import FileSettings
from tests.support.commands import SENTUIT, environment, error_line, sentuit
from tests.support.samples import SAMPLE_FILE, SPANISH
from tests.support.servers import PATIENCE, free_port


def test_results_keep_the_order_and_rejects_do_not_stop_the_run():
    finished = sentuit("label", SAMPLE_FILE)
    assert finished.returncode == 0
    assert [json.loads(line)["id"] for line in finished.stdout.splitlines()] == [
        tweet["id"] for tweet in SPANISH
    ]
    reject, summary = finished.stderr.splitlines()
    assert summary.startswith(f"{len(SPANISH)} labelled, 1 rejected, 0 skipped")
    assert json.loads(reject).items() >= {"reason": "other_language", "offset": 49}.items()


def test_ids_made_from_positions_differ_within_one_line():
    printed = sentuit("label", stdin='[{"text": "a"}, {"text": "b"}]').stdout
    assert len({json.loads(line)["id"] for line in printed.splitlines()}) == 2


def test_csv_is_safe_in_a_spreadsheet():
    texts = ["=1+1", "@cuenta hola", 'a, "b"\nc']
    finished = sentuit("label", "--csv", stdin=json.dumps(texts))
    assert [row["text"] for row in csv.DictReader(io.StringIO(finished.stdout))] == [
        "'=1+1",
        "'@cuenta hola",
        texts[2],
    ]


def test_a_live_pipe_is_answered_line_by_line():
    with subprocess.Popen(
        [SENTUIT, "label"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment()
    ) as process:
        for text in (b"uno", b"dos"):
            process.stdin.write(text + b"\n")
            process.stdin.flush()
            assert json.loads(process.stdout.readline())["text"] == text.decode()
        process.stdin.close()
    assert process.returncode == 0


def test_the_summary_names_the_fields_that_gave_the_id_and_the_time():
    lines = '{"tweet_id": 1, "text": "uno"}\n{"text": "dos"}\n{"text": ""}\n{"limit": {}}\n'
    finished = sentuit("label", stdin=lines)
    assert finished.returncode == 0
    assert finished.stderr.splitlines()[-1] == (
        "2 labelled, 1 rejected, 1 skipped; id from 'tweet_id' (1 had none); "
        "no field gave the time."
    )


@pytest.mark.parametrize("content", ['{"título": 1}\n', "id,text\n"])
def test_a_file_of_which_nothing_is_read_is_an_error(tmp_path, content):
    (tmp_path / "a").write_text(content)
    assert "no tweet could be read" in error_line(sentuit("label", tmp_path / "a"))


def test_csv_has_the_author_and_the_kept_fields_as_text():
    post = {"text": "hola", "user": {"screen_name": "ana", "bio": "=1+1"}, "model": ["a"]}
    printed = sentuit("label", "--csv", "--keep", "user.bio,model,absent", stdin=json.dumps(post))
    (row,) = csv.DictReader(io.StringIO(printed.stdout))
    expected = {"author": "ana", "user.bio": "'=1+1", "extra.model": '["a"]', "absent": ""}
    assert row.items() >= expected.items()


def test_a_csv_of_results_is_labelled_again_with_its_texts_unchanged():
    printed = sentuit("label", "--csv", stdin="@ana qué buen día\n").stdout
    assert json.loads(sentuit("label", stdin=printed).stdout)["text"] == "@ana qué buen día"


WITHDRAWING = [
    *({"delete": {"status": {"id_str": str(number)}}} for number in range(10, 30)),
    {"id_str": "10", "text": "secreto antes"},
    {"id_str": "1", "text": "secreto después"},
    {"id_str": "2", "text": "RT", "retweeted_status": {"id_str": "1", "text": "secreto después"}},
    {"id_str": "3", "text": "secreto de una cuenta", "user": {"id_str": "7", "screen_name": "a"}},
    {"id_str": "4", "text": "esto se queda"},
    {"delete": {"status": {"id_str": "1"}}},
    {"user_delete": {"id": 7}},
]


@pytest.fixture
def withdrawing(tmp_path):
    (tmp_path / "raw.jsonl").write_text("\n".join(map(json.dumps, WITHDRAWING)))
    return tmp_path / "raw.jsonl"


@pytest.mark.parametrize("as_csv", [[], ["--csv"]], ids=["json", "csv"])
@pytest.mark.parametrize("way", ["file", "pipe"])
def test_the_output_lists_no_withdrawn_text(withdrawing, way, as_csv):
    file = withdrawing if way == "file" else "-"
    out = withdrawing.with_name("out")
    out.write_text(sentuit("label", file, *as_csv, stdin=withdrawing.read_text()).stdout)
    listed = sentuit("tweets", out).stdout
    assert "esto se queda" in listed
    assert "secreto" not in listed


def test_a_file_gets_only_results_unless_its_deletes_are_asked_for(withdrawing):
    finished = sentuit("label", withdrawing)
    results = list(map(json.loads, finished.stdout.splitlines()))
    assert [each.get("deleted") for each in results] == [True, True, True, True, None]
    assert "5 labelled, 0 rejected, 0 skipped, 22 deletes;" in finished.stderr
    records = list(map(json.loads, sentuit("label", withdrawing, "--deletes").stdout.splitlines()))
    assert records[20:25] == results
    assert records[25].items() >= {"id": "1", "platform": "x", "deleted_at": None}.items()
    piped = sentuit("label", "--no-deletes", stdin=withdrawing.read_text()).stdout
    assert len(piped.splitlines()) == 5


@pytest.mark.parametrize("named", "123")
def test_a_delete_of_any_version_marks_them_all_and_their_retweets(tmp_path, named):
    versions = [{"id": n, "edit_history_tweet_ids": ["1", n]} for n in "123"]
    retweets = [{"id_str": f"9{n}", "retweeted_status": {"id_str": n}} for n in "123"]
    posts = [post | {"text": "hola"} for post in (*versions, *retweets, {"id_str": "4"})]
    messages = [*posts, {"delete": {"status": {"id_str": named}}}]
    (tmp_path / "raw").write_text("\n".join(map(json.dumps, messages)))
    results = map(json.loads, sentuit("label", tmp_path / "raw").stdout.splitlines())
    assert [each.get("deleted") for each in results] == [True] * 6 + [None]


@pytest.fixture
def long_file(tmp_path):
    lines = [json.dumps({"text": "hola" if n % 999 else "", "a": "b" * 100}) for n in range(7000)]
    (tmp_path / "long.jsonl").write_text("\n".join(lines))
    return tmp_path / "long.jsonl"


def test_several_processes_print_exactly_what_one_does(long_file):
    one, two = (sentuit("label", long_file, threads=threads) for threads in (1, 2))
    assert (two.stdout, two.stderr) == (one.stdout, one.stderr)
    assert "6,992 labelled, 8 rejected" in two.stderr


def test_a_bundle_with_large_weights_is_run_by_threads(tmp_path):
    settings = FileSettings.load(model=tmp_path, threads=4)
    assert label_file._processes(2**20, settings) == 4
    with (tmp_path / WEIGHTS).open("wb") as weights:
        weights.truncate(2**30)
    assert label_file._processes(2**20, settings) == 1


def test_what_was_read_before_a_failure_is_still_printed(long_file):
    cut = long_file.with_suffix(".gz")
    cut.write_bytes(gzip.compress(long_file.read_bytes() + b"\n", compresslevel=0)[:-4])
    finished = sentuit("label", cut, threads=2)
    assert "cannot read" in error_line(finished)
    assert len(finished.stdout.splitlines()) == 6992


def test_no_process_outlives_a_killed_command(long_file):
    command = [SENTUIT, "label", long_file]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment(threads=2)) as process:
        process.stdout.readline()
        assert len(psutil.Process(process.pid).children()) == 2
        process.kill()
        process.communicate(timeout=PATIENCE)  # ends once no child holds standard output


def test_a_child_that_dies_while_it_returns_a_batch_ends_the_command(long_file):
    program = (
        "import os; from multiprocessing.connection import Connection\n"
        "from sentuit.cli.main import main\n"
        "def send_half(pipe, data): os.write(pipe.fileno(), b'\\0\\1\\0\\0half'); os._exit(9)\n"
        "os.register_at_fork(after_in_child=lambda: setattr(Connection, '_send', send_half))\n"
        "main()"
    )
    command = [sys.executable, "-c", program, "label", "--threads=2", long_file]
    finished = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert "a labelling process was killed" in error_line(finished)


def test_a_stop_on_a_full_pipe_loses_no_unbuffered_output(long_file):
    command, unbuffered = [SENTUIT, "label", long_file], environment() | {"PYTHONUNBUFFERED": "1"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=unbuffered) as process:
        process.stdout.peek()  # a batch is far larger than the pipe, so its write is under way
        process.send_signal(signal.SIGSTOP)
        os.waitpid(process.pid, os.WUNTRACED)
        process.send_signal(signal.SIGCONT)
        assert len(list(map(json.loads, process.stdout))) == 6992


def test_progress_shows_on_a_terminal():
    terminal, its_end = pty.openpty()
    termios.tcsetwinsize(its_end, (24, 80))
    code = (
        "import time; from sentuit.cli.printing import progress\n"
        "with progress('Labelling') as show: time.sleep(1.2); show(1, 4)"
    )
    subprocess.run([sys.executable, "-c", code], stderr=its_end, check=True)
    assert b"Labelling  25%" in os.read(terminal, 1000)
    os.close(terminal), os.close(its_end)


@pytest.mark.parametrize(
    ("arguments", "settings", "advice"),
    [
        (["label", "missing.txt"], {}, "cannot read missing.txt"),
        (["feed", "missing.txt"], {}, "cannot read missing.txt"),
        (["label", "--model", "nowhere"], {}, "is not a bundle"),
        (["label", "--encoding", "ansi-ish"], {}, "name an encoding"),
        (["label"], {"device": "tpu"}, "SENTUIT_DEVICE"),
        (["counts"], {"redis_url": f"redis://127.0.0.1:{free_port()}"}, "deploy/services up"),
        (["counts"], {"redis_url": "redis://:se/cret@host:port"}, "percent-encoded"),
        (["run"], {"output_topic": "tweets"}, "different names"),
    ],
    ids=range(8),
)
def test_mistakes_get_one_line(arguments, settings, advice):
    line = error_line(sentuit(*arguments, stdin="", **settings))
    assert advice in line
    assert "cret" not in line


def test_help_loads_nothing_heavy():
    code = "import sys, sentuit.cli.main, sentuit_training.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "onnxruntime", "kafka", "redis"} & set(loaded)
    assert "tune" in sentuit("train", "--help").stdout
