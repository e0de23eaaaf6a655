import csv
import io
import json
import subprocess
import sys

import pytest

from tests.support.commands import SENTUIT, environment, error_line, sentuit
from tests.support.samples import SAMPLE_FILE, SPANISH
from tests.support.servers import free_port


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


def test_evaluate_prints_each_variant(tmp_path):
    (tmp_path / "a.csv").write_text(
        "text,label,variant\nme encanta,pos,MX\nlo odio,neg,ES\nlo odio mucho,pos,ES\n"
    )
    printed = sentuit("evaluate", tmp_path / "a.csv").stdout
    for expected in (
        "MX: 1 tweets, accuracy 100.0",
        "ES: 2 tweets, accuracy 50.0",
        "as NONE",
        "Mean macro-F1",
    ):
        assert expected in printed


@pytest.mark.parametrize(
    ("arguments", "settings", "advice"),
    [
        (["label", "missing.txt"], {}, "cannot read missing.txt"),
        (["feed", "missing.txt"], {}, "cannot read missing.txt"),
        (["label", "--model", "nowhere"], {}, "is not a bundle"),
        (["label"], {"device": "tpu"}, "SENTUIT_DEVICE"),
        (["counts"], {"redis_url": f"redis://127.0.0.1:{free_port()}"}, "deploy/services up"),
        (["counts"], {"redis_url": "redis://:se/cret@host:port"}, "percent-encoded"),
        (["run"], {"output_topic": "tweets"}, "three different names"),
    ],
    ids=range(7),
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
