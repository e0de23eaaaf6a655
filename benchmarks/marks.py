"""How often spikes and shifts are marked wrongly, or missed: `python -m benchmarks.marks`."""

import sys

import numpy as np

from tests.analysis.simulated import KINDS, SHOWN, marks_of

SIZES = (5, 50, 500)


def rates(kind, grain, tweets, runs):
    random = np.random.default_rng(1)
    quiet = [marks_of(random, kind, grain, tweets) for _ in range(runs)]
    return (
        np.mean([any(each.spike for each in marks) for marks in quiet]),
        np.mean([any(each.shift for each in marks) for marks in quiet]),
        np.mean([not marks_of(random, kind, grain, tweets, 6)[-1].spike for _ in range(runs)]),
        np.mean([not marks_of(random, kind, grain, tweets, 1, 0.6)[-1].shift for _ in range(runs)]),
    )


if __name__ == "__main__":
    runs = int(sys.argv[1]) if sys.argv[1:] else 200
    print(f"Each cell is for {', '.join(map(str, SIZES))} tweets a bucket, from {runs} runs.\n")
    print("| Stream | Range | False spike | False shift | Missed spike | Missed shift |")
    print("|---|---|---|---|---|---|")
    for kind in KINDS:
        for grain, shown in SHOWN.items():
            columns = zip(*(rates(kind, grain, tweets, runs) for tweets in SIZES), strict=True)
            cells = [", ".join(f"{rate:.0%}" for rate in column) for column in columns]
            print(f"| {kind} | {shown} {grain}s | {' | '.join(cells)} |", flush=True)
