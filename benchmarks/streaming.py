"""Benchmarks on real Kafka and Redis. The worker has one core; the servers have the others.

The producer and the subscriber use librdkafka, which leaves more of their core to the broker.
"""

import json
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
from confluent_kafka import Consumer, Producer, TopicPartition

from benchmarks.harness import show, show_ratio
from tests.support.commands import SENTUIT
from tests.support.proxy import Delayer
from tests.support.servers import until

WORKER = [SENTUIT, "run"]
WARM_UP_TWEETS = 4000
ROUND_TRIP_SECONDS = 0.05
QUIX_PLAIN, QUIX_BATCHED = (
    [sys.executable, Path(__file__).parent / f"rivals/quix_{kind}.py"]
    for kind in ("plain", "batched")
)


class Pace(NamedTuple):
    per_second: float
    per_cpu_second: float
    peak_mb: float
    counted_share: float


def fill(pipeline, topic, values, partitions=None, **options):
    """Spreads the values evenly over the topic's first `partitions`, or over all."""
    failures, partitions = [], partitions or pipeline.cluster.topic(topic).partitions
    options |= {"queue.buffering.max.messages": 0, "delivery.report.only.error": True}
    producer = Producer({"bootstrap.servers": pipeline.settings["kafka_bootstrap"]} | options)
    for number, value in enumerate(values):
        producer.produce(
            topic,
            value,
            partition=number % partitions,
            on_delivery=lambda error, _: error and failures.append(error),
        )
    assert not producer.flush(120) and not failures, failures[:1]


def steady_pace(bench, topic, command, seconds, cores=1):
    """The pace on a backlog, from one commit to another, after the first few thousand tweets."""
    with (
        bench.pipeline(input_topic=topic) as pipeline,
        bench.start(command, pipeline.settings, cores) as process,
    ):
        cluster, commits, began = pipeline.cluster, [], time.monotonic()
        source = cluster.topic(topic)
        backlog = sum(cluster.offsets(source, "end").values())
        done = 0
        while done < backlog and (len(commits) < 2 or commits[-1][1] - commits[0][1] < seconds):
            assert process.alive_after(0.02), process.errors()
            assert time.monotonic() - began < 60 + 2 * seconds, "it has stalled"
            offsets = cluster.committed(pipeline.settings["group"], source).values()
            before, done = done, sum(each.offset for each in offsets)
            # The backlog's last commit may have waited for a timer, with nothing left to do.
            if max(before, WARM_UP_TWEETS) < done < backlog:
                commits.append((done, time.monotonic(), process.cpu_seconds(), pipeline.total()))
    tweets, elapsed, cpu, counted = np.subtract(commits[-1], commits[0])
    return Pace(tweets / elapsed, tweets / cpu, process.peak_mb, counted / tweets)


def worker(bench):
    """The whole worker, exactly-once and with its counts, against its rivals on one backlog."""
    seconds = max(2, 4.5 * bench.scale)  # Quix Streams commits every five seconds
    with bench.pipeline() as source:
        fill(source, source.input, bench.messages(max(40_000, bench.sized(150_000))))
    release = [bench.release, "run"]
    steady_pace(bench, source.input, WORKER, 1)  # warms the broker up
    paces = bench.interleaved(
        ours=lambda: steady_pace(bench, source.input, WORKER, seconds),
        release=lambda: steady_pace(bench, source.input, release, seconds),
        batched=lambda: steady_pace(bench, source.input, QUIX_BATCHED, seconds),
        plain=lambda: steady_pace(bench, source.input, QUIX_PLAIN, seconds),
        two=lambda: steady_pace(bench, source.input, [*WORKER, "--workers", 2], seconds, cores=2),
    )
    speeds = {name: [pace.per_second for pace in runs] for name, runs in paces.items()}
    per_cpu = {name: [pace.per_cpu_second for pace in runs] for name, runs in paces.items()}
    show("The worker, tweets a second", speeds["ours"])
    show("The worker, tweets a CPU second", per_cpu["ours"])
    show("Its peak memory", [pace.peak_mb for pace in paces["ours"]], unit=" MB")
    show(
        "Counted in Redis meanwhile, of those read", [p.counted_share for p in paces["ours"]], ".0%"
    )
    for name, rival in {
        "release": "the release",
        "plain": "Quix Streams as its docs advise",
        "batched": "Quix Streams with batched inference",
    }.items():
        show(f"Tweets a second of {rival}", speeds[name])
        show_ratio(f"The worker against {rival}", speeds["ours"], speeds[name])
        show_ratio("The same per CPU second", per_cpu["ours"], per_cpu[name])
    show_ratio(
        "`--workers 2` against one, sharing the servers' core", speeds["two"], speeds["ours"]
    )


def worker_scale(bench):
    """The worker under ten times the backlog."""
    for count in map(bench.sized, (100_000, 1_000_000)):
        with bench.pipeline() as source:
            fill(source, source.input, bench.messages(count))
        pace = steady_pace(bench, source.input, WORKER, 3600)
        show(f"A backlog of {count:,}: tweets a second", [pace.per_second])
        show(f"A backlog of {count:,}: peak memory", [pace.peak_mb], unit=" MB")


def accurate_worker(bench):
    """A worker that drains a topic with the accurate bundle, start included."""
    assert bench.accurate, "give --accurate, the folder that `sentuit train accurate` made"
    count = bench.sized(1000)
    with bench.pipeline(model=bench.accurate) as pipeline:
        fill(pipeline, pipeline.input, bench.messages(count))
        usage = bench.run([*WORKER, "--drain"], pipeline.settings, cap_mb=4000)
        assert pipeline.total() + len(pipeline.records(pipeline.rejected)) == count
    show("Tweets a second", [count / usage.seconds], ".1f")
    show("Peak memory", [usage.peak_mb], unit=" MB")


