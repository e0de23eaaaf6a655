import json
import lzma
import random

from click.testing import CliRunner

from sentuit_training.commands.language import language

WORDS = {
    "es": "hoy estoy muy contento porque tengo una casa nueva y un perro",
    "pt": "hoje estou muito feliz porque tenho uma casa nova e um cachorro",
}


def test_the_table_is_the_same_each_time_and_tells_held_out_tweets_apart(tmp_path):
    shuffler = random.Random(0)
    for folder, codes in (("tweets", ["es"]), ("languages", ["es", "pt"])):
        (tmp_path / folder).mkdir()
        with lzma.open(tmp_path / folder / "made_up.tsv.xz", "wt", encoding="utf-8") as file:
            for code in codes * 200:
                print(code, " ".join(shuffler.sample(WORDS[code].split(), 8)), sep="\t", file=file)
    tables = [tmp_path / "first.npz", tmp_path / "second.npz"]
    for table in tables:
        finished = CliRunner().invoke(language, ["--data", tmp_path, "--out", table])
    rates = json.loads(finished.stdout)
    assert (rates["es"]["rejected"], rates["pt, 5 words or more"]["rejected"]) == (0, 100)
    assert 70 < rates["es"]["tweets"] < 130
    assert tables[0].read_bytes() == tables[1].read_bytes()
