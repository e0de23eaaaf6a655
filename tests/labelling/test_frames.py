import csv
import io
import json
import pickle
from datetime import datetime
from zoneinfo import ZoneInfo

import dask.dataframe as dd
import narwhals as nw
import pandas as pd
import polars as pl
import pytest
from distributed import Client, LocalCluster

from sentuit import Counts, Labeller, Reject, SentuitError
from sentuit.files.batching import MAX_LINES
from tests.support.commands import sentuit
from tests.support.samples import SPANISH

ENGLISH = "this is not Spanish at all, my friend"
libraries = pytest.mark.parametrize("library", [pd, pl], ids=["pandas", "polars"])


def cells(frame, name):
    column = nw.from_native(frame)[name]
    return [None if null else cell for cell, null in zip(column, column.is_null(), strict=True)]


@libraries
def test_a_frame_gives_what_its_file_does(labeller, library):
    table = {
        "Tweet ID": [str(number) for number in range(len(SPANISH))],
        "Texto": [tweet["text"] for tweet in SPANISH],
        "País": ["México", None] * (len(SPANISH) // 2),
        "team": ["red"] * len(SPANISH),
    }
    printed = sentuit("label", "--csv", "--keep=team", stdin=pd.DataFrame(table).to_csv()).stdout
    rows = list(csv.DictReader(io.StringIO(printed)))
    labelled = labeller.label_frame(library.DataFrame(table), keep="team")
    assert isinstance(labelled, library.DataFrame)
    assert list(labelled.columns) == [*rows[0], "reject"]
    for name in ("id", "polarity", "variant", "variant_source", "team"):
        assert cells(labelled, name) == [row[name] for row in rows]
    assert cells(labelled, "P") == pytest.approx([float(row["P"]) for row in rows], abs=0.001)
    assert cells(labelled, "text") == table["Texto"]
    targets = nw.from_native(labelled)["targets"].to_list()
    assert any(targets)
    assert [[target["text"] for target in each] for each in targets] == [
        [target["text"] for target in json.loads(row["targets"])] for row in rows
    ]


@libraries
def test_every_row_gets_a_row(labeller, library):
    page = json.dumps({"data": [{"text": "uno"}, {"text": "dos"}]})
    texts = [None, "me encanta", "", ENGLISH, page, "lo odio"]
    labelled = labeller.label_frame(library.DataFrame({"text": texts}))
    reasons = ["no_text", None, "no_text", "other_language", "bad_row", None]
    assert cells(labelled, "reject") == reasons
    assert cells(labelled, "polarity") == [None, "P", None, None, None, "N"]
    assert cells(labelled, "retweet") == [None, False, None, None, None, False]


@libraries
def test_the_types_do_not_depend_on_the_rows(labeller, library):
    frame = library.DataFrame({"text": ["gracias, Ana Olmedo", ENGLISH]})
    whole, *parts = (labeller.label_frame(each) for each in (frame, frame[:0], frame[1:]))
    assert [list(part.dtypes) for part in parts] == [list(whole.dtypes)] * 2
    assert [len(part) for part in parts] == [0, 1]


@libraries
def test_times_keep_their_zone(labeller, library):
    moment = datetime(2026, 3, 1, 19, 30, tzinfo=ZoneInfo("America/Bogota"))
    frame = library.DataFrame({"text": ["uno", "dos"], "fecha": [moment, None]})
    assert cells(labeller.label_frame(frame), "created_at") == ["2026-03-02T00:30:00Z", None]


def test_the_index_is_kept_and_a_named_one_is_read(labeller):
    ids = pd.array([10**18 + 1, None, 10**18 + 1], dtype="Int64")
    frame = pd.DataFrame({"text": ["uno", "dos", "tres"], 7: 0}, pd.Index(ids, name="tweet_id"))
    labelled = labeller.label_frame(frame)
    assert labelled.index.equals(frame.index)
    assert list(labelled["id"]) == [str(10**18 + 1), "frame-0-1-0", str(10**18 + 1)]


@libraries
def test_the_text_is_named_or_given_alone(labeller, library):
    frame = library.DataFrame({"opinión": ["me encanta"]})
    with pytest.raises(SentuitError, match=r"\(opinión\) as text_column"):
        labeller.label_frame(frame)
    assert cells(labeller.label_frame(frame, text_column="opinión"), "polarity") == ["P"]
    assert cells(labeller.label_frame(frame["opinión"]), "polarity") == ["P"]


def test_a_delete_marks_its_post(labeller):
    posts = [{"id_str": number, "text": "hola"} for number in "12"]
    events = [{"delete": {"status": {"id_str": "1"}}}, {"limit": {"track": 3}}]
    labelled = labeller.label_frame(pd.DataFrame(posts + events))
    assert cells(labelled, "deleted") == [True, False, True, None]
    assert cells(labelled, "reject") == [None, None, "delete", "skipped"]
    listed = Counts.from_frame(labelled).tweets()
    assert [result["text"] for result in listed] == ["", "hola"]


@libraries
def test_a_delete_record_without_a_time_marks_its_post(labeller, library):
    posts = [{"id": number, "text": "hola"} for number in ("1" * 19, "2" * 19)]
    delete = {"id": "1" * 19, "platform": "x", "deleted_at": None, "author_id": None}
    labelled = labeller.label_frame(library.DataFrame([*posts, delete]))
    assert cells(labelled, "deleted") == [True, False, True]


@pytest.mark.parametrize("text", ["text", "full_text"])
@pytest.mark.parametrize("name", ["a.parquet", "a.jsonl"])
def test_a_delete_in_a_saved_frame_withdraws_its_post(tmp_path, name, text):
    posts = [{"id_str": number, text: "hola"} for number in "12"]
    frame = pd.DataFrame([*posts, {"delete": {"status": {"id_str": "1"}}}, {"limit": {"track": 3}}])
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    listed = Counts.from_file(tmp_path / name).tweets()
    assert [result["text"] for result in listed] == ["", "hola"]
    assert listed.notices == ["Only the all-time total has the 2 tweets with no usable time."]


def test_a_delete_record_in_a_frame_of_results_withdraws_its_post():
    messages = [{"id_str": number, "text": "hola"} for number in "12"]
    messages.append({"delete": {"status": {"id_str": "1"}}})
    printed = sentuit("label", stdin="\n".join(map(json.dumps, messages))).stdout
    frame = pd.DataFrame(map(json.loads, printed.splitlines()))
    assert [result["text"] for result in Counts.from_frame(frame).tweets()] == ["", "hola"]


def test_the_rejects_of_a_labelled_frame_are_reported_as_rejects(labeller, tmp_path):
    posts = [{"text": text, "date": "2026-03-01"} for text in ("me encanta", ENGLISH, ENGLISH, "")]
    labelled = labeller.label_frame(pd.DataFrame([*posts, {"limit": {"track": 3}}]))
    labelled.to_csv(tmp_path / "a.csv")
    for counts in (Counts.from_frame(labelled), Counts.from_file(tmp_path / "a.csv")):
        report = counts.query()
        assert report.summary.total == 1
        assert report.notices == [
            "Left out 3 rows that labelling rejected: 2 'other_language', 1 'no_text'."
        ]


@libraries
def test_one_date_settles_the_order_of_the_others(labeller, library):
    frame = library.DataFrame({"text": ["uno", "dos"], "date": ["01/03/2026", "13/03/2026"]})
    assert cells(labeller.label_frame(frame), "created_at")[0] == "2026-03-01T00:00:00Z"


def test_the_targets_are_read_back_from_pandas_csv(labeller, tmp_path):
    target = {"text": "O'Neil", "start": 0, "end": 6, "polarity": "P", "confidence": 0.9}
    labelled = labeller.label_frame(pd.DataFrame({"text": ["O'Neil es genial"]}))
    labelled.assign(targets=[[target]]).to_csv(tmp_path / "a.csv")
    (result,) = Counts.from_file(tmp_path / "a.csv").tweets()
    assert result["targets"] == [target]


@libraries
def test_a_long_frame_is_joined_from_its_batches(labeller, library):
    teams = [None] * MAX_LINES + ["red"] * MAX_LINES
    frame = library.DataFrame({"team": teams, "text": ["uno"] * len(teams)})
    labelled = labeller.label_frame(frame, keep="team")
    assert cells(labelled, "team") == teams
    assert cells(labelled, "id")[-1] == f"frame-0-{len(teams) - 1}-0"


def test_a_lazy_frame_is_refused(labeller):
    with pytest.raises(TypeError, match="collect a lazy frame"):
        labeller.label_frame(pl.LazyFrame({"text": ["uno"]}))


@libraries
def test_label_takes_columns_but_no_frame(labeller, library):
    frame = library.DataFrame({"text": [None, "uno", "dos"], "country": ["MX", "UY", None]})
    with pytest.raises(TypeError, match="label_frame"):
        labeller.label(frame)
    with pytest.raises(SentuitError, match="3 texts, but 2 variants"):
        labeller.label(frame["text"], ["MX", "UY"])
    answers = labeller.label(frame["text"], frame["country"])
    assert isinstance(answers[0], Reject)
    assert cells(library.DataFrame(answers), "reject") == ["no_text", None, None]
    assert cells(library.DataFrame(answers[::-1]), "variant") == ["unknown", "UY", None]


def test_a_pickle_is_small_and_keeps_its_settings(monkeypatch):
    pickled = pickle.dumps(Labeller.load(reject_other_languages=False, threads=1))
    monkeypatch.setenv("SENTUIT_MODEL", "nowhere")
    assert len(pickled) < 1000
    assert pickle.loads(pickled) is pickle.loads(pickled)
    assert pickle.loads(pickled).label([ENGLISH])[0]["text"] == ENGLISH


def test_a_dask_cluster_gives_the_same_frame(labeller, tmp_path):
    texts = [tweet["text"] for tweet in SPANISH] + [ENGLISH] * 20
    frame = pd.DataFrame({"id": range(len(texts)), "text": texts})
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=2,
        host="127.0.0.1",
        dashboard_address=None,
        local_directory=tmp_path,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # its health route has no switch
    )
    with cluster, Client(cluster):
        parts = dd.from_pandas(frame, npartitions=6)
        meta = labeller.label_frame(parts.head(0))
        labelled = parts.map_partitions(labeller.label_frame, progress=False, meta=meta).compute()
    pd.testing.assert_frame_equal(labelled, labeller.label_frame(frame), atol=0.001)


