"""A file's or a frame's results: read as they are if it holds results, and otherwise labelled."""

from array import array
from collections import Counter
from collections.abc import Iterator
from itertools import chain

from more_itertools import chunked

from sentuit.analysis.report import plural
from sentuit.errors import SentuitError
from sentuit.files.results import read_record
from sentuit.files.streams import InputName
from sentuit.labelling.summary import Summary
from sentuit.results import Delete, Result
from sentuit.settings import FileSettings
from sentuit.tweets.messages import MessageReader
from sentuit.tweets.post import Line

_LINES_AT_ONCE = 100  # a batch that fits the processor's cache is read nearly twice as fast


def file_results(
    lines: Iterator[Line], settings: FileSettings, origin: InputName, notices: list[str]
) -> Iterator[Result | Delete]:
    """What had to be left out is added to `notices` at the end."""
    reader, has_results = MessageReader(settings), False
    unreadable, rejected = array("q"), Counter[str]()  # line numbers, and reasons
    for batch in chunked(lines, _LINES_AT_ONCE):
        records = [read_record(line, reader) for line in batch]
        has_results = has_results or any(map(_is_result, batch, records))
        # A batch of deletes alone does not show which kind of file this is.
        if not has_results and not all(isinstance(record, Delete) for record in records):
            yield from _labelled(chain(batch, lines), settings, origin, notices)
            return
        for line, record in zip(batch, records, strict=True):
            if record is None:
                unreadable.append(line.number)
            elif not isinstance(record, str):
                yield record
            elif record != "skipped":
                rejected[record[:40]] += 1
    if rejected:
        reasons = ", ".join(f"{count:,} {name!r}" for name, count in rejected.most_common(5))
        rows = plural(rejected.total(), "row")
        notices.append(f"Left out {rows} that labelling rejected: {reasons}.")
    if unreadable:
        notices.append(
            f"{plural(len(unreadable), 'line')} could not be read as results, starting with "
            f"line {unreadable[0]}: `sentuit schema` shows what a result must have."
        )


def _labelled(
    lines: Iterator[Line], settings: FileSettings, origin: InputName, notices: list[str]
) -> Iterator[Result | Delete]:
    from sentuit.labelling.file import label_lines  # a file of results needs no model

    summary = Summary()
    yield from chain.from_iterable(label_lines(lines, origin, settings, summary, list))
    if not summary.has_posts:
        raise SentuitError(f"no tweet could be read from {origin or 'standard input'}: {summary}")
    if summary.rejected:
        notices.append(f"{summary} `sentuit label` shows each reject and its reason.")


def _is_result(line: Line, record: object) -> bool:
    """True for a damaged result too, so that it is not labelled afresh as if it were a tweet."""
    content = line.content.lower() if isinstance(line.content, bytes) else b""
    return isinstance(record, dict) or (b'"polarity"' in content and b'"variant_source"' in content)
