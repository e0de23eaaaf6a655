"""Memory under heavy records. A process that passes 1 GiB is stopped, and its row says so."""

import subprocess
import threading
from contextlib import suppress

from benchmarks.harness import row, show
from benchmarks.streaming import fill
from tests.support.commands import SENTUIT
from tests.support.heavy import padded, retweet_page

TWEET = {"text": "qué buen día para todos"}


def heavy(bench):
    """One worker draining heavy records, and `sentuit label` reading them from a pipe."""
    count, large = bench.sized(120), padded(TWEET)
    zstd = {"compression.type": "zstd", "message.max.bytes": 10**9}
    zstd |= {"queue.buffering.max.kbytes": 2**21}
    one_batch = zstd | {"batch.size": 10**9, "linger.ms": 60_000}
    for name, values, options in (
        ("A page of 1,000 retweets of a 50,000-character post", [retweet_page()], {}),
        (f"{count} records of 7 MB, with zstd", [large] * count, zstd),
        ("The same in one compressed batch", [large] * count, one_batch),
    ):
        with bench.pipeline() as pipeline:
            fill(pipeline, pipeline.input, values, partitions=1, **options)
            with bench.start([SENTUIT, "run", "--drain"], pipeline.settings) as process:
                usage = _usage(process)
            written = (
                len(pipeline.records(topic)) for topic in (pipeline.output, pipeline.rejected)
            )
            row(name, *usage, "{} results, {} rejects".format(*written))

    lines, line = bench.sized(1000), padded(TWEET, 1_700_000) + b"\n"
    with bench.start([SENTUIT, "label", "-"], stdin=subprocess.PIPE) as process:

        def write():
            with suppress(BrokenPipeError), process.popen.stdin as pipe:
                pipe.writelines([line] * lines)

        threading.Thread(target=write).start()
        row(f"`label`, {lines:,} lines of 1.7 MB from a pipe", *_usage(process), "")


heavy.columns = ("Input", "Peak memory", "CPU", "Outcome")


def _usage(process):
    try:
        usage = process.finish(timeout=60)
    except AssertionError as error:
        return f"{process.peak_mb:,.0f} MB", f"failed: {str(error).strip().splitlines()[-1]}"
    return f"{usage.peak_mb:,.0f} MB", f"{usage.cpu_seconds:.1f} s"


def outages(bench):
    """One worker draining real tweets, and some records of 7 MB, while Redis keeps failing."""
    messages = bench.messages(bench.sized(500_000))
    for place in range(0, len(messages), 20_000):
        messages[place] = padded(TWEET)
    with bench.pipeline() as pipeline:
        options = {"compression.type": "zstd", "message.max.bytes": 10**7}
        fill(pipeline, pipeline.input, messages, **options)
        with bench.start([SENTUIT, "run", "--drain"], pipeline.settings) as process:
            count = 0
            while process.alive_after(2) and count < 20:
                pipeline.redis.config_set("maxmemory", 1)
                process.alive_after(1)
                pipeline.redis.config_set("maxmemory", 0)
                count += 1
            show(f"Peak memory through {count} outages", [process.finish().peak_mb], unit=" MB")