def test_a_delete_record_in_a_frame_saved_as_csv_withdraws_its_post(tmp_path):
    posts = [{"id": digit * 19, "text": "hola"} for digit in "12"]
    delete = {"id": "1" * 19, "platform": "x", "deleted_at": None, "author_id": None}
    pd.DataFrame([*posts, delete]).to_csv(tmp_path / "a.csv", index=False)
    assert [each["text"] for each in Counts.from_file(tmp_path / "a.csv").tweets()] == ["", "hola"]


@libraries
def test_a_post_without_a_text_is_not_taken_for_a_delete(labeller, library):
    rows = [{"id": "1" * 19, "platform": "x", "text": text} for text in ("hola", None)]
    labelled = labeller.label_frame(library.DataFrame(rows))
    assert (cells(labelled, "reject"), cells(labelled, "deleted")[0]) == ([None, "no_text"], False)


@pytest.mark.parametrize("table", [pd.DataFrame, pd.json_normalize])
@pytest.mark.parametrize(
    "event", [{"delete": {"status": {"id_str": "1"}}}, {"user_delete": {"id_str": "71"}}]
)
def test_a_platforms_delete_in_a_csv_withdraws_its_post(labeller, tmp_path, table, event):
    posts = [{"id_str": n, "text": "hola", "user": {"id_str": f"7{n}"}} for n in "12"]
    frame = table([*posts, event, {"id_str": "3", "text": ""}])
    frame.to_csv(tmp_path / "a.csv", index=False)
    assert [each["text"] for each in Counts.from_file(tmp_path / "a.csv").tweets()] == ["", "hola"]
    labelled = labeller.label_frame(frame)
    assert cells(labelled, "reject") == [None, None, "delete", "no_text"]
    assert cells(labelled, "deleted")[:2] == [True, False]
