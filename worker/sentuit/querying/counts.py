"""The questions that the command line, the dashboard and Python programs ask."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Self, Unpack

from sentuit.analysis.audit import ranking
from sentuit.analysis.explanation import Explanation, explain
from sentuit.analysis.filters import Filter, Selection
from sentuit.analysis.report import Comparison, Overview, Report, plural
from sentuit.analysis.reporter import Reporter
from sentuit.analysis.source import CountSource
from sentuit.files.formats import read_file
from sentuit.files.streams import Progress
from sentuit.querying.auditing import audit, sheets_by_subject
from sentuit.querying.file import FileSource
from sentuit.querying.sheets import read_sheet
from sentuit.results import Result
from sentuit.settings import DashboardSettings, FileSettings, Settings


class Listing(Iterator[Result]):
    """The tweets behind a figure, one at a time."""

    def __init__(self, tweets: Iterator[Result], report: Report, polarity: str | None) -> None:
        self._tweets, self._figure = tweets, getattr(report.summary, polarity or "total")
        self.report, self.listed = report, 0

    def __next__(self) -> Result:
        tweet = next(self._tweets)
        self.listed += 1
        return tweet

    @property
    def notices(self) -> list[str]:
        """To be read after the last tweet."""
        notices, figure = self.report.notices_without_variants, self._figure
        if figure in (None, self.listed) or self.report.state == "rebuilding":
            return notices
        numbers = f"Listed {plural(self.listed, 'tweet')}, but the count is {figure:,}"
        store = "the output topic" if self.listed < figure else "Redis"
        return [*notices, f"{numbers}: {store} no longer has the rest."]


class Counts:
    """Reads only. Safe to share between threads. `Filter` has the keywords of each question."""

    def __init__(
        self, settings: Settings | None = None, *, source: CountSource | None = None
    ) -> None:
        if source is None:
            from sentuit.querying.stored import RedisSource  # slow to import

            source = RedisSource(settings or Settings.load())
        self._source = source

    @classmethod
    def connect(
        cls, redis_url: str | None = None, namespace: str | None = None, **settings: Any
    ) -> Self:
        """Takes settings over those of the environment. Only `tweets` and `explain` need Kafka."""
        return cls(Settings.load(redis_url=redis_url, namespace=namespace, **settings))

    @classmethod
    def from_file(
        cls,
        path: str | Path | None,
        progress: Progress | None = None,
        *,
        tone: bool = False,
        **settings: Any,
    ) -> Self:
        """Counts a file of tweets or of results, with no servers. None reads standard input.

        With `tone`, a term counts each tweet's own polarity, and not that towards it.
        """
        file, loaded = Path(path) if path else None, _file_settings(settings)
        return cls(source=FileSource(read_file(file, loaded, progress), loaded, file, tone))

    @classmethod
    def from_frame(cls, frame: Any, *, tone: bool = False, **settings: Any) -> Self:
        """The same for a pandas or Polars frame, of tweets or from `Labeller.label_frame`."""
        from tqdm import tqdm  # slow to import, as is narwhals

        from sentuit.files.frames import frame_lines

        loaded = _file_settings(settings)
        lines = tqdm(frame_lines(frame, loaded), "Reading", len(frame), unit=" rows", delay=1)
        return cls(source=FileSource(iter(lines), loaded, "frame", tone))

    def query(self, **filters: Unpack[Filter]) -> Report:
        return self.compare([filters.get("term") or None], **filters).reports[0]

    def audited(self, sheet: str | Path, /, **filters: Unpack[Filter]) -> Report:
        """The report with its `audit`, from a filled-in sheet of `sentuit sample`."""
        report = self.query(**filters)
        report.audit = audit(read_sheet(Path(sheet)), report, filters)
        return report

    def ranked(
        self, sheets: Sequence[str | Path], terms: Sequence[str] = (), /, **filters: Unpack[Filter]
    ) -> Comparison:
        """An audited report for each sheet's subject, in the order of their `ranking`.

        `terms`, if given, must be those subjects.
        """
        subjects = sheets_by_subject([read_sheet(Path(sheet)) for sheet in sheets], terms)
        reports = dict(zip(subjects, self.compare(list(subjects), **filters).reports, strict=True))
        for subject, report in reports.items():
            report.audit = audit(subjects[subject], report, filters)
        ranks = ranking({term: each.audit.net for term, each in reports.items() if each.audit})
        return Comparison(reports=[reports[rank.term] for rank in ranks], ranking=ranks)

    def compare(self, terms: Sequence[str | None], /, **filters: Unpack[Filter]) -> Comparison:
        return Comparison(reports=self._reporter(filters, terms).reports)

    def overview(self, busiest: int = 12, **filters: Unpack[Filter]) -> Overview:
        return self._reporter(filters, [filters.get("term") or None], busiest).overview()

    def tweets(self, progress: Progress | None = None, **filters: Unpack[Filter]) -> Listing:
        """Every result that the figure for these filters counts, from the topic or the file."""
        selection = self._selection(filters)
        reporter = Reporter(self._source, selection, [selection.term])
        tweets = reporter.snapshot.tweets(selection, progress)
        return Listing(tweets, reporter.reports[0], selection.polarity)

    def explain(
        self,
        progress: Progress | None = None,
        stored: bool = False,
        against: str | None = None,
        **filters: Unpack[Filter],
    ) -> Explanation:
        """With `stored`, it rests on the sample of tweets in Redis, and needs no Kafka.

        `against` is the baseline: "before", "rest" (the other polarities) or another term.
        """
        if stored and not any(map(filters.get, ("last", "since", "until"))):
            filters["last"] = "24h"
        return explain(self._source, self._selection(filters), stored, progress, against)

    def _selection(self, filters: Filter) -> Selection:
        """The filter's range as a whole, without its buckets."""
        selection = Selection.of(filters, self._source.now(), self._source.span)
        return replace(selection, grain=None, buckets=())

    def _reporter(self, filters: Filter, terms: Sequence[str | None], busiest: int = 0) -> Reporter:
        """If the grain is `auto`, it tries ever coarser buckets until none has expired."""
        selection = first = Selection.of(filters, self._source.now(), self._source.span)
        while (reporter := Reporter(self._source, selection, terms, busiest)).has_expired:
            if filters.get("grain") != "auto" or not (coarser := selection.coarser()):
                break
            selection = coarser
        whole = f"whole {selection.grain}s" + " in UTC" * (selection.zone != first.zone)
        for report in reporter.reports if selection != first else ():
            report.notices.append(f"The finer buckets have expired, so the range is in {whole}.")
        return reporter


def _file_settings(given: dict[str, Any]) -> FileSettings:
    """Ignores the settings of Kafka, Redis and the dashboard, which a file does not need."""
    unused = DashboardSettings.model_fields.keys() - FileSettings.model_fields.keys()
    return FileSettings.load(**{name: given[name] for name in given.keys() - unused})
