import argparse
import os
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import offline, streaming
from benchmarks.harness import Bench

USUAL = [offline.encoder, offline.start, offline.stages, offline.label_scale]
USUAL += [streaming.worker, streaming.latency, streaming.counter, streaming.worker_scale]
KNOWN = {each.__name__: each for each in [*USUAL, offline.bundle, offline.gpu]}

parser = argparse.ArgumentParser("python -m benchmarks", description="Prints medians, with ranges.")
parser.add_argument(
    "names", nargs="*", help=f"of {', '.join(KNOWN)}; by default all but the last two"
)
parser.add_argument("--data", type=Path, required=True, help="the folder that holds tweets/")
parser.add_argument("--rounds", type=int, default=3)
parser.add_argument("--core", type=int, default=max(os.sched_getaffinity(0)))
asked = parser.parse_args()
if not (asked.data / "tweets").is_dir() or not set(asked.names) <= set(KNOWN):
    parser.error("give DATA=folder, as docs/training.md describes it, and only known names")

with TemporaryDirectory() as folder:
    bench = Bench(asked.data, Path(folder), asked.rounds, asked.core)
    for benchmark in [KNOWN[name] for name in asked.names] or USUAL:
        print(f"\n{benchmark.__doc__}\n\n| Measure | Median (range) |\n|---|---|", flush=True)
        benchmark(bench)
