"""`sentuit tweets`."""

from itertools import chain, islice
from typing import Any

import click
from more_itertools import chunked

from sentuit.cli import printing
from sentuit.cli.selection import open_counts, selection
from sentuit.files.results import json_lines, result_cells, result_columns
from sentuit.files.writing import csv_lines
from sentuit.settings import FileSettings

_FIRST_BATCH, _LATER_BATCHES = 1000, 100


@click.command()
@click.option("--csv", "as_csv", is_flag=True, help="Write CSV instead of JSON Lines.")
@selection
def tweets(as_csv: bool, **given: Any) -> None:
    """List the tweets behind a figure of `sentuit counts`, a result a line.

    They are read from the output topic, or from FILE. A withdrawn post is listed without its
    text. With --term, `polarity` is the one that was counted, and `target` the name that gave it.

    \b
      sentuit tweets --term movistar --last 24h --polarity N --csv > complaints.csv
    """
    source, filters = open_counts(given)
    with printing.progress("Searching", "results") as show:
        listing = source.tweets(show, **filters)
        first = list(islice(listing, _FIRST_BATCH))
        # A kept field gets a column if --keep names it, or if a tweet of the first batch has it.
        seen = (path for tweet in first for path in tweet.get("extra", ()))
        kept = list(dict.fromkeys([*FileSettings.load(keep=given["keep"]).keep, *seen]))
        judged = ("tone", "target") if filters.get("term") else ()
        header = result_columns([f"extra.{path}" if path in judged else path for path in kept])
        printing.write(csv_lines([[*header, *judged]]) if as_csv else b"")
        for batch in chain([first], chunked(listing, _LATER_BATCHES)):
            rows = ([*result_cells(tweet, kept), *map(tweet.get, judged)] for tweet in batch)
            printing.write(csv_lines(rows) if as_csv else json_lines(batch))
    printing.tell(listing.notices)
