"""What a model card says of each kind of training data."""

from collections.abc import Sequence
from pathlib import Path

from sentuit.polarity import POLARITIES, Labelled

CORPUS = (
    "The tweet corpus joins public research and course data sets, among them PAN 2015 to 2021 "
    "(Rangel, Rosso, Potthast, Stein and others), HAHA and other sets of the Universidad de la "
    "República's NLP group, EmoEvent and OffendES (Plaza-del-Arco and others), EXIST, IroSvA, "
    "MEX-A3T, ProfNER, CrisisLex, SemEval-2018 Task 2, and Eric S. Tellez's collections. **Most "
    "state no licence, and none grants rights in the posts themselves.** Some were obtained as "
    "third parties' copies, and the makers' and platforms' own terms were not checked. No tweet "
    "is in this bundle."
)
MODEL_LABELS = (
    "The training labels are **model-labelled**: a language model labelled tweets of the corpus in "
    "TASS's four classes, and no person checked them. Against InterTASS's human labels that model "
    "scores a macro-F1 of about 62, which is about the ceiling for any model that it teaches."
)
INTERTASS = (
    "InterTASS (TASS 2019, labelled by the workshop's organisers at SEPLN; for research use) "
    "taught no weight and nothing about any word. Its training sets set four pooled class "
    "biases and a temperature. Its dev sets are only reported."
)
DETECTOR = (
    "The variant detector counts words in PAN 2017's author-profiling tweets and in INGEOTEC's "
    "regional Spanish vocabularies (MIT licence). InterTASS's training sets helped to set how "
    "its scores are mixed, and its threshold."
)


def distilled(encoder: str, labelled: int, given: int) -> str:
    earlier = (
        f" An earlier teacher's logits, from the data folder, label {given:,} more."
        if given
        else ""
    )
    teacher = f"A teacher, `{encoder}` fine-tuned on those labels,"
    return f"{teacher} labelled {labelled:,} more tweets.{earlier}"


def users_files(start: str, files: Sequence[Path], tweets: Sequence[Labelled]) -> str:
    names = ", ".join(f"`{file.name.replace('`', '')}`" for file in files)
    return (
        f"This is `{start}`, trained on {len(tweets):,} labelled tweets from {names}. The terms of "
        f"those files and of that model apply to it. {absent_classes(tweets)}"
    ).strip()


def absent_classes(tweets: Sequence[Labelled]) -> str:
    present = {tweet.label for tweet in tweets}
    absent = " or ".join(label for label in POLARITIES if label not in present)
    return (
        f"No tweet was labelled {absent}, so this model never answers {absent}." if absent else ""
    )
