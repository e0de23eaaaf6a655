"""The options that choose a source of counts and a part of it, which several commands share."""

import time
from typing import Any

import click

from sentuit.analysis.filters import Filter, Selection
from sentuit.cli import options, printing
from sentuit.querying.counts import Counts

filter_options = options.together(
    click.argument("file", type=options.PATH, required=False),
    click.option(
        "--term",
        multiple=True,
        help="A tracked term or subject. With a FILE, any term, or a subject's query.",
    ),
    click.option("--variant", help="One country, such as MX, or `unknown`."),
    click.option("--last", metavar="DURATION", help="Such as 30m, 2h or 7d."),
    click.option("--since", metavar="TIME", help="Such as 2026-03-01 or 2026-03-01T09:05."),
    click.option("--until", metavar="TIME", help="Not included. [default: now]"),
    click.option(
        "--grain",
        type=click.Choice(["minute", "hour", "day", "week", "auto"], case_sensitive=False),
        help="The size of the buckets.",
    ),
    click.option("--timezone", "--tz", metavar="ZONE", help="Such as America/Lima. [default: UTC]"),
    click.option("--retweets/--no-retweets", default=True, help="[default: included]"),
    click.option(
        "--tone",
        is_flag=True,
        help="With a FILE, count a term by each tweet's own polarity, not by that towards it.",
    ),
)


source_options = options.together(options.redis, options.input_file, options.model)


selection = options.together(
    filter_options,
    click.option("--polarity", metavar="LABEL", help="Only N, NEU, NONE or P."),
    options.record_topics,
    source_options,
)


def open_counts(given: dict[str, Any]) -> tuple[Counts, Filter]:
    """Splits the options of `selection` into a source of counts and a filter."""
    file, terms, tone = given.pop("file"), given.pop("term"), given.pop("tone")
    if len(terms) > 1:
        raise click.UsageError("give one --term: only `sentuit counts` compares several")
    filters: Any = {name: given.pop(name) for name in Filter.__annotations__ if name in given}
    filters["term"] = terms[0] if terms else None
    if tone and not file:
        raise click.UsageError("--tone needs a FILE: for a stream, see `sentuit track add --tone`")
    if not file:
        return Counts.connect(**given), filters
    Selection.of(filters | {"grain": None}, time.time())  # a mistake must not wait for the file
    with printing.progress("Reading", "bytes") as show:
        return Counts.from_file(options.path_or_stdin(file), show, tone=tone, **given), filters
