"""One pipeline under names of its own, driven from outside as an operator would."""

import json
import re
import signal
import subprocess
import sys
import unicodedata
import uuid
from collections import Counter, defaultdict
from contextlib import closing
from functools import cached_property
from urllib.error import HTTPError
from urllib.request import urlopen

import redis
from kafka import KafkaConsumer, KafkaProducer, TopicPartition

from sentuit.kafka.clients import connect
from sentuit.kafka.cluster import Cluster
from sentuit.settings import Settings
from tests.support import samples
from tests.support.commands import SENTUIT, environment, sentuit
from tests.support.servers import ROOT, until


class Worker:
    def __init__(self, command, settings, log):
        self.log_file = log
        with log.open("w") as file:
            self.process = subprocess.Popen(
                command, env=environment(**settings), stderr=file, cwd=ROOT
            )

    @property
    def log(self):
        return self.log_file.read_text()

    def logs(self, text):
        until(
            lambda: text in self.log or self.process.poll() is not None,
            what=f"the log line {text!r}",
        )
        assert text in self.log, self.log

    def get(self, path):
        self.logs("serving metrics")
        port = re.search(r'"port": (\d+)', self.log)[1]
        try:
            with urlopen(f"http://127.0.0.1:{port}{path}") as response:
                return response.status, response.read().decode()
        except HTTPError as error:
            return error.code, error.read().decode()

    def ready(self):
        until(lambda: self.get("/readyz")[0] == 200, what="readiness")
        return self

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        assert self.process.wait(30) == 0, self.log


class Pipeline:
    def __init__(self, folder, bootstrap, redis_url, **settings):
        name = uuid.uuid4().hex[:8]
        self.folder, self.workers, self.sent = folder, [], 0
        self.input, self.output, self.rejected, self.deleted = (
            f"{name}.{part}" for part in ("in", "out", "rejected", "deleted")
        )
        self.settings = {
            "kafka_bootstrap": bootstrap,
            "redis_url": redis_url,
            "input_topic": self.input,
            "output_topic": self.output,
            "reject_topic": self.rejected,
            "delete_topic": self.deleted,
            "group": name,
            "namespace": name,
            "session_timeout_ms": 3000,
            "batch_size": 50,
            "threads": 1,
            "metrics_port": 0,
        } | settings
        self.prefix = f"{{{self.settings['namespace']}}}:"

    @cached_property
    def cluster(self):
        return Cluster(Settings(**self.settings))

    @cached_property
    def redis(self):
        return redis.Redis.from_url(self.settings["redis_url"], decode_responses=True)

    def use(self, server):
        self.settings["redis_url"], self.redis = server.url, server.client

    def close(self):
        for worker in self.workers:
            worker.process.kill()
            worker.process.wait()
            print(worker.log)
        if "cluster" in vars(self):
            self.cluster.close()

    def run(self, *arguments, stdin=None, **settings):
        return sentuit(*arguments, stdin=stdin, **self.settings | settings)

    def start(self, *arguments, fault=None, **settings):
        program = (
            [sys.executable, "-m", "tests.support.faulty_worker", *fault] if fault else [SENTUIT]
        )
        log = self.folder / f"{self.settings['group']}-{len(self.workers)}.log"
        self.workers.append(Worker([*program, "run", *arguments], self.settings | settings, log))
        return self.workers[-1]

    def drain(self, *arguments, **settings):
        finished = self.run("run", "--drain", *arguments, **settings)
        assert finished.returncode == 0, finished.stderr
        return finished

    def producer(self, **options):
        self.cluster.ensure(self.input)
        options = {"max_request_size": 2**24, "linger_ms": 5} | options
        return closing(connect(KafkaProducer, self.cluster.settings, **options))

    def send(self, count, partition=None, **options):
        """Sends the next `count` tweets."""
        with self.producer(**options) as producer:
            deliveries = [
                producer.send(
                    self.input,
                    json.dumps(tweet).encode(),
                    tweet["id"].encode(),
                    partition=partition,
                )
                for tweet in samples.tweets(self.sent, count)
            ]
            for delivery in deliveries:
                delivery.get(60)
        self.sent += count

    def records(self, topic, isolation="read_committed"):
        options = {
            "isolation_level": isolation,
            "auto_offset_reset": "earliest",
            "fetch_max_wait_ms": 20,
        }
        with closing(connect(KafkaConsumer, self.cluster.settings, **options)) as consumer:
            partitions = [
                TopicPartition(topic, n) for n in range(self.cluster.ensure(topic)[0].partitions)
            ]
            consumer.assign(partitions)
            ends, records = consumer.end_offsets(partitions), []
            while any(consumer.position(partition) < end for partition, end in ends.items()):
                records += [record for some in consumer.poll(100, 5000).values() for record in some]
            return records

    def results(self):
        return [json.loads(record.value) for record in self.records(self.output)]

    def total(self):
        fields = self.redis.hgetall(f"{self.prefix}total")
        return sum(int(fields.get(label, 0)) for label in ("N", "NEU", "NONE", "P"))

    def counted(self):
        until(lambda: self.total() >= self.sent, what=f"{self.sent} tweets in Redis")

    def stored_counts(self):
        keys = [
            key for key in self.redis.scan_iter(f"{self.prefix}*", 5000) if _IS_COUNT.search(key)
        ]
        return {key: {name: int(n) for name, n in self.redis.hgetall(key).items()} for key in keys}

    def assert_exact(self, results=None, words=()):
        """Every tweet came out once, and Redis equals a recount."""
        results = self.results() if results is None else results
        assert sorted(int(result["id"]) for result in results) == list(range(self.sent))
        assert self.stored_counts() == recount(results, self.prefix, words)


_IS_COUNT = re.compile(r":(total|(minute|hour|day):\d.*)$")


def _has(text, word):
    plain = unicodedata.normalize("NFD", text.lower()).replace("\u0301", "")
    return re.search(rf"(?<!@)\b{word}\b", plain)


def _towards(result, word):
    held = [each["polarity"] for each in result.get("targets") or () if _has(each["text"], word)]
    if "P" in held and "N" in held:
        return "NEU"
    return next((label for label in ("P", "N", "NEU", "NONE") if label in held), result["polarity"])


def recount(results, prefix, words=()):
    """Written apart from the product's own tally, from the documented layout."""
    hashes = defaultdict(Counter)
    for result in results:
        variant, time = result["variant"], result["created_at"]
        labels = {"": result["polarity"]}
        labels |= {f"term:{w}:": _towards(result, w) for w in words if _has(result["text"], w)}
        for scope, label in labels.items():
            fields = [label, f"{variant}:{label}"]
            fields += [f"detected:{variant}"] if result["variant_source"] == "detected" else []
            fields += [f"fell_back:{variant}"] if scope and result.get("targets") is None else []
            fields += [f"rt:{name}" for name in fields if result["retweet"]]
            for bucket in ("total", f"minute:{time[:16]}", f"hour:{time[:13]}", f"day:{time[:10]}"):
                hashes[prefix + scope + bucket].update(fields)
    return {key: dict(fields) for key, fields in hashes.items()}
