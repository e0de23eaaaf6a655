"""Finds where labelling had got to, for input partitions in which the group has no offset.

Kafka forgets an idle group's offsets after a week, but each result names the input record that it
came from. It names the topic only by name, so the record is labelled again to see whether the
topic is still the same one. Offsets decide which result is the last, since clocks may be wrong.
"""

import logging
import re
from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from sentuit.errors import SentuitError
from sentuit.kafka.cluster import Cluster, Topic
from sentuit.kafka.records import Record
from sentuit.kafka.scan import scan
from sentuit.results import Result, read_result
from sentuit.tweets.times import record_time

log = logging.getLogger(__name__)

_SPAN = 20_000
_MINUTE_MS, _DAY_MS = 60_000, 86_400_000
# Runs of ASCII letters and digits, which are the same whether or not JSON escapes the rest.
_WORDS = re.compile(rb"\\u\w{4}|\\.|([A-Za-z0-9]+)")

Relabel = Callable[[Record], list[Result]]
PostFields = tuple[str, str, str]
"""The id, text and time that were read from a record."""


class Trace(NamedTuple):
    """What a result tells of its input record."""

    offset: int
    labelled_at: int
    post: PostFields


def resume_offsets(
    cluster: Cluster, source: Topic, output: Topic, partitions: list[int], relabel: Relabel
) -> dict[int, int]:
    """For each partition, the offset after the last record that has a result, or else 0."""
    offsets = dict.fromkeys(partitions, 0)
    if not any(cluster.offsets(output, "end").values()):
        return offsets
    starts, ends = (cluster.offsets(source, where) for where in ("start", "end"))
    # No result is older than a partition's very first record, give or take a day of clock skew.
    first = {number: each.timestamp for number, each in cluster.first_since(source, 0).items()}
    not_before = {
        number: 0 if starts[number] else first.get(number, 0) - _DAY_MS
        for number in partitions
        if ends[number]
    }
    if not_before:
        log.info("looking in %s for partitions that have no offset", output.name)
    candidates = {
        number: sorted(each for each in traces.values() if each.offset < ends[number])
        for number, traces in _last_traces(cluster, source, output, not_before).items()
    }
    group, set_aside = cluster.settings.group, dict.fromkeys(partitions, -1)
    while latest := {number: traces.pop() for number, traces in candidates.items() if traces}:
        ranges = {number: range(each.offset, each.offset + 1) for number, each in latest.items()}
        for number, _, _, records in scan(cluster, source, ranges):
            trace = latest[number]
            posts = [_post(result) for record in records for result in relabel(record)]
            if trace.offset < starts[number] or trace.post in posts:
                offsets[number], candidates[number] = trace.offset + 1, []
                plausible = set_aside[number] < trace.labelled_at
            else:
                # The result may come from a deleted topic of the same name. If so, it is older
                # than any result that matches, and its offset now has a newer record.
                set_aside[number] = max(set_aside[number], trace.labelled_at)
                plausible = all(_replaced(trace, source, record, posts) for record in records)
            if not plausible:
                raise SentuitError(
                    f"the group {group} has no offset in partition {number} of {source.name}, and "
                    f"the results in {output.name} do not match its records: say where to go on "
                    f"with `kafka-consumer-groups.sh --group {group} --topic {source.name} "
                    "--reset-offsets`"
                )
    if resumed := {number: offset for number, offset in offsets.items() if offset}:
        warning = "the group %s has lost its offsets: going on after the last results in %s"
        log.warning(warning, group, output.name, extra={"offsets": resumed})
    return offsets


def _replaced(trace: Trace, source: Topic, record: Record, posts: list[PostFields]) -> bool:
    """Whether the record, which now reads as `posts`, is not the one that the trace came from."""
    if record.timestamp <= trace.labelled_at:
        return False
    post_id, text, _ = trace.post
    if (post_id, text, record_time(record.timestamp)) in posts:
        return True  # a post with no time of its own was sent again
    # A wrong clock also makes a record look newer. If it holds the post, only the fields changed.
    is_position = post_id.startswith(f"{source.name}-{record.partition}-{record.offset}-")
    words = _words((text if is_position else f"{post_id} {text}").encode(errors="replace"))
    return not (words and words <= _words(record.value or b""))


def _words(data: bytes) -> set[bytes]:
    return set(filter(None, _WORDS.findall(data)))


def _last_traces(
    cluster: Cluster, source: Topic, output: Topic, not_before: dict[int, int]
) -> dict[int, dict[int, Trace]]:
    """For each input partition, its last result in each output partition.

    Reads each output partition backwards. Times only tell when it is safe to stop: a result that
    is still missing cannot matter if it would be much older than one that was found.
    """
    stamped_by_broker = cluster.config(output.name).get("message.timestamp.type") == "LogAppendTime"
    skew = _MINUTE_MS if stamped_by_broker else _DAY_MS
    traces: dict[int, dict[int, Trace]] = defaultdict(dict)
    starts, ends = (cluster.offsets(output, where) for where in ("start", "end"))
    while not_before and ends:
        spans = {n: range(max(starts[n], end - _SPAN), end) for n, end in ends.items()}
        found, newest = {}, dict[int, int]()
        for written_to, _, _, records in scan(cluster, output, spans):
            for record in records:
                newest[written_to] = max(newest.get(written_to, 0), record.timestamp)
                result = read_result(record.value)
                if result and (place := result["source"])["topic"] == source.name:
                    trace = Trace(place["offset"], record.timestamp, _post(result))
                    found[place["partition"], written_to] = trace
        for (number, written_to), trace in found.items():
            if number in not_before:
                traces[number].setdefault(written_to, trace)
                not_before[number] = max(not_before[number], trace.labelled_at - skew)
        ends = {
            written_to: span.start
            for written_to, span in spans.items()
            if span.start > starts[written_to]
            and any(
                written_to not in traces[number] and newest.get(written_to, oldest) >= oldest
                for number, oldest in not_before.items()
            )
        }
    return traces


def _post(result: Result) -> PostFields:
    return result["id"], result["text"], result["created_at"] or ""
