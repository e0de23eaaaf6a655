"""Every metric of the worker."""

from prometheus_client import Counter, Gauge, Histogram, Info

RESULTS = Counter("sentuit_results", "Results committed.", ["polarity"])
REJECTS = Counter("sentuit_rejects", "Rejects committed.", ["reason"])
SKIPPED = Counter("sentuit_skipped", "Events that were not posts.")
COUNTED = Counter("sentuit_counted", "Results added to the counts in Redis.")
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