class Stopwatch:
    """Sends tweets at a steady rate, and times each until its result can be read as committed."""

    def __init__(self, pipeline, messages):
        broker = {"bootstrap.servers": pipeline.settings["kafka_bootstrap"]}
        broker["socket.nagle.disable"] = True
        self._input, self._messages = pipeline.input, iter(messages)
        self._producer = Producer(broker | {"linger.ms": 2})
        self._consumer = Consumer(
            broker | {"group.id": "unused", "enable.auto.commit": False, "fetch.wait.max.ms": 100}
        )
        self._consumer.assign(
            [
                TopicPartition(topic, number, 0)
                for topic in (pipeline.output, pipeline.rejected)
                for number in range(pipeline.cluster.topic(topic).partitions)
            ]
        )

    def milliseconds(self, per_second, seconds):
        count = max(5, round(per_second * seconds))
        # Timed from when each was due, so that a slow producer hides no delay.
        due = list(time.monotonic() + 0.05 + np.arange(count)[::-1] / per_second)
        delays, deadline = [], due[0] + 60
        while len(delays) < count:
            assert time.monotonic() < deadline, f"{count - len(delays)} results never came"
            while due and due[-1] <= time.monotonic():
                headers = {"due": str(due.pop())}
                self._producer.produce(self._input, next(self._messages), headers=headers)
            self._producer.poll(0)
            for record in self._consumer.consume(1000, 0.002):
                delays.append(time.monotonic() - float(dict(record.headers())["due"]))
        return 1000 * np.array(delays)

    def close(self):
        self._consumer.close()


def latency(bench):
    """From produce to a committed result, and the CPU of a worker with nothing to do."""
    seconds = 6 * bench.scale
    messages = bench.messages(round(1100 * seconds * bench.rounds) + 4000)
    with bench.pipeline() as pipeline, bench.start(WORKER, pipeline.settings) as process:
        stopwatch = Stopwatch(pipeline, messages)
        for _ in range(2):  # waits for the worker, and warms it up
            stopwatch.milliseconds(1000, min(1, seconds))

        def idle():
            before = process.cpu_seconds()
            time.sleep(seconds / 3)
            return (process.cpu_seconds() - before) / (seconds / 3)

        runs = bench.interleaved(
            busy=lambda: stopwatch.milliseconds(1000, seconds),
            quiet=lambda: stopwatch.milliseconds(10, seconds / 2),
            idle=idle,
        )
        stopwatch.close()
    for name, rate in (("busy", "1,000"), ("quiet", "10")):
        for measure, rank in (("Median", 50), ("99th percentile", 99)):
            values = [np.percentile(delays, rank) for delays in runs[name]]
            show(f"{measure} at {rate} tweets a second", values, unit=" ms")
    show("An idle worker's share of a core", runs["idle"], ".1%")


def distance(bench):
    """The same with a slow link between the worker and the broker, at 100 tweets a second."""
    for name, command in (("The worker", SENTUIT), ("The release", bench.release)):
        with (
            bench.pipeline() as pipeline,
            Delayer(bench.servers.kafka_port, ROUND_TRIP_SECONDS) as link,
        ):
            settings = pipeline.settings | {"kafka_bootstrap": link.bootstrap}
            with bench.start([command, "run"], settings):
                stopwatch = Stopwatch(pipeline, bench.messages(10_000))
                for _ in range(2):
                    stopwatch.milliseconds(100, 0.3)
                runs = [stopwatch.milliseconds(100, 3 * bench.scale) for _ in range(bench.rounds)]
                stopwatch.close()
        measure = f"{name}: median with {1000 * ROUND_TRIP_SECONDS:.0f} ms round trips"
        show(measure, [np.median(delays) for delays in runs], unit=" ms")


def counter(bench):
    """What one counter and one Redis can take."""
    labelled, count = bench.folder / "labelled.jsonl", max(15_000, bench.sized(50_000))
    with labelled.open("wb") as file:
        bench.run([SENTUIT, "label", bench.file(bench.sized(5000))], stdout=file)
    results = [json.loads(line) for line in labelled.read_bytes().splitlines()]
    words = {word for result in results for word in result["text"].lower().split()}
    words = sorted(word for word in words if word.isalpha() and len(word) > 7)

    def result(number):  # a hundred in each minute, up to now
        moment = time.gmtime(time.time() - (count - number) * 0.6)
        fields = {"id": str(number), "created_at": time.strftime("%Y-%m-%dT%H:%M:%SZ", moment)}
        return json.dumps(results[number % len(results)] | fields | {"retweet": number % 3 == 0})

    with bench.pipeline() as pipeline:
        fill(pipeline, pipeline.output, map(result, range(count)))
        redis = psutil.Process(bench.servers.pid("redis"))
        for terms in (0, 10, 1000):
            pipeline.redis.flushall()
            tracked = words[:: max(1, len(words) // (terms or 1))][:terms]
            settings = pipeline.settings | {"track": ",".join(tracked)}
            with bench.start([*WORKER, "--only", "count"], settings) as process:

                def spent(process=process):
                    return [pipeline.total(), process.cpu_seconds(), sum(redis.cpu_times()[:2])]

                until(pipeline.total)
                before = spent()
                until(lambda: pipeline.total() == count)
                tweets, counter_cpu, redis_cpu = np.subtract(spent(), before)
            show(
                f"{len(tracked):,} terms: tweets a CPU second of a counter", [tweets / counter_cpu]
            )
            show(f"{len(tracked):,} terms: tweets a CPU second of Redis", [tweets / redis_cpu])
