"""Draws an audit sheet from the tweets behind a figure, and corrects the figure by it."""

import hashlib
import heapq
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from sentuit.analysis.audit import Audit, corrected
from sentuit.analysis.filters import ALL_VARIANTS, Filter
from sentuit.analysis.report import Report, plural
from sentuit.counting.scope import folded
from sentuit.errors import SentuitError
from sentuit.querying.sheets import Code, Draw, Sheet, SheetRow, sheet_row
from sentuit.results import POLARITIES, Result

_WHICH_TWEETS = ("term", "variant", "no-retweets")
_WHEN = ("last", "since", "until", "timezone")


def draw_sheet(
    tweets: Iterable[Result], report: Report, filters: Filter, size: int, seed: int
) -> list[SheetRow]:
    """A simple random sample in random order, so that its first rows are a random sample too.

    The rows are sorted by a hash of each tweet, so neither `size` nor the order of `tweets` changes
    them. The term is hashed too, so that the sheets of two subjects are independent.
    """
    summary = report.summary
    counts: Counter[str] = Counter()
    salt = f"{seed} {folded(summary.term)}" if summary.term else seed

    def readable() -> Iterator[Result]:
        for tweet in tweets:
            counts[tweet["polarity"]] += 1
            if not tweet.get("deleted"):
                yield tweet

    def hashed(tweet: Result) -> bytes:
        return hashlib.blake2b(f"{salt} {tweet['id']} {tweet['text']}".encode()).digest()

    chosen = heapq.nsmallest(size, readable(), key=hashed)
    if not chosen:
        raise SentuitError("no tweets match this filter, so there are none to draw")
    draw = Draw(
        options=_options(report, filters),
        query=report.query,
        start=summary.start,
        end=summary.end,
        models=summary.models,
        counts={polarity: counts[polarity] for polarity in POLARITIES},
        seed=seed,
        measure=report.measure,
    )
    return [sheet_row(each, Code(at, each["polarity"], draw)) for at, each in enumerate(chosen, 1)]


def audit(sheet: Sheet, report: Report, filters: Filter) -> Audit:
    """The corrected figures of the tweets that the sheet was drawn from, if they are `report`'s."""
    _refuse_other_tweets(sheet, report, filters)
    _, draw, labels = sheet
    total, summary = sum(draw.counts.values()), report.summary
    confusion: dict[str, Counter[str]] = {polarity: Counter() for polarity in POLARITIES}
    for by_model, by_person in labels.values():
        confusion[by_model][by_person] += 1

    notices = []
    if (total, draw.start, draw.end) != (summary.total, summary.start, summary.end):
        notices.append(
            f"The audit is of the {plural(total, 'tweet')} that its sheet was drawn from, which "
            "are no longer quite those of the table."
        )
    if summary.models and draw.models != summary.models:
        notices.append(
            f"The sheet was drawn under another model ({', '.join(draw.models)}). The corrected "
            "figures hold all the same, but the agreement is that model's."
        )
    if draw.measure != report.measure:
        notices.append(
            f"The sheet was drawn when the counts measured `{draw.measure}`. The corrected figures "
            "hold all the same, for the question that the person answered."
        )
    if skipped := max(labels) - len(labels):
        notices.append(
            f"The sheet skips {plural(skipped, 'row')}. If those were the hard ones, the figures "
            "are biased: label the rows in the order in which they were drawn."
        )
    return Audit(
        start=draw.start,
        end=draw.end,
        total=total,
        labelled=len(labels),
        agreement=round(sum(confusion[each][each] for each in POLARITIES) / len(labels), 4),
        shares={each: corrected(f"share_{each}", draw.counts, confusion) for each in POLARITIES},
        net=corrected("net", draw.counts, confusion),
        notices=notices,
    )


def sheets_by_subject(sheets: Sequence[Sheet], terms: Sequence[str]) -> dict[str, Sheet]:
    """Refuses sheets that are not one for each subject, or whose subjects are not the `terms`."""
    subjects: dict[str, Sheet] = {}
    for sheet in sheets:
        if not (subject := sheet.draw.options.get("term")):
            raise SentuitError(
                f"{sheet.path} is of all tweets: to rank, draw each sheet with a --term"
            )
        if folded(subject) in map(folded, subjects):
            raise SentuitError(f"two sheets are of {subject!r}: give one for each subject")
        subjects[subject] = sheet
    if terms and set(map(folded, terms)) != set(map(folded, subjects)):
        raise SentuitError(
            f"the sheets are of {', '.join(subjects)}: give one sheet for each --term, or no --term"
        )
    return subjects


def _refuse_other_tweets(sheet: Sheet, report: Report, filters: Filter) -> None:
    (path, draw, _), summary, asked = sheet, report.summary, _options(report, filters)

    def same(names: Iterable[str]) -> bool:
        return all(folded(draw.options.get(n, "")) == folded(asked.get(n, "")) for n in names)

    same_range = (draw.start, draw.end) == (summary.start, summary.end)
    # A range such as the last day moves on while the sheet is being filled in.
    overlaps = not (draw.end and summary.start and draw.end <= summary.start)
    if not (same(_WHICH_TWEETS) and (same_range or (same(_WHEN) and overlaps))):
        raise SentuitError(
            f"{path} was drawn for other tweets: give {_as_typed(draw)}, or draw a new sheet"
        )
    if folded(draw.query or "") != folded(report.query or ""):
        raise SentuitError(f"{path} was drawn when the subject had another query: draw a new one")

    # A stream's counts may have grown since. A file's must be equal, unless it was relabelled.
    total = sum(draw.counts.values())
    if report.state == "file":
        has_other_labels = (draw.models, draw.measure) != (summary.models, report.measure)
        relabelled = total == summary.total and has_other_labels
        fits = relabelled or all(getattr(summary, name) == n for name, n in draw.counts.items())
    else:
        fits = summary.status != "whole" or (summary.total or 0) >= total
    if same_range and not fits:
        raise SentuitError(
            f"{path} was drawn from {plural(total, 'tweet')} that are not these "
            f"{summary.total or 0:,}: give the same file or stream, or draw a new sheet"
        )


def _options(report: Report, filters: Filter) -> dict[str, str]:
    """The filter as command-line options. A flag has its own name as its value."""
    dated = filters.get("since") or filters.get("until")
    options = {
        "term": report.summary.term,
        "variant": report.summary.variant != ALL_VARIANTS and report.summary.variant,
        "no-retweets": not filters.get("retweets", True) and "no-retweets",
        "last": filters.get("last"),
        "since": filters.get("since"),
        "until": filters.get("until"),
        "timezone": dated and report.timezone,
    }
    return {name: str(value) for name, value in options.items() if value}


def _as_typed(draw: Draw) -> str:
    """The options that ask for exactly the tweets of the draw."""
    options = {name: value for name, value in draw.options.items() if name in _WHICH_TWEETS}
    if draw.start and draw.end:
        options |= {"since": draw.start.isoformat(), "until": draw.end.isoformat()}
    typed = [
        f"--{name}" if name == "no-retweets" else f"--{name} {shlex.quote(value)}"
        for name, value in options.items()
    ]
    return f"only `{' '.join(typed)}`" if typed else "no filter"
