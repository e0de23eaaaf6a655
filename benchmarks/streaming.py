"""Benchmarks on real Kafka and Redis. The worker has one core; the servers have the others."""

import json
import os
import sys
import threading
import time
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import psutil

from benchmarks.harness import show, show_ratio
from benchmarks.offline import label_run
from sentuit.kafka.cluster import partitions_of
from sentuit.kafka.reader import open_consumer
from tests.support.commands import SENTUIT
from tests.support.pipeline import Pipeline
from tests.support.servers import LocalServices, until

TWEETS = 40_000
AS_SHIPPED = {"batch_size": 1000, "session_timeout_ms": 15_000, "device": "cpu"}
WORKER = [SENTUIT, "run"]
QUIX = [sys.executable, Path(__file__).with_name("quix_worker.py")]


@contextmanager
def servers(bench):
    os.sched_setaffinity(0, bench.other_cores)
    services = LocalServices(bench.folder / f"services-{time.monotonic_ns()}")
    try:
        services.run("up")
        yield services
    finally:
        services.run("down")


@contextmanager
def filled(bench, services, count):
    with closing(
        Pipeline(bench.folder, services.bootstrap, services.redis_url, **AS_SHIPPED)
    ) as pipeline:
        pipeline.cluster.ensure(pipeline.input, pipeline.output)
        pipeline.cluster.group(pipeline.settings["group"])  # waits for a coordinator
        if count:
            feed = bench.spawn([SENTUIT, "feed", bench.file(count)], **pipeline.settings)
            assert feed.wait() == 0
        yield pipeline


@contextmanager
def running(bench, pipeline, command, cores=(None,)):
    started = [bench.spawn(command, core, **pipeline.settings) for core in cores]
    try:
        yield [psutil.Process(process.pid) for process in started]
    finally:
        for process in started:
            process.terminate()
        for process in started:
            process.wait()


def cpu_seconds(processes):
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def steady_run(bench, services, command, count=TWEETS, cores=(None,)):
    """Tweets a second from the first commit to the last; the same per CPU second; peak MB."""
    with (
        filled(bench, services, count) as pipeline,
        running(bench, pipeline, command, cores) as workers,
    ):
        source, marks, peak = pipeline.cluster.topic(pipeline.input), [], 0
        while not marks or marks[-1][0] < min(count, len(bench.texts)):
            time.sleep(0.05)
            assert all(worker.status() != psutil.STATUS_ZOMBIE for worker in workers)
            done = sum(
                found.offset
                for found in pipeline.cluster.committed(pipeline.settings["group"], source).values()
            )
            peak = max(peak, workers[0].memory_info().rss)
            if done > (marks[-1][0] if marks else count / 20):
                marks.append((done, time.monotonic(), cpu_seconds(workers)))
    # The last commit may have waited for a timer, with nothing left to do.
    tweets, seconds, cpu = np.subtract(marks[-2], marks[0])
    return tweets / seconds, tweets / cpu, peak / 1e6


