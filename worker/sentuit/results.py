"""The records that sentuit writes: a result and a delete, and which post each is about.

The JSON Schema, the decoder and the CSV columns all derive from `Result`.
"""

from collections.abc import Collection
from hashlib import blake2b
from typing import Annotated, Any, Literal, NotRequired, TypedDict, TypeVar

import msgspec
from msgspec import Meta

Polarity = Literal["N", "NEU", "NONE", "P"]
POLARITIES: tuple[Polarity, ...] = ("N", "NEU", "NONE", "P")
"""In the order of every model's output."""
UNKNOWN_VARIANT = "unknown"
FORMAT_VERSION = 1
DIGEST_LENGTH = 20
SHORTEST_X_ID = 15
"""X's ids have had this many digits since 2010. A shorter one is more likely a user's own."""

_MAX_NESTING = 128  # deeper than any result of the labeller, and safe for a JSON writer
_UTC_TIME = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-5][0-9]Z$(?!\n)"

_Value = TypeVar("_Value")
Probability = Annotated[float, Meta(ge=0, le=1)]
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


class Target(TypedDict):
    """A name in the text, with the polarity towards it. `start` and `end` count code points."""

    text: str
    start: Annotated[int, Meta(ge=0)]
    end: Annotated[int, Meta(ge=0)]
    polarity: Polarity
    confidence: Probability


# The labeller writes every field but `deleted`. An older result or a row of CSV may lack those
# marked NotRequired, so read them with `get`. Add a new field at the end.
class Result(TypedDict):
    """One labelled post. NEU is mixed or balanced sentiment; NONE is no sentiment."""

    id: str
    text: str
    created_at: Annotated[str, Meta(pattern=_UTC_TIME)] | None
    polarity: Polarity
    confidence: NotRequired[Probability]
    scores: NotRequired[Scores]
    variant: Annotated[str, Meta(pattern=r"^([A-Z]{2}|unknown)$(?!\n)")]
    variant_source: VariantSource
    variant_confidence: NotRequired[Probability | None]
    retweet: bool
    url: NotRequired[str | None]
    model: NotRequired[Annotated[str, Meta(max_length=500)]]
    source: NotRequired[Source]
    author: NotRequired[str | None]
    reply: NotRequired[bool]
    platform: NotRequired[str | None]
    edit_of: NotRequired[str | None]
    extra: NotRequired[dict[str, Any]]
    targets: NotRequired[list[Target] | None]
    post_key: NotRequired[str]
    retweet_of: NotRequired[str | None]
    author_id: NotRequired[str | None]
    original_author_id: NotRequired[str | None]
    deleted: NotRequired[bool]


class Delete(msgspec.Struct):
    """A platform's notice that a post, or a whole account, was withdrawn."""

    id: str
    """Spelled as the post's result has it."""
    platform: str
    deleted_at: str | None = None
    author_id: str | None = None
    """Set only for an account, whose id is then in `id` too."""
    source: Source | None = None

    @property
    def key(self) -> str:
        """This delete hides each result that has this key among its `withdrawing_keys`."""
        if self.author_id:
            return _account_key(self.platform, self.author_id)
        return digest(self.platform, self.id)


RESULT_FIELDS = list(Result.__annotations__)


def result_schema() -> dict[str, Any]:
    _, definitions = msgspec.json.schema_components([Result])
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "$id": f"urn:sentuit:result:{FORMAT_VERSION}",
        **definitions.pop("Result"),
        # Every release has written the fields up to `source`.
        "required": RESULT_FIELDS[: RESULT_FIELDS.index("source") + 1],
        "$defs": definitions,
    }


def json_as(kind: type[_Value], data: bytes | None) -> _Value | None:
    """None if the data is not JSON of this type."""
    try:
        return msgspec.json.decode(data or b"", type=kind)
    except (ValueError, RecursionError):
        return None


def read_result(record: bytes | None) -> Result | None:
    """None for a record that is not a valid result."""
    result = json_as(Result, record)
    return None if result and result.get("extra") and nests_deeper(result, _MAX_NESTING) else result


def polarity_towards(targets: Collection[Polarity]) -> Polarity | None:
    """The polarity towards a name, from those of the targets that overlap it. None if none does."""
    if "P" in targets and "N" in targets:
        return "NEU"
    order: tuple[Polarity, ...] = ("P", "N", "NEU", "NONE")
    return next((polarity for polarity in order if polarity in targets), None)


def without_text(result: Result) -> Result:
    """What is listed for a withdrawn post: it is still counted, but its content is not shown."""
    return result | {
        "text": "",
        "url": None,
        "author": None,
        "extra": {},
        "targets": None,
        "author_id": None,
        "original_author_id": None,
        "deleted": True,
    }


def position_id(source: Source) -> str:
    return f"{source['topic']}-{source['partition']}-{source['offset']}-{source['index']}"


def post_key(result: Result) -> str:
    """Equal for all deliveries of one post.

    A platform's post is known by its first id, so an edit is the same post. A user's own id may be
    used again in another file, so it is the same post only with the same text.
    """
    if platform := _platform(result):
        return digest(platform, result.get("edit_of") or result["id"])
    return digest("", result["id"], result["text"])


def deletable_ids(result: Result) -> list[str]:
    """The keys that a delete of this post may have: of its first id, then of an edit's own."""
    return _post_keys(result, result.get("edit_of"), result["id"])


def text_sources(result: Result) -> list[str]:
    """The keys of the posts whose text a result holds: its versions, and a retweet's original."""
    return _post_keys(result, result.get("edit_of"), result["id"], result.get("retweet_of"))


def _post_keys(result: Result, *ids: str | None) -> list[str]:
    platform = _withdrawing_platform(result)
    return [digest(platform, each) for each in dict.fromkeys(ids) if platform and each]


def withdrawing_keys(result: Result) -> list[str]:
    """The key of every delete that hides a result: of the post, its original, or their accounts."""
    platform = _withdrawing_platform(result)
    accounts = (result.get("author_id"), result.get("original_author_id"))
    keys = [_account_key(platform, account) for account in accounts if platform and account]
    return text_sources(result) + keys


def digest(*parts: str) -> str:
    joined = "\0".join(parts).encode(errors="surrogatepass")
    return blake2b(joined, digest_size=DIGEST_LENGTH // 2).hexdigest()


def nests_deeper(value: object, levels: int) -> bool:
    """Whether a JSON value has objects or arrays more than so many levels deep."""
    level: list[Any] = [[value]]
    for _ in range(levels + 1):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
        if not level:
            return False
    return True


def _account_key(platform: str, account: str) -> str:
    """A long id gets a post's key, as X's batch compliance does not tell accounts from posts."""
    if len(account) >= SHORTEST_X_ID:
        return digest(platform, account)
    return digest(platform, "account", account)


def _withdrawing_platform(result: Result) -> str | None:
    """The platform whose deletes apply. A post of no platform with a long id is taken for X's."""
    if platform := _platform(result):
        return platform
    ids = (result["id"], result.get("retweet_of") or "")
    return "x" if any(len(each) >= SHORTEST_X_ID and each.isdigit() for each in ids) else None


def _platform(result: Result) -> str | None:
    if "platform" in result:
        return result["platform"]
    # Stored results may lack the field. Their link tells a platform's id from a user's own.
    own, url = result["id"], result.get("url") or ""
    if own.startswith("at://"):
        return "bluesky"
    if not url.endswith(f"/{own}"):
        return None
    return "x" if url.startswith("https://x.com/") else "mastodon" if "/@" in url else None
