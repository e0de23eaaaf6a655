"""What every benchmark shares: distinct real tweets, pinned cores, interleaved rounds."""

import json
import os
import random
import subprocess
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import median

from sentuit_training.data.corpora import Data
from tests.support.commands import environment


@dataclass
class Bench:
    data: Path
    folder: Path
    rounds: int
    core: int

    @cached_property
    def texts(self):
        texts = list(dict.fromkeys(tweet.text for tweet in Data(self.data).tweets))
        random.Random(0).shuffle(texts)
        return texts

    @property
    def other_cores(self):
        return set(range(os.cpu_count())) - {self.core} or {self.core}

    def messages(self, count):
        """No variant is given, so every tweet pays for its detection."""
        return [
            json.dumps({"id": number, "text": text}, ensure_ascii=False).encode()
            for number, text in enumerate(self.texts[:count])
        ]

    def file(self, count):
        path = self.folder / f"{count}.jsonl"
        if not path.exists():
            path.write_bytes(b"\n".join(self.messages(count)))
        return path

    def spawn(self, command, core=None, stdout=subprocess.DEVNULL, **settings):
        pinned = ["taskset", "-c", str(self.core if core is None else core), *map(str, command)]
        return subprocess.Popen(
            pinned, env=environment(**settings), stdout=stdout, stderr=subprocess.DEVNULL
        )

    def interleaved(self, **rivals):
        """Each rival's results, with the rivals taking turns."""
        rounds = [{name: measure() for name, measure in rivals.items()} for _ in range(self.rounds)]
        return {name: [found[name] for found in rounds] for name in rivals}


def show(measure, values, form=",.0f", unit=""):
    """The median, and the range."""
    spread = f" ({min(values):{form}} to {max(values):{form}})" if len(values) > 1 else ""
    print(f"| {measure} | {median(values):{form}}{unit}{spread} |", flush=True)


def show_ratio(measure, ours, theirs):
    ratios = [one / other for one, other in zip(ours, theirs, strict=True)]
    show(measure, ratios, ".2f" if max(ratios) < 10 else ".0f", "x")