def worker(bench):
    """The whole worker against Quix Streams, against `sentuit label`, and against two workers."""
    with servers(bench) as services:
        steady_run(bench, services, WORKER, 10_000)  # warms the broker up
        found = bench.interleaved(
            one=lambda: steady_run(bench, services, WORKER),
            quix=lambda: steady_run(bench, services, QUIX, TWEETS // 2),
            label=lambda: label_run(bench, TWEETS),
            two=lambda: steady_run(
                bench, services, WORKER, 2 * TWEETS, (bench.core, min(bench.other_cores))
            ),
        )
    speed, per_cpu = (
        {name: [run[part] for run in runs] for name, runs in found.items()} for part in (0, 1)
    )
    show("The whole worker, tweets a second", speed["one"])
    show("Quix Streams", speed["quix"])
    show_ratio("Worker against Quix Streams", speed["one"], speed["quix"])
    show_ratio("Worker against `sentuit label`, per CPU second", per_cpu["one"], per_cpu["label"])
    show_ratio("Two workers against one", speed["two"], speed["one"])


def worker_scale(bench):
    """The worker under ten times the backlog."""
    with servers(bench) as services:
        for count in (100_000, 1_000_000):
            speed, per_cpu, peak = steady_run(bench, services, WORKER, count)
            show(f"Worker, backlog of {count:,}: tweets a second", [speed])
            show(f"Worker, backlog of {count:,}: tweets a CPU second", [per_cpu])
            show(f"Worker, backlog of {count:,}: peak memory", [peak], unit=" MB")


def latency(bench):
    """From produce to a committed result, and the CPU of a worker with nothing to do."""
    with servers(bench) as services:
        half = round(steady_run(bench, services, WORKER, 20_000)[0] / 2)
        with filled(bench, services, 0) as pipeline, running(bench, pipeline, WORKER) as workers:
            messages = iter(bench.messages(half * 12 * bench.rounds + 5000))
            _latencies(pipeline, messages, 500, 4)  # waits for the worker, and warms it up

            def idle():
                before = cpu_seconds(workers)
                time.sleep(5)
                return 100 * (cpu_seconds(workers) - before) / 5

            found = bench.interleaved(
                half=lambda: np.percentile(_latencies(pipeline, messages, half, 10), 99),
                trickle=lambda: np.percentile(_latencies(pipeline, messages, 10, 10), 99),
                idle=idle,
            )
    show(f"99th percentile at {half:,} tweets a second", found["half"], unit=" ms")
    show("99th percentile at 10 tweets a second", found["trickle"], unit=" ms")
    show("An idle worker's CPU", found["idle"], ".1f", "%")


def _latencies(pipeline, messages, per_second, seconds):
    count, found, done = per_second * seconds, [], threading.Event()
    topic = pipeline.cluster.topic(pipeline.output)
    consumer = open_consumer(pipeline.cluster.settings)
    consumer.assign(partitions_of(topic))
    for number, end in pipeline.cluster.offsets(topic, "end").items():
        consumer.seek(partitions_of(topic)[number], end)

    def subscribe():
        while not done.is_set():
            for records in consumer.poll(200).values():
                found.extend(
                    1000 * (time.monotonic() - float(each.headers[0][1])) for each in records
                )

    subscriber = threading.Thread(target=subscribe)
    with closing(consumer), pipeline.producer() as producer:
        subscriber.start()
        producer.partitions_for(pipeline.input)
        began = time.monotonic() + 0.5
        for number in range(count):
            # Measured from when it was due, so that a slow producer hides no delay.
            due = began + number / per_second
            if (early := due - time.monotonic()) > 0:
                time.sleep(max(early, 0.005))
            producer.send(pipeline.input, next(messages), headers=[("due", str(due).encode())])
        until(lambda: len(found) >= 0.9 * count)  # a few are in other languages
        time.sleep(1.5)
        done.set()
        subscriber.join()
    return found


def counter(bench):
    """What one counter and one Redis can take, and the memory of a term's day."""
    with servers(bench) as services, filled(bench, services, 0) as pipeline:
        labelled = bench.folder / "labelled.jsonl"
        with labelled.open("wb") as file:
            bench.spawn([SENTUIT, "label", bench.file(10_000)], stdout=file).wait()
        results = [json.loads(line) for line in labelled.read_text().split("\n")[:-1]]
        count, today = 144_000, int(time.time()) // 86_400 * 86_400
        with pipeline.producer() as producer:
            for number in range(count):  # a hundred in each minute of yesterday
                moment = time.strftime(
                    "%Y-%m-%dT%H:%M:%SZ", time.gmtime(today - 86_400 + number * 0.6)
                )
                result = results[number % len(results)] | {
                    "created_at": moment,
                    "retweet": number % 3 == 0,
                }
                producer.send(pipeline.output, json.dumps(result).encode(), partition=0)
        redis = psutil.Process(services.pid("redis"))
        words = sorted(
            {
                word
                for result in results
                for word in result["text"].split()
                if word.isalpha() and len(word) > 7
            }
        )
        for terms in ([], words[:: len(words) // 10][:10], words[:: len(words) // 1000][:1000]):
            pipeline.redis.flushall()
            pipeline.settings["track"] = ",".join(terms)
            with running(bench, pipeline, [*WORKER, "--only", "count"]) as workers:
                until(pipeline.total)
                before = np.array([pipeline.total(), cpu_seconds(workers), cpu_seconds([redis])])
                until(lambda: pipeline.total() == count)
                tweets, ours, its = [count, cpu_seconds(workers), cpu_seconds([redis])] - before
            show(f"{len(terms)} terms: tweets a CPU second of a counter", [tweets / ours])
            show(f"{len(terms)} terms: tweets a CPU second of Redis", [tweets / its])
        for grain in ("minute", "hour", "day", "written"):
            keys = pipeline.redis.scan_iter(f"{pipeline.prefix}{grain}:*", 5000)
            show(
                f"A busy day's {grain} keys",
                [sum(map(pipeline.redis.memory_usage, keys)) / 1000],
                ",.1f",
                " kB",
            )
