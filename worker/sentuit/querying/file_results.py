"""A file's or a frame's results: read as they are if it holds results, and otherwise labelled."""

from array import array
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from sentuit.analysis.report import plural
from sentuit.errors import SentuitError
from sentuit.files.results import read_record
from sentuit.labelling.summary import Summary
from sentuit.results import Delete, Polarity, Result
from sentuit.settings import FileSettings
from sentuit.tweets.messages import MessageReader
from sentuit.tweets.post import Line

_LINES_AT_ONCE = 100  # a batch that fits the processor's cache is read nearly twice as fast


class _Listed(msgspec.Struct):
    """A line of `sentuit tweets --term`. Its `polarity` is the target's; `tone` is the tweet's."""

    tone: Polarity
    target: str | None


class _Unlabelled(msgspec.Struct):
    """A row of a labelled frame that has no result, and why."""

    reject: Annotated[str, msgspec.Meta(min_length=1)]


class FileResults:
    """Iterate once, for the results and deletes. After that, `notices` is complete."""

    def __init__(
        self, lines: Iterator[Line], settings: FileSettings, path: Path | Literal["frame"] | None
    ) -> None:
        self._lines, self._settings, self._path = lines, settings, path
        self._reader = MessageReader(settings)
        self.notices: list[str] = []

    def __iter__(self) -> Iterator[Result | Delete]:
        unreadable, has_results = array("q"), False  # by line number
        rejected = Counter[str]()
        while lines := list(islice(self._lines, _LINES_AT_ONCE)):
            records = list(map(self._record, lines))
            has_results = has_results or any(map(_is_result, lines, records))
            # A batch of deletes alone does not show which kind of file this is.
            if not has_results and not all(records):
                yield from self._labelled(chain(lines, self._lines))
                return
            for line, record in zip(lines, records, strict=True):
                if record:
                    yield record
                elif not (reason := _reject_reason(line)):
                    unreadable.append(line.number)
                elif reason != "skipped":
                    rejected[reason[:40]] += 1
        if rejected:
            reasons = ", ".join(f"{count:,} {name!r}" for name, count in rejected.most_common(5))
            rows = plural(rejected.total(), "row")
            self.notices.append(f"Left out {rows} that labelling rejected: {reasons}.")
        if unreadable:
            self.notices.append(
                f"{plural(len(unreadable), 'line')} could not be read as results, starting with "
                f"line {unreadable[0]}: `sentuit schema` shows what a result must have."
            )

    def _record(self, line: Line) -> Result | Delete | None:
        record = read_record(line, self._reader)
        content = line.content
        if isinstance(record, dict) and isinstance(content, bytes) and b'"tone"' in content:
            with suppress(msgspec.DecodeError):
                record["polarity"] = msgspec.json.decode(content, type=_Listed).tone
        return record

    def _labelled(self, lines: Iterator[Line]) -> Iterator[Result | Delete]:
        from sentuit.labelling.file import label_lines  # a file of results needs no model

        summary = Summary()
        for records in label_lines(lines, self._path, self._settings, summary, list):
            yield from records
        if not summary.has_posts:
            name = self._path or "standard input"
            raise SentuitError(f"no tweet could be read from {name}: {summary}")
        if summary.rejected:
            self.notices.append(f"{summary} `sentuit label` shows each reject and its reason.")


def _reject_reason(line: Line) -> str | None:
    if isinstance(line.content, bytes):
        with suppress(ValueError, RecursionError):
            return msgspec.json.decode(line.content, type=_Unlabelled).reject
    return None


def _is_result(line: Line, record: object) -> bool:
    """True for a damaged result too, so that it is not labelled afresh as if it were a tweet."""
    content = line.content.lower() if isinstance(line.content, bytes) else b""
    return isinstance(record, dict) or (b'"polarity"' in content and b'"variant_source"' in content)
