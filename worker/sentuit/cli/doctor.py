"""`sentuit doctor`: what would stop a worker or put its data at risk, and how to mend it."""

import uuid
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, Literal

import click

from sentuit.cli import options
from sentuit.errors import SentuitError, Unavailable
from sentuit.kafka import ownership
from sentuit.kafka.clients import explained
from sentuit.kafka.cluster import Cluster, Topic, open_cluster
from sentuit.kafka.scan import scan
from sentuit.kafka.writer import Writer
from sentuit.labelling.labeller import Labeller
from sentuit.labelling.summary import Summary
from sentuit.settings import Settings
from sentuit.store.binding import refuse_other_origin
from sentuit.store.client import Store
from sentuit.stream.count_loop import describe
from sentuit.stream.reading import RecordReader
from sentuit.stream.rejects import FEWEST_TO_JUDGE, mostly_rejected
from sentuit.tweets.post import Reject

_WEEK_MS = 7 * 86_400_000
_RECORDS_TO_READ = 1000


Findings = Iterator[tuple[Literal["ok", "WARN", "FAIL"], str, str]]
"""Each is a verdict, its subject and the details."""


@click.command()
@options.pipeline
@options.fields
@options.model
def doctor(**given: Any) -> None:
    """Check the bundle, device, broker, topics, input, permissions, registry and Redis.

    Says what to mend, and changes no data. Exits with 1 if something would stop the worker or
    spoil the counts.
    """
    failed = False
    for verdict, subject, detail in examine(Settings.load(**given)):
        click.echo(f"{verdict:<5} {subject}: {detail}")
        failed |= verdict == "FAIL"
    raise SystemExit(int(failed))


def examine(settings: Settings) -> Findings:
    yield from _run_check("model", _model(settings))
    yield from _run_check("Kafka", _kafka(settings))
    yield from _run_check("registry", _registry(settings))
    yield from _run_check("Redis", _redis(settings))


def _run_check(subject: str, check: Findings, advice: str = "") -> Findings:
    """The check's findings. If it raises, its error becomes a last, failed finding."""
    try:
        with explained():
            yield from check
    except SentuitError as error:
        yield "FAIL", subject, f"{error}{advice}"


def _model(settings: Settings) -> Findings:
    labeller = Labeller(settings)
    labeller.label(["hola"])
    yield "ok", "bundle", f"{labeller.model_id}, its checksums are right"
    yield "ok", "device", labeller.classifier.runtime.device


def _kafka(settings: Settings) -> Findings:
    with open_cluster(settings, permissions=True) as cluster:
        brokers = cluster.brokers()
        yield "ok", "Kafka", f"{brokers} broker(s) at {','.join(settings.kafka_bootstrap)}"
        needs = {
            settings.input_topic: {"READ"},
            settings.output_topic: {"READ", "WRITE", "DESCRIBE_CONFIGS"},
            settings.reject_topic: {"WRITE", "DESCRIBE_CONFIGS"},
            settings.delete_topic: {"READ", "WRITE", "DESCRIBE_CONFIGS"},
        }
        for name, needed in needs.items():
            rights = f" ({', '.join(sorted(needed))})"
            yield from _run_check(f"topic {name}", _topic(cluster, name, needed, brokers), rights)
        counters, writer = f"{settings.group}.count.*", ownership.writer_group(settings)
        for group in (settings.group, counters, writer):
            if not cluster.may_join(group):
                yield "FAIL", f"group {group}", "grant this user READ on it"
        rights = f" (WRITE on the transactional ids that start with {settings.group}.)"
        yield from _run_check("transactions", _transactions(settings), rights)
        yield from _run_check("pipeline", _pipeline(cluster))


def _topic(cluster: Cluster, name: str, needed: set[str], brokers: int) -> Findings:
    subject = f"topic {name}"
    if not (topic := cluster.find(name)[0]):
        yield "WARN", subject, "does not exist: `sentuit run` creates it, if it may CREATE"
        return
    operations, copies = cluster.access(name)
    if lacking := needed - set(operations or needed):
        yield "FAIL", subject, f"grant this user {', '.join(sorted(lacking))} on it"
        return
    yield "ok", subject, f"{topic.partitions} partitions, replication {copies}"
    if copies < min(3, brokers):
        yield "WARN", subject, "losing a broker may lose data: raise its replication to 3"
    if name == cluster.settings.input_topic:
        yield from _run_check("input", _input(cluster, topic))
    if name == cluster.settings.output_topic:
        yield from _output(cluster, topic, copies)


