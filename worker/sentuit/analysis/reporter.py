"""Makes reports from one snapshot of a source's counts."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import dropwhile, takewhile
from typing import Any

from sentuit.analysis.changes import changes, compared_days, is_sure
from sentuit.analysis.filters import ALL_VARIANTS, Selection
from sentuit.analysis.marks import Observation, look_back, mark
from sentuit.analysis.report import CAVEATS, SHOWN_AS_UNKNOWN, Overview, Report, Row, plural
from sentuit.analysis.samples import repeated_share
from sentuit.analysis.sentiment import VALUES, ByLabel, Sample, mean
from sentuit.analysis.source import CountSnapshot, CountSource, Reading
from sentuit.analysis.variants import doubtful_countries, without_doubtful
from sentuit.counting.periods import DAY, HOUR, WEEK, Grain, Period
from sentuit.counting.queries import missing_fields
from sentuit.counting.scope import Term, term_name
from sentuit.counting.tally import DETECTED, FELL_BACK, Totals

_MOST_REPEAT_CHECKS, _REPEAT_SAMPLE, _OVERVIEW_EXAMPLES = 30, 2000, 12

_Readings = dict[Period | None, Reading]


class Reporter:
    """Makes a report for each of `terms`. Its `overview` also sums up the `busiest` other terms."""

    def __init__(
        self,
        source: CountSource,
        selection: Selection,
        terms: Sequence[str | None],
        busiest: int = 0,
    ) -> None:
        self._selection, self._busiest, self._span = selection, busiest, source.span
        period, grain, buckets = selection.period, selection.grain, selection.buckets
        series: list[Period] = []  # the rows and the history that they are judged by, oldest first
        if grain == "week":
            days = {day for week in buckets for day in compared_days(week, selection.zone)}
            series = sorted(days)
        elif grain:
            series = [*look_back(buckets[0].start, grain), *buckets]
        # The source ranks terms by all their tweets, and a filter may change that order.
        candidates = busiest * (3 if selection.variant or not selection.retweets else 1)
        self._others = source.busiest(period, candidates) if busiest else []
        whole = [period] if period else []
        wanted: dict[str | None, Sequence[Period]] = dict.fromkeys(self._others, whole)
        wanted |= dict.fromkeys((None, *terms), (*whole, *buckets, *series))
        self.snapshot: CountSnapshot = source.snapshot(wanted)
        # The empty buckets from before the stream began would make its start look like a rise.
        self._series = list(dropwhile(self._is_silent, series))
        self.reports = list(map(self._report, dict.fromkeys(terms)))
        # The first and last rows are not checked: if the range cuts them, they need finer buckets.
        rows = (row for each in self.reports for row in (each.summary, *each.buckets[1:-1]))
        self.has_expired = any(row.status == "expired" for row in rows)

    def _report(self, name: str | None) -> Report:
        snapshot, selection = self.snapshot, self._selection
        term, period = snapshot.term(name), selection.period
        readings = self._read(name, [period, *self._series, *selection.buckets])
        whole = readings[period]
        summary = self._row(term, period, whole, selection.variant)
        shown = whole._replace(totals=without_doubtful(whole.totals))
        variants = (
            [summary]
            if selection.variant
            else [self._row(term, period, shown, variant) for variant in shown.totals.variants()]
        )
        rows = {
            bucket: self._row(term, bucket, readings[bucket], selection.variant)
            for bucket in selection.buckets
        }
        if selection.grain == "week":
            self._add_changes(rows, readings)
        elif selection.grain:
            self._add_marks(rows, readings, name, selection.grain)
        return Report(
            summary=summary,
            variants=[row for row in variants if row.total],
            buckets=list(rows.values()),
            counted_until=selection.local(snapshot.counted_until),
            term_since=selection.local(term.since if term else None),
            notices=list(self._notices(name, whole, [summary, *rows.values()])),
            grain=selection.grain,
            timezone=str(selection.zone),
            state=snapshot.liveness,
            repeats=snapshot.repeats,
            query=term.query if term else None,
            measure=summary.measure,
            fell_back=summary.fell_back,
            caveat=CAVEATS[term.measure] if term else None,
        )

    def overview(self) -> Overview:
        snapshot, selection = self.snapshot, self._selection
        report, period, tracked = self.reports[0], selection.period, snapshot.terms()
        rows = [
            self._row(term, period, self._read(name, [period])[period], selection.variant)
            for name in self._others
            if (term := tracked.get(term_name(name))) and term.text != report.summary.term
        ]
        rows = sorted(rows, key=lambda row: -(row.total or 0))[: self._busiest]
        return Overview(
            report=report,
            terms=[report.summary, *rows] if selection.term else rows,
            tracked=[tracked[name].text for name in sorted(tracked)],
            variants_seen=without_doubtful(snapshot.read(None, period).totals).variants(),
            all_time=self._row(None, None, snapshot.read(None, None), None).total,
            examples=snapshot.newest(selection, _OVERVIEW_EXAMPLES),
        )

    def _read(self, name: str | None, periods: Sequence[Period | None]) -> _Readings:
        """A query that found nothing, and needs a field that no result has, is `untracked`."""
        snapshot, term = self.snapshot, self.snapshot.term(name)
        lacks_field = term and missing_fields(term.query, snapshot.fields_seen)
        if lacks_field and not snapshot.read(name, None).totals:
            return dict.fromkeys(periods, Reading(Totals(), "untracked"))
        return {period: snapshot.read(name, period) for period in set(periods)}

    def _counts(self, reading: Reading) -> ByLabel:
        return reading.totals.polarities(self._selection.variant, self._selection.retweets)

    def _is_silent(self, period: Period) -> bool:
        reading = self.snapshot.read(None, period)
        return not reading.totals and reading.status != "expired"

    def _row(
        self, term: Term | None, period: Period | None, reading: Reading, variant: str | None
    ) -> Row:
        start, end = map(self._selection.local, period or (None, None))
        (totals, status), retweets = reading, self._selection.retweets
        row: dict[str, Any] = {"term": term.text, "measure": term.measure} if term else {}
        if status in ("whole", "partial"):
            row |= _figures(totals.polarities(variant, retweets))
            row |= {kind: totals.count(kind, variant, retweets) for kind in (DETECTED, FELL_BACK)}
            row["models"] = totals.models()
        return Row(start=start, end=end, variant=variant or ALL_VARIANTS, status=status, **row)

    def _add_marks(
        self,
        rows: dict[Period, Row],
        readings: _Readings,
        name: str | None,
        grain: Grain,
    ) -> None:
        series = [
            Observation(period, _sample(self._counts(reading)), reading.totals.models())
            for period in self._series
            if (reading := readings[period]).status == "whole"
        ]
        mark(series, grain, len(rows))
        for bucket in series:
            if row := rows.get(bucket.period):
                row.spike, row.expected = bucket.spike, bucket.expected
                row.shift, row.model_changed = bucket.shift, bucket.model_changed
        marked = [period for period, row in rows.items() if row.spike or row.shift]
        for period in marked[-_MOST_REPEAT_CHECKS:]:
            selection = replace(self._selection, term=name, period=period, polarity=None)
            rows[period].repeated = repeated_share(self.snapshot.sample(selection, _REPEAT_SAMPLE))

    def _add_changes(self, rows: dict[Period, Row], readings: _Readings) -> None:
        # A file is taken to cover the whole of its last day.
        end = self._span.end + DAY - 1 if self._span else self.snapshot.counted_until or 0
        for week, row in rows.items():
            periods = reversed(compared_days(week, self._selection.zone))
            known = (readings[day] for day in periods if day in readings)
            days = list(takewhile(lambda day: day.status == "whole", known))[::-1]
            counts = list(map(self._counts, days))
            has_ended = week.seconds >= WEEK - HOUR and week.end <= end
            earlier = {model for day in days[-14:-7] for model in day.totals.models()}
            row.model_changed = bool(earlier and set(row.models) - earlier)
            is_one_model = len(earlier.union(row.models)) <= 1
            for figure, change in changes(counts, has_ended and len(days) >= 14).items():
                setattr(row, f"change_{figure}", change)
                if (is_one_model or figure == "total") and is_sure(figure, counts):
                    row.sure_changes.append(figure)

    def _notices(self, name: str | None, whole: Reading, rows: list[Row]) -> Iterator[str]:
        summary, variant = rows[0], self._selection.variant
        yield from self.snapshot.notices(name)
        if any(row.status == "expired" for row in rows):
            yield "Some buckets have expired. Whole days in UTC are kept longest."
        if len(summary.models) > 1:
            yield (
                f"More than one model labelled these tweets ({', '.join(summary.models)}), so a "
                "difference in sentiment may be the models' own."
            )
        yield from term_notices(self.snapshot, replace(self._selection, term=name))
        doubtful = doubtful_countries(whole.totals)
        if doubtful := [country for country in doubtful if variant in (None, country)]:
            outcome = "its tweets may be from anywhere." if variant else SHOWN_AS_UNKNOWN
            yield (
                f"The detector's errors alone could give the tweets detected as "
                f"{', '.join(doubtful)}, so {outcome}"
            )


def term_notices(snapshot: CountSnapshot, selection: Selection) -> Iterator[str]:
    if not (term := snapshot.term(selection.term)):
        return
    totals = snapshot.read(selection.term, selection.period).totals
    if fell_back := totals.count(FELL_BACK, selection.variant, selection.retweets):
        total = sum(totals.polarities(selection.variant, selection.retweets).values())
        yield (
            f"For {term.text!r}, {plural(fell_back, 'tweet')} of {total:,} "
            "fell back to the tone: an earlier model labelled them, and found no targets."
        )
    for field in missing_fields(term.query, snapshot.fields_seen):
        # `from:` reads the result's own `author`, which keeping a field does not fill.
        remedy = (
            "say where it is with --field author=PATH or SENTUIT_FIELDS"
            if field == "author"
            else "check its name, and keep it with --keep or SENTUIT_KEEP"
        )
        yield (
            f"No result has the field {field!r}, which the query asks about: {remedy} "
            "when the tweets are labelled."
        )


def _sample(counts: ByLabel) -> Sample:
    return Sample(counts["P"], counts["N"], sum(counts.values()))


def _figures(counts: ByLabel) -> dict[str, float]:
    sample = _sample(counts)
    if not sample.total:
        return {**counts, "total": 0}
    ratios = {figure: mean(values, counts) for figure, values in VALUES.items()}
    ratios["net_low"], ratios["net_high"] = sample.interval()
    return {**counts, "total": sample.total} | {name: round(x, 4) for name, x in ratios.items()}
