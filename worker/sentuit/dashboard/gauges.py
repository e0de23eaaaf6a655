"""Prometheus gauges for the busiest terms and subjects, read from the counts at each scrape."""

import time
from collections.abc import Iterator
from datetime import UTC, datetime

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from sentuit.analysis.marks import LEAST_TWEETS
from sentuit.analysis.report import Row
from sentuit.counting.periods import MINUTE, SECONDS, Grain, bucket_at
from sentuit.querying.counts import Counts
from sentuit.results import POLARITIES

# A gauge shows a mark in any of this many newest buckets, so that no scrape misses it.
_NEWEST_BUCKETS: dict[Grain, int] = {"minute": 10, "hour": 2}
_SHIFT_VALUES = {"up": 1, "down": -1}

GAUGES = {
    "tweets": (["polarity"], "Tweets in the last hour."),
    "net": ([], "Net sentiment in the last hour, as the model reads it."),
    "net_low": ([], "The lower end of the net's 95% interval."),
    "net_high": ([], "The upper end of the net's 95% interval."),
    "whole": ([], "1 if the last hour's counts are whole."),
    "spike": (["grain"], "1 if a recent bucket is a spike in volume."),
    "shift": (["grain"], "1 or -1 if net sentiment has lately shifted up or down, otherwise 0."),
}


class SubjectGauges(Collector):
    def __init__(self, counts: Counts, most: int) -> None:
        self._counts, self._most = counts, most

    def collect(self) -> Iterator[GaugeMetricFamily]:
        overview = self._counts.overview(busiest=self._most, last="1h")
        names = [row.term for row in overview.terms if row.term]
        gauges = {
            name: GaugeMetricFamily(f"sentuit_subject_{name}", meaning, labels=["subject", *labels])
            for name, (labels, meaning) in GAUGES.items()
        }
        for row in overview.terms:
            subject = str(row.term)
            gauges["whole"].add_metric([subject], row.status == "whole")
            for polarity in POLARITIES if row.total is not None else ():
                gauges["tweets"].add_metric([subject, polarity], getattr(row, polarity))
            for name in ("net", "net_low", "net_high") if row.net is not None else ():
                gauges[name].add_metric([subject], getattr(row, name))
        for grain in _NEWEST_BUCKETS if names else ():
            newest = self._newest_buckets(names, grain)
            for subject in names:
                rows = newest.get(subject, [])
                # Of two shifts, the second is often only the return to normal, so give the first.
                shift = next((_SHIFT_VALUES[row.shift] for row in rows if row.shift), 0)
                gauges["spike"].add_metric([subject, grain], any(row.spike for row in rows))
                gauges["shift"].add_metric([subject, grain], shift)
        yield from gauges.values()
        yield GaugeMetricFamily(
            "sentuit_subjects_left_out",
            "Tracked terms and subjects without gauges, because of SENTUIT_DASHBOARD_GAUGES.",
            len(overview.tracked) - len(names),
        )

    def _newest_buckets(self, names: list[str], grain: Grain) -> dict[str | None, list[Row]]:
        """Marks need days of history, so this leaves out the subjects too quiet to get one."""
        newest = _NEWEST_BUCKETS[grain]
        last = f"{newest * SECONDS[grain] // MINUTE}m"
        end = datetime.fromtimestamp(bucket_at(int(time.time()), grain, UTC).end, UTC)
        lately = (
            each.summary for each in self._counts.compare(names, last=last, until=end).reports
        )
        busy = [row.term for row in lately if (row.total or 0) >= LEAST_TWEETS]
        reports = self._counts.compare(busy, last=last, grain=grain).reports if busy else []
        return {report.summary.term: report.buckets[-newest:] for report in reports}