def _output(cluster: Cluster, topic: Topic, copies: int) -> Findings:
    subject, config = f"topic {topic.name}", cluster.config(topic.name)
    (source,) = cluster.find(cluster.settings.input_topic)
    if source and source.partitions > topic.partitions:
        yield "WARN", subject, f"too few counters can work: give it {source.partitions} partitions"
    if "compact" in config["cleanup.policy"]:
        yield "FAIL", subject, "compaction deletes results: set cleanup.policy=delete"
    if 0 <= int(config["retention.ms"]) <= _WEEK_MS or int(config["retention.bytes"]) >= 0:
        yield "WARN", subject, "counts can be rebuilt only from what it keeps: raise its retention"
    if config.get("message.timestamp.type") == "CreateTime":
        yield "WARN", subject, "workers' clocks date it: set message.timestamp.type=LogAppendTime"
    if copies > 2 and int(config.get("min.insync.replicas", 2)) < 2:
        yield "WARN", subject, "one broker confirms a write: set min.insync.replicas=2"


def _input(cluster: Cluster, topic: Topic) -> Findings:
    """Reads the newest records as a worker would, but for the language check."""
    reader, summary, details = RecordReader(cluster.settings), Summary("read"), Counter[str]()
    each, ends = max(1, _RECORDS_TO_READ // topic.partitions), cluster.offsets(topic, "stable")
    for chunk in scan(cluster, topic, {n: range(end)[-each:] for n, end in ends.items()}):
        for items in map(reader.read, chunk.records):
            summary.count(items)
            details.update(item.detail for item in items if isinstance(item, Reject))
    if warning := mostly_rejected(summary):
        warning += f" ({details.most_common(1)[0][0]})"
        yield "FAIL" if details.total() >= FEWEST_TO_JUDGE else "WARN", "input", warning
    elif summary.has_posts:
        yield "ok", "input", f"of its newest records, {summary}"


def _transactions(settings: Settings) -> Findings:
    Writer(settings, f"{settings.group}.{uuid.uuid4().hex}", {}).close()
    yield "ok", "transactions", "allowed"


def _registry(settings: Settings) -> Findings:
    if registry := RecordReader(settings).registry:
        registry.check()
        yield "ok", "registry", f"{registry.service.name} answers"


def _pipeline(cluster: Cluster) -> Findings:
    if output := cluster.find(cluster.settings.output_topic)[0]:
        ownership.check_writer(cluster, output)
        ownership.check_group(cluster)
        store = Store(cluster.settings)
        with suppress(Unavailable):  # the Redis check reports that
            refuse_other_origin(store, store.state(), describe(cluster, output).origin)
            yield "ok", "pipeline", "no other one uses its output topic or namespace"


def _redis(settings: Settings) -> Findings:
    store = Store(settings)
    state = store.state()
    store.check_writing()
    yield "ok", "Redis", f"answers at {store.address}, and runs scripts"
    for notice in state.notices():
        yield "WARN", "counts", notice
    if not (info := store.info()):
        advice = "check by hand for appendonly yes and maxmemory-policy noeviction"
        yield "WARN", "Redis", f"may not run INFO: {advice}"
        return
    if info.get("maxmemory") and (policy := info["maxmemory_policy"]) != "noeviction":
        advice = f"{policy} deletes counts when memory is full: set maxmemory-policy noeviction"
        yield "FAIL", "Redis eviction", advice
    if info.get("maxmemory") and info["used_memory"] > 0.9 * info["maxmemory"]:
        yield "WARN", "Redis memory", "over 90% full: raise maxmemory, or keep less"
    if not info.get("aof_enabled"):
        advice = "a restart loses what came after the last snapshot, if any: set appendonly yes"
        yield "WARN", "Redis persistence", advice
