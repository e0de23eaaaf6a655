"""The result record. Plain dictionaries at run time; pydantic reads them only for the schema."""

from typing import Annotated, Any, Literal, NotRequired

from pydantic import Field, TypeAdapter
from typing_extensions import TypedDict

from sentuit.polarity import Polarity

FORMAT_VERSION = 1
Probability = Annotated[float, Field(ge=0, le=1)]
Platform = Literal["x", "mastodon", "bluesky"]
VariantSource = Literal["given", "place", "profile", "detected"]


class Source(TypedDict):
    """Where the post was read. For a file, `topic` is its name and `offset` the line or element."""

    topic: str
    partition: int
    offset: int
    index: int


class Scores(TypedDict):
    N: Probability
    NEU: Probability
    NONE: Probability
    P: Probability


class Result(TypedDict):
    """One labelled post. NEU is mixed or balanced sentiment; NONE is no sentiment."""

    id: str
    text: str
    created_at: Annotated[str, Field(pattern=r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$")] | None
    polarity: Polarity
    confidence: Probability
    scores: Scores
    variant: Annotated[str, Field(pattern=r"^([A-Z]{2}|unknown)$")]
    variant_source: VariantSource
    variant_confidence: Probability | None
    retweet: bool
    url: str | None
    model: str
    source: Source
    # Every new result has the fields below. Stored results may lack them: read them with `get`.
    author: NotRequired[str | None]
    reply: NotRequired[bool]
    platform: NotRequired[Platform | None]
    edit_of: NotRequired[str | None]
    extra: NotRequired[dict[str, Any]]


def result_schema() -> dict[str, Any]:
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "$id": f"urn:sentuit:result:{FORMAT_VERSION}",
        **TypeAdapter(Result).json_schema(),
    }


def position_id(source: Source) -> str:
    return f"{source['topic']}-{source['partition']}-{source['offset']}-{source['index']}"
