"""Every metric of the worker."""

import time
from typing import TYPE_CHECKING, get_args

from prometheus_client import Counter, Gauge, Histogram, Info

from sentuit.polarity import POLARITIES
from sentuit.tweets.post import Reason

if TYPE_CHECKING:
    from sentuit.kafka.reader import Batch
    from sentuit.stream.records import Output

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
    # A series that first appears above zero hides its first increase from Prometheus.
    for polarity in POLARITIES:
        RESULTS.labels(polarity)
    for reason in get_args(Reason):
        REJECTS.labels(reason)


def count_batch(batch: "Batch", output: "Output") -> None:
    """Call this when the labeller has committed a batch."""
    for polarity, count in output.polarities.items():
        RESULTS.labels(polarity).inc(count)
    for reason, count in output.reasons.items():
        REJECTS.labels(reason).inc(count)
    DELETES.inc(output.deletes)
    SKIPPED.inc(output.skipped)
    LOST_INPUT.inc(sum(abs(offset - batch.starts[n]) for n, offset in batch.jumps.items()))
    if batch.records:
        BATCH_SIZE.observe(len(batch.records))
        oldest = min(record.timestamp for record in batch.records)
        LATENCY.observe(max(0, time.time() - oldest / 1000))
