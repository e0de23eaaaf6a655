"""Real Kafka and Redis servers for tests. A missing program fails the test: nothing is skipped."""

import os
import random
import signal
import socket
import subprocess
import time
from pathlib import Path

import redis

ROOT = Path(__file__).parents[2]
PATIENCE = int(os.environ.get("TEST_PATIENCE_SECONDS", "120"))
REDIS_SERVER = os.environ.get("REDIS_SERVER", "redis-server")

# A Redis Cluster node also listens on its port plus 10,000. Those ports lie above all the blocks,
# and below the ones that outgoing connections take.
CLUSTER_BUS_OFFSET = 10_000
PORT_BLOCKS = range(11_000, 11_000 + CLUSTER_BUS_OFFSET, 4)
_port_locks = []


def until(condition, seconds=PATIENCE, what=None):
    """Waits for `condition` to give a true value, and returns that value."""
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what or condition}"
        time.sleep(0.1)
    return outcome


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def free_port(blocks=PORT_BLOCKS):
    """Reserves a port and the next two, against every other test process, until this one ends.

    A port that nobody listens on may still belong to a server that is starting, or that a test has
    killed for a moment. So the fourth port of each block is its lock: whoever binds it owns all.
    """
    for port in random.SystemRandom().sample(blocks, len(blocks)):
        try:
            lock = socket.create_server(("127.0.0.1", port + 3))
        except OSError:
            continue
        _port_locks.append(lock)
        if not any(listening(port + extra) for extra in (0, 1, 2, CLUSTER_BUS_OFFSET)):
            return port
    raise OSError("every block of ports is reserved")


class LocalServices:
    """What `deploy/services` runs."""

    def __init__(self, folder):
        self.folder, self.kafka_port = Path(folder), free_port()
        self.redis_port = self.kafka_port + 2
        self.bootstrap = f"127.0.0.1:{self.kafka_port}"
        self.redis_url = f"redis://127.0.0.1:{self.redis_port}/0"

    def run(self, *arguments):
        ports = {"KAFKA_PORT": str(self.kafka_port), "REDIS_PORT": str(self.redis_port)}
        environment = os.environ | ports | {"SERVICES_DIR": str(self.folder)}
        subprocess.run([ROOT / "deploy/services", *arguments], env=environment, check=True)

    def pid(self, name):
        return int((self.folder / f"{name}.pid").read_text())

    def kill(self, name):
        os.kill(self.pid(name), signal.SIGKILL)
        until(lambda: not listening(getattr(self, f"{name}_port")))
        self.run("down", name)


class Redis:
    """A server of its own, for tests that stop, wipe or configure it. It saves only when told."""

    def __init__(self, folder, *options, tls=False):
        self.folder, self.port = Path(folder), free_port()
        self.folder.mkdir(exist_ok=True)
        ports = ("--port", "0", "--tls-port", str(self.port)) if tls else ("--port", str(self.port))
        self.command = [
            REDIS_SERVER,
            "--bind",
            "127.0.0.1",
            "--save",
            "",
            *ports,
            *map(str, options),
        ]
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.client = redis.Redis(port=self.port, decode_responses=True)
        self.start()

    def start(self):
        self.process = subprocess.Popen(self.command, cwd=self.folder, stdout=subprocess.DEVNULL)
        until(lambda: listening(self.port))

    def kill(self):
        self.process.kill()
        self.process.wait()


class RedisCluster:
    def __init__(self, folder):
        self.nodes = [Redis(folder / f"node{n}", "--cluster-enabled", "yes") for n in range(3)]
        addresses = [f"127.0.0.1:{node.port}" for node in self.nodes]
        create = ["redis-cli", "--cluster", "create", *addresses, "--cluster-yes"]
        subprocess.run(create, check=True, capture_output=True)
        until(lambda: all(n.client.cluster("info")["cluster_state"] == "ok" for n in self.nodes))
        self.url = self.nodes[0].url
        self.client = redis.RedisCluster.from_url(self.url, decode_responses=True)

    def kill(self):
        for node in self.nodes:
            node.kill()


class Broker:
    """A Kafka node with settings of its own, over those of the local one."""

    def __init__(self, folder, settings, format_options=(), heap_mb=400):
        folder.mkdir()
        jars = subprocess.check_output([ROOT / "deploy/services", "jars"], text=True).strip()
        quick_start = ["-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
        self.java = ["java", f"-Xmx{heap_mb}m", *quick_start, "-cp", f"{jars}/*"]
        self.config, self.log = folder / "kafka.properties", folder / "kafka.log"
        settings = {"log.dirs": folder / "data", **settings}
        self.config.write_text(
            (ROOT / "deploy/kafka/local.properties").read_text()
            + "".join(f"{name}={value}\n" for name, value in settings.items())
        )
        storage = ["kafka.tools.StorageTool", "format", "-t", "dGVzdHMtb2Ytc2VudHVpdA"]
        command = [*self.java, *storage, "-c", self.config, *format_options]
        subprocess.run(command, check=True, capture_output=True)
        self.start()

    def start(self):
        with self.log.open("w") as log:
            command = [*self.java, "kafka.Kafka", self.config]
            self.process = subprocess.Popen(command, stdout=log, stderr=log)

    def started(self):
        assert self.process.poll() is None, self.log.read_text()[-3000:]
        return "Kafka Server started" in self.log.read_text()

    def wait(self):
        until(self.started, max(180, PATIENCE))

    def kill(self):
        self.process.kill()
        self.process.wait()


def start_brokers(folder, count, cleanup):
    """A cluster that notices a lost node within seconds. Gives its brokers and its address."""
    ports = {node: free_port() for node in range(1, count + 1)}
    shared = {
        "controller.quorum.voters": ",".join(f"{n}@127.0.0.1:{p + 1}" for n, p in ports.items()),
        "offsets.topic.replication.factor": count,
        "offsets.topic.num.partitions": count,
        "transaction.state.log.replication.factor": count,
        "transaction.state.log.num.partitions": count,
        "transaction.state.log.min.isr": max(1, count - 1),
        "broker.heartbeat.interval.ms": 500,
        "broker.session.timeout.ms": 3000,
    }
    brokers = []
    for node, port in ports.items():
        listeners = f"PLAINTEXT://127.0.0.1:{port},CONTROLLER://127.0.0.1:{port + 1}"
        own = {"node.id": node, "listeners": listeners}
        brokers.append(Broker(folder / f"broker{node}", shared | own, heap_mb=768))
        cleanup.callback(brokers[-1].kill)
    for broker in brokers:
        broker.wait()
    return brokers, ",".join(f"127.0.0.1:{port}" for port in ports.values())
