"""Options that several commands share. Those named after a setting override it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

Function = TypeVar("Function", bound=Callable[..., Any])
PATH = click.Path(path_type=Path, readable=False)


def together(*options: Callable[[Any], Any]) -> Callable[[Function], Function]:
    def decorate(command: Function) -> Function:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def path_or_stdin(file: Path) -> Path | None:
    return None if str(file) == "-" else file


def _unless_empty(context: click.Context, option: click.Parameter, values: object) -> object:
    """A repeatable option that was not given must not hide its setting."""
    return values or None


inference = together(
    click.option("--device", help="auto, cpu, cuda or cuda:N. [default: auto]"),
    click.option("--threads", type=int, help="How many cores to use. [default: all usable]"),
    click.option("--variants", help="Detect only these, such as ES,MX. One: all are from there."),
    click.option("--variant-threshold", type=float, help="Below it, `unknown`; 0 always guesses."),
)
model = together(
    click.option(
        "--model", type=PATH, help="A bundle's folder, or accurate. [default: the shipped one]"
    ),
    inference,
)
broker = click.option("--kafka-bootstrap", metavar="HOST:PORT", help="[default: 127.0.0.1:9092]")
input_topic = click.option("--input-topic", help="[default: tweets]")
output_topic = click.option("--output-topic", help="[default: tweets.labelled]")
reject_topic = click.option("--reject-topic", help="[default: tweets.rejected]")
delete_topic = click.option("--delete-topic", help="[default: tweets.deleted]")
record_topics = together(broker, output_topic, delete_topic)
redis = together(
    click.option("--redis-url", help="[default: redis://127.0.0.1:6379/0]"),
    click.option("--namespace", help="The counts' prefix in Redis. [default: sentuit]"),
)
pipeline = together(
    broker,
    input_topic,
    output_topic,
    reject_topic,
    delete_topic,
    click.option("--group", help="The workers' consumer group. [default: sentuit]"),
    redis,
)
text_column = click.option("--text-column", help="The same as --field text=NAME.")
_field = click.option(
    "--field",
    "fields",
    metavar="NAME=PATH",
    multiple=True,
    callback=_unless_empty,
    help="Where text, id, created_at, variant, author, url or retweet is: a dotted path, a "
    "column's name, or its number if the table has no header. Repeatable.",
)
fields = together(
    _field,
    text_column,
    click.option(
        "--keep",
        metavar="PATH,…",
        multiple=True,
        callback=_unless_empty,
        help="Copy these fields of the input into the result's `extra`.",
    ),
    click.option(
        "--date-order", type=click.Choice(["dmy", "mdy"]), help="For dates such as 01/03/2026."
    ),
)
_file_format = together(
    click.option(
        "--format",
        type=click.Choice(["auto", "lines", "json", "table"]),
        help="lines: JSON Lines or plain text. json: an array. table: CSV or TSV. [default: auto]",
    ),
    click.option("--encoding", metavar="NAME", help="Such as mac-roman. [default: detected]"),
)
input_file = together(_file_format, fields)
labelled_file = together(_file_format, _field, text_column)
