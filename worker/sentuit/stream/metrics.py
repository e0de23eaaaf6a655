"""Every metric of the worker."""

import time
from collections.abc import Iterable
from typing import get_args

import numpy as np
from prometheus_client import REGISTRY, Counter, Gauge, Histogram, Info, Metric
from prometheus_client.core import HistogramMetricFamily
from prometheus_client.registry import Collector

from sentuit.kafka.reader import Batch
from sentuit.results import POLARITIES
from sentuit.stream.records import Output
from sentuit.tweets.post import Reason


class _Confidence(Collector):
    """A histogram that takes a batch at once: the library's takes a lock for each value."""

    def __init__(self) -> None:
        self._bounds = np.arange(3, 10) / 10
        self._at_most, self._sum = np.zeros(len(self._bounds) + 1), 0.0
        REGISTRY.register(self)

    def observe(self, values: list[float]) -> None:
        self._at_most += np.searchsorted(np.sort(values), [*self._bounds, np.inf], side="right")
        self._sum += sum(values)

    def collect(self) -> Iterable[Metric]:
        buckets = list(zip([*map(str, self._bounds), "+Inf"], self._at_most.tolist(), strict=True))
        yield HistogramMetricFamily("sentuit_confidence", "Of each result.", buckets, self._sum)


CONFIDENCE = _Confidence()
RESULTS = Counter("sentuit_results", "Results committed.", ["polarity"])
REJECTS = Counter("sentuit_rejects", "Rejects committed.", ["reason"])
DELETES = Counter("sentuit_deletes", "Deletes committed.")
SKIPPED = Counter("sentuit_skipped", "Events that were not posts.")
COUNTED = Counter("sentuit_counted", "Results added to the counts in Redis.")
REPEATS = Counter("sentuit_repeats", "Results not counted, as their post already was.")
REPEAT_WINDOW = Gauge("sentuit_repeat_window_seconds", "How long counted posts are remembered.")
DELETES_APPLIED = Counter("sentuit_deletes_applied", "Deletes whose text was removed from Redis.")
LOST_INPUT = Counter("sentuit_lost_input_offsets", "Offsets that retention removed unread.")
RESTARTS = Counter("sentuit_restarts", "Times that a loop started again after a fault.", ["loop"])
LAG = Gauge("sentuit_lag_offsets", "Offsets still to read in this worker's partitions.", ["loop"])
CONNECTED = Gauge("sentuit_connected", "1 while a loop is working.", ["loop"])
COUNTS_INCOMPLETE = Gauge("sentuit_counts_incomplete", "1 if results were lost before counting.")
COUNTS_CHECKED = Gauge("sentuit_counts_checked_timestamp_seconds", "When Redis last took a batch.")
BATCH_SIZE = Histogram(
    "sentuit_batch_records", "Records in a transaction.", buckets=(1, 4, 16, 64, 256, 1000, 4000)
)
LATENCY = Histogram(
    "sentuit_latency_seconds",
    "From the timestamp of a batch's oldest record to its commit.",
    buckets=(0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60, 600),
)
MODEL = Info("sentuit_model", "The model in use, and its device.")


def start_labelling(model: str, device: str) -> None:
    MODEL.info({"model": model, "device": device})
    _count(Output())  # Prometheus misses the first increase of a series that starts above zero


def _count(output: Output) -> None:
    polarities = [result["polarity"] for result in output.results]
    for polarity in POLARITIES:
        RESULTS.labels(polarity).inc(polarities.count(polarity))
    for reason in get_args(Reason):
        REJECTS.labels(reason).inc(output.summary.rejected[reason])
    DELETES.inc(output.summary.deletes)
    SKIPPED.inc(output.summary.skipped)
    CONFIDENCE.observe([result["confidence"] for result in output.results])


def count_batch(batch: Batch, output: Output) -> None:
    """Call this when the labeller has committed a batch."""
    _count(output)
    LOST_INPUT.inc(sum(abs(offset - batch.starts[n]) for n, offset in batch.jumps.items()))
    if batch.records:
        BATCH_SIZE.observe(len(batch.records))
        oldest = min(record.timestamp for record in batch.records)
        LATENCY.observe(max(0, time.time() - oldest / 1000))
