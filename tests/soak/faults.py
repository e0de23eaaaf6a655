"""The faults. Each ends with its victim running again."""

import signal
import threading
import time
from contextlib import closing, suppress

from kafka import KafkaAdminClient
from kafka.errors import KafkaError

from tests.support.servers import Redis, until

WORKERS = 3
# How many of every fifty faults are of each kind.
MIX = {
    "kill_worker": 12,
    "stop_worker": 9,
    "freeze_worker": 6,
    "fail_redis_over": 8,
    "restore_redis_snapshot": 5,
    "fill_redis": 3,
    "freeze_redis": 2,
    "wipe_redis": 1,
    "kill_broker": 2,
    "freeze_broker": 1,
    "add_partition": 1,
}


class Faults:
    def __init__(self, pipeline, brokers, redis):
        self._pipeline, self._brokers, self._redis = pipeline, brokers, redis
        self._starting = threading.Lock()
        self.workers = [self._start_worker() for _ in range(WORKERS)]

    def _start_worker(self):
        """As an orchestrator would: a worker that starts while no broker answers exits."""

        def attempt():
            with self._starting:
                worker = self._pipeline.start()
            until(lambda: "serving metrics" in worker.log or worker.process.poll() is not None)
            return worker if "serving metrics" in worker.log else None

        return until(attempt, what="a worker to start")

    def _running(self, number):
        worker = self.workers[number]
        assert worker.process.poll() is None, f"a worker ended by itself:\n{worker.log[-3000:]}"
        return worker

    def kill_worker(self, number):
        self._running(number).process.kill()
        self.workers[number].process.wait()
        self.workers[number] = self._start_worker()

    def stop_worker(self, number):
        self._running(number).stop()
        self.workers[number] = self._start_worker()

    def freeze_worker(self, number):
        _freeze(self._running(number).process, 4 + number)  # past its session, or its transaction

    def kill_broker(self, number):
        broker = self._brokers[number % len(self._brokers)]
        broker.kill()
        broker.start()
        broker.wait()
        until(self._all_in_sync, what="the replicas to catch up")

    def freeze_broker(self, number):
        _freeze(self._brokers[number % len(self._brokers)].process, 4)
        until(self._all_in_sync, what="the replicas to catch up")

    def add_partition(self, _):
        with closing(self._admin()) as admin:
            (topic,) = admin.describe_topics([self._pipeline.input])
            admin.create_partitions({topic["name"]: len(topic["partitions"]) + 1})

    def fail_redis_over(self, number):
        """A replica stops following, and later takes over the address of the killed primary."""
        primary = self._redis
        folder = primary.folder.with_name(f"redis-{time.monotonic_ns()}")
        replica = Redis(folder, "--replicaof", "127.0.0.1", primary.port)
        try:
            primary.client.config_set("repl-diskless-sync-delay", 0)
            until(lambda: replica.client.info()["master_link_status"] == "up", what="the replica")
            time.sleep(0.5)
            replica.client.replicaof("NO", "ONE")
            time.sleep(1 + number / 2)
        finally:
            primary.kill()
            primary.process, primary.folder = replica.process, replica.folder
        replica.client.config_set("port", primary.port)

    def restore_redis_snapshot(self, number):
        self._redis.client.save()
        time.sleep(1 + number / 2)
        self._redis.kill()
        self._redis.start()
        until(lambda: not self._redis.client.info()["loading"])

    def fill_redis(self, _):
        self._redis.client.config_set("maxmemory", 1)
        time.sleep(2)
        self._redis.client.config_set("maxmemory", 0)

    def freeze_redis(self, number):
        _freeze(self._redis.process, 3 + 4 * number)  # the longest outlasts the client's timeout

    def wipe_redis(self, _):
        self._redis.client.flushall()

    def _admin(self):
        return KafkaAdminClient(
            bootstrap_servers=self._pipeline.settings["kafka_bootstrap"].split(",")
        )

    def _all_in_sync(self):
        time.sleep(0.5)
        with suppress(KafkaError), closing(self._admin()) as admin:
            partitions = [each for topic in admin.describe_topics() for each in topic["partitions"]]
            return all(len(each["isr_nodes"]) == len(self._brokers) for each in partitions)
        return False


def _freeze(process, seconds):
    process.send_signal(signal.SIGSTOP)
    time.sleep(seconds)
    process.send_signal(signal.SIGCONT)
