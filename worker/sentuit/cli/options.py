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


model = together(
    click.option("--model", type=PATH, help="A bundle's folder. [default: the shipped one]"),
    click.option("--device", help="auto, cpu, cuda or cuda:N. [default: auto]"),
    click.option("--threads", type=int, help="For inference. [default: the usable cores]"),
    click.option("--variants", help="Detect only these, such as ES,MX,AR."),
    click.option("--variant-threshold", type=float, help="Below it, `unknown`; 0 always guesses."),
)
broker = click.option("--kafka-bootstrap", metavar="HOST:PORT", help="[default: 127.0.0.1:9092]")
input_topic = click.option("--input-topic", help="[default: tweets]")
output_topic = click.option("--output-topic", help="[default: tweets.labelled]")
reject_topic = click.option("--reject-topic", help="[default: tweets.rejected]")
redis = together(
    click.option("--redis-url", help="[default: redis://127.0.0.1:6379/0]"),
    click.option("--namespace", help="The counts' prefix in Redis. [default: sentuit]"),
)
pipeline = together(
    broker,
    input_topic,
    output_topic,
    reject_topic,
    click.option("--group", help="The workers' consumer group. [default: sentuit]"),
    redis,
)
text_column = click.option(
    "--text-column", help="A table's text column, if it has an unusual name."
)
reading = together(
    click.option(
        "--format",
        "layout",
        type=click.Choice(["auto", "lines", "json", "table"]),
        default="auto",
        help="lines: JSON Lines or plain text. json: an array. table: CSV or TSV. [default: auto]",
    ),
    text_column,
    click.option(
        "--date-order",
        type=click.Choice(["dmy", "mdy"]),
        help="How to read a table's dates such as 01/03/2026.",
    ),
)
