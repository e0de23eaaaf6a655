import json
import shutil

import numpy as np
import pytest

from sentuit.files.labelled import Labelled, Mark
from sentuit.labelling.evaluation import Answer, evaluate_targets, gains, text_key, unlearnt
from sentuit.model.bundle import LEARNT, MANIFEST, checksum, open_bundle
from sentuit.results import POLARITIES
from tests.support.servers import ROOT


def answer(marks, tone, *targets):
    tweet = Labelled("Ana Olmedo y Luz", None, targets=tuple(Mark(*mark) for mark in marks))
    found = [dict(zip(("start", "end", "polarity"), each, strict=True)) for each in targets]
    return Answer(tweet, np.eye(4)[POLARITIES.index(tone)], found)


def test_a_name_takes_its_targets_or_else_the_tone():
    scores = evaluate_targets(
        [
            answer([(0, 10, "P"), (13, 16, "N")], "N", (4, 10, "P"), (10, 13, "P")),
            answer([(0, 10, "NONE"), (13, 16, "X")], "N", (0, 3, "P"), (4, 10, "N")),
            answer([(0, 10, "NEU")], "N", (0, 10, "NONE")),
        ]
    )
    assert (scores.names, scores.found, scores.macro_f1) == (4, 75, 100)
    assert scores.macro_f1_by_tone == pytest.approx(40 / 3, abs=0.01)
    assert scores.net_error is None


def test_the_error_of_a_net_is_taken_over_frequent_names():
    right, wrong = (answer([(0, 10, "P")], "N", (0, 10, said)) for said in ("P", "NONE"))
    rare = answer([(13, 16, "P")], "N")
    scores = evaluate_targets([right] * 12 + [wrong] * 3 + [rare] * 14)
    assert (scores.frequent_names, scores.net_error, scores.net_error_by_tone) == (1, 0.2, 2)


def test_the_names_of_one_tweet_are_one_piece_of_evidence():
    def verdict(names, copies):
        marks, same = [(0, 3, "P")] * names, [answer([(0, 3, "P")], "P")] * 20
        before, after = ([answer(marks, tone)] * copies + same for tone in "NP")
        return gains(before, after)["targets"].verdict

    assert (verdict(names=1, copies=20), verdict(names=20, copies=1)) == ("better", "unclear")


def test_the_stored_digest_of_a_text_never_changes():
    assert text_key("RT @ana: Qué  buen día https://t.co/a") == "557926f91ee973ba"


def test_tweets_that_tuned_a_bundle_are_left_out(tmp_path):
    folder = shutil.copytree(ROOT / "tests/stored/bundle-1", tmp_path / "tuned")
    (folder / LEARNT).write_text(text_key("@ana qué buen día"))
    manifest = json.loads((folder / MANIFEST).read_text())
    manifest["checksums"][LEARNT] = checksum(folder / LEARNT)
    (folder / MANIFEST).write_text(json.dumps(manifest))
    seen, new = Labelled("RT @luz: Qué buen día", "P"), Labelled("qué mal día", "N")
    tweets, (notice,) = unlearnt([seen, new], [open_bundle(), open_bundle(folder)])
    assert tweets == [new]
    assert notice.startswith("Left out 1 of 2 tweets")
    tweets, (notice,) = unlearnt([seen], [open_bundle(folder)])
    assert (tweets, "too high" in notice) == ([], True)
