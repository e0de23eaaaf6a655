"""`make soak`: three workers under random faults, and then the check that every count is exact."""

import argparse
import random
import signal
import time
from collections import Counter
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support.pipeline import Pipeline
from tests.support.servers import LocalServices, Redis, until

WORDS = ["internet", "metro"]


class Soak:
    def __init__(self, pipeline, services, redis, chance):
        self.pipeline, self.services, self.redis, self.chance = pipeline, services, redis, chance
        self.workers = [pipeline.start().ready() for _ in range(3)]

    def replace(self, signal_number):
        worker = self.workers.pop(self.chance.randrange(3))
        worker.logs("serving metrics")
        assert worker.process.poll() is None, worker.log
        worker.process.send_signal(signal_number)
        assert worker.process.wait(30) in (0, -signal.SIGKILL), worker.log
        self.workers.append(self.pipeline.start())

    def kill_worker(self):
        self.replace(signal.SIGKILL)

    def stop_worker(self):
        self.replace(signal.SIGTERM)

    def freeze_worker(self):
        process = self.chance.choice(self.workers).process
        process.send_signal(signal.SIGSTOP)
        time.sleep(self.chance.uniform(4, 7))
        process.send_signal(signal.SIGCONT)

    def kill_broker(self):
        for worker in self.workers:
            worker.logs("serving metrics")  # one that starts without a broker exits
        self.services.kill("kafka")
        self.services.run("up", "kafka")

    def restore_redis_snapshot(self):
        self.redis.client.save()
        time.sleep(1)
        self.redis.kill()
        self.redis.start()

    def wipe_redis(self):
        self.redis.client.flushall()

    def fill_redis(self):
        self.redis.client.config_set("maxmemory", 1)
        time.sleep(2)
        self.redis.client.config_set("maxmemory", 0)

    def add_partition(self):
        count = self.pipeline.cluster.topic(self.pipeline.input).partitions
        self.pipeline.cluster.admin.create_partitions({self.pipeline.input: count + 1})

    def run(self, tweets, faults):
        deck = [self.kill_worker] * 5 + [
            self.freeze_worker,
            self.stop_worker,
            self.restore_redis_snapshot,
        ] * 2
        deck += [self.kill_broker, self.wipe_redis, self.fill_redis, self.add_partition]
        dealt = self.chance.sample(deck * -(-faults // len(deck)), faults)
        for number, fault in enumerate(dealt, 1):
            self.pipeline.send(tweets * number // faults - self.pipeline.sent)
            time.sleep(self.chance.uniform(0, 1))
            print(number, fault.__name__, flush=True)
            fault()
            time.sleep(self.chance.uniform(1, 3))
        until(lambda: self.pipeline.total() >= tweets, 600)
        for worker in self.workers:
            worker.stop()
        self.pipeline.drain()
        self.pipeline.assert_exact(words=WORDS)
        assert not any("unforeseen" in worker.log for worker in self.pipeline.workers)
        aborted = len(self.pipeline.records(self.pipeline.output, "read_uncommitted")) - tweets
        faults = dict(Counter(fault.__name__ for fault in dealt))
        return f"Exact: {tweets:,} tweets, {aborted:,} aborted results unseen. Faults: {faults}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("seed", 1), ("tweets", 100_000), ("faults", 30)):
        parser.add_argument(f"--{name}", type=int, default=default)
    asked = parser.parse_args()
    with TemporaryDirectory() as name:
        folder = Path(name)
        services, redis = LocalServices(folder / "services"), Redis(folder / "redis")
        try:
            services.run("up", "kafka")
            pipeline = Pipeline(
                folder, services.bootstrap, redis.url, track=",".join(WORDS), batch_size=200
            )
            with closing(pipeline):
                verdict = Soak(pipeline, services, redis, random.Random(asked.seed)).run(
                    asked.tweets, asked.faults
                )
        finally:
            services.run("down")
            redis.kill()
    print(verdict)  # after the workers' logs


if __name__ == "__main__":
    main()
