"""What a message turns into, the names that its fields go by, and the limits on its size."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

import msgspec

from sentuit.results import RESULT_FIELDS, VariantSource

MAX_RECORD_BYTES = 8 * 2**20
MAX_NESTING = 100
MAX_OBJECT_FIELDS = 5000
MAX_PAGE_POSTS = 1000
MAX_TEXT_LENGTH = 50_000
MAX_RECORD_TEXT = 1_000_000
"""Characters in all of a record's posts, once each retweet has its original's text."""
MAX_FIELD_LENGTH = 1000
"""Characters in an id, an author or an address."""

MISSING = {"", " ", '""', "\\N", *"NA N/A n/a #N/A #N/D <NA> NaN nan NaT".split()}
MISSING |= {"NULL", "null", "None", "undefined"}
"""What R, pandas, spreadsheets and databases write for no value. `NA` is not Namibia."""
PRIVATE = ("direct", "private", "limited")
"""The values of `visibility` by which Mastodon marks a post that is not public."""
_IS_PRIVATE = re.compile(rb"visibility\W{1,40}(?:%s)" % "|".join(PRIVATE).encode())

Json = dict[str, Any]
Reason = Literal[
    "not_utf8",
    "bad_json",
    "bad_row",
    "bad_schema",
    "no_text",
    "bad_field",
    "too_large",
    "too_deep",
    "too_long",
    "other_language",
    "failed",
]


# Where X keeps the whole of a text that `text` has cut.
LONG_TEXTS = (
    "note_tweet.text note_post.text note_tweet.note_tweet_results.result.text "
    "extended_tweet.full_text full_text legacy.full_text raw_content"
)
_RETWEETED = (
    "retweeted_status retweeted_tweet retweeted_post retweeted retweet rt reblog "
    "legacy.retweeted_status_result.result legacy.retweeted_status_result.result.tweet"
)
_USER = "user author core.user_results.result.legacy core.user_results.result.core"
_AUTHOR_ID = (
    "user.id_str user.id author.id account.id author.did user.did from_user_id_str from_user_id "
    "core.user_results.result.rest_id legacy.user_id_str id_user id_usuario id_autor "
    "twitter_author_id"
)


def _within(parents: str, names: str) -> str:
    return " ".join(f"{parent}.{name}" for parent in parents.split() for name in names.split())


NAMES = {
    "text": f"{LONG_TEXTS} text texto tweet_text tweet_content texto_completo texto_tweet "
    "texto_del_tweet texto_del_post post_text status_text tweet tweets tuit tuits content "
    "contenido body rendered_content hit_sentence opening_text message mensaje comment "
    "comentario snippet record_text post_record_text",
    "id": "id_str rest_id id tweet_id status_id post_id id_tweet id_tuit id_del_tweet id_del_post",
    "created_at": "created_at legacy.created_at created_at_utc created_utc date_utc datetime_utc "
    "timestamp_utc tweet_date_utc fecha_utc datetime timestamp timestamp_ms unix_timestamp "
    "created_at_ms tweet_created_at tweet_created created_date created_time created creation_date "
    "tweet_date tweet_time tweet_timestamp posted_at posted_time published_at published "
    "post_date date_posted fecha_hora fecha_y_hora fecha_creacion fecha_de_creacion "
    "fecha_publicacion fecha_de_publicacion date fecha record_created_at post_record_created_at",
    "time": "time hora horario",
    "zone": "timezone timezone_name tz tz_name zona_horaria huso_horario huso utc_offset "
    "gmt_offset tz_offset timezone_offset",
    "perhaps_zone": "zone zona offset",  # used only if it looks like a time zone
    "followers": "followers followers_count user_followers user_followers_count seguidores",
    "variant": "variant variante",
    "country": "country_code country pais codigo_pais",
    "place": _within("place geo geo.place legacy.place", "country_code country"),
    "place_name": "place_name place_full_name",  # shows that `country` is from a geotag
    "location": f"{_within(_USER, 'location')} core.user_results.result.location.location "
    "profile_location location ubicacion",
    "author": f"{_within(_USER, 'screen_name username handle')} screen_name twitter_screen_name "
    "username handle account.acct from_user from_user_name influencer author autor user usuario "
    "nombre_de_usuario",
    "author_id": _AUTHOR_ID,
    "url": "status_url tweet_url tweet_link tweet_permalink post_url post_link permalink "
    "permanent_url url twitter_url link enlace",
    "uri": "uri post_uri at_uri",
    "retweet": "retweet is_retweet es_retweet es_retuit is_rt is_repost",
    "retweeted_author": "retweeted_user retweeted_username retweeted_screen_name "
    "retweet_screen_name rt_user_name user_retweeted user_rt",
    "retweet_of": f"retweet_of twitter_retweet_of "
    f"{_within(_RETWEETED, 'id_str rest_id id status_id tweet_id')} "
    "referenced_tweets.retweeted.id",
    "original_author_id": f"original_author_id {_within(_RETWEETED, _AUTHOR_ID)}",
    "retweeted_text": _within(_RETWEETED, f"{LONG_TEXTS} text content"),
    "reply": "reply is_reply es_respuesta",
    "reply_to": "in_reply_to_status_id in_reply_to_tweet_id in_reply_to_id reply_to_status_id "
    "reply_to_sid legacy.in_reply_to_status_id_str in_reply_to_status_id_str in_reply_to_user_id "
    "referenced_tweets.replied_to.id to_tweet_id to_post_uri reply_parent reply_parent_uri "
    "record_reply_parent_uri twitter_reply_to",
    "post_type": "engagement_type tweet_type post_type thread_entry_type sourcetweet_type "
    "referenced_tweets.type referenced_tweet_type reference_type tipo_de_tweet relationship "
    "relation type tipo",
    "referenced_id": "sourcetweet_id referenced_tweets.id referenced_tweet_id reference_id "
    "original_tweet_id original_id",  # the original's, if the post turns out to be a retweet
    "visibility": "visibility",
    "date_order": "sentuit_date_order",  # see `files.dates`
    # The next three show that a post is X's: see `platforms.x`.
    "references": "referenced_tweets referenced_posts",
    "versions": "edit_history_tweet_ids edit_history_post_ids edit_history.initial_tweet_id "
    "edit_history.edit_tweet_ids edit_info.edit.initial_tweet_id edit_info.initial.edit_tweet_ids "
    "edit_control.initial_tweet_id edit_control.edit_tweet_ids",
    "thread": "conversation_id",
    "variant_source": "variant_source",  # marks one of sentuit's own results
}
"""For each field of the input, its names in order of preference. A dot goes into an object.

Case, accents and separators do not count, so `user.screen_name` also finds
`{"User": {"ScreenName": …}}` and a column called `user/screenName`.
"""


class Unreadable(Exception):
    """Raised by any reader. The detail never quotes the post, so it is safe to log."""

    def __init__(self, reason: Reason, detail: str) -> None:
        super().__init__(detail)
        self.reason: Reason = reason
        self.detail = detail


@Mapping.register  # pandas 2 makes a frame of results and rejects only if all are mappings
class Reject(msgspec.Struct):
    """Why a message gave no result. As a row of a DataFrame, it is `{"reject": reason}`."""

    reason: Reason
    detail: str
    original: bytes
    """Empty if it would hold a private post, which the readers of rejects must not see."""

    def __post_init__(self) -> None:
        if b"visibility" in self.original and _IS_PRIVATE.search(self.original):
            self.original = b""

    def __getitem__(self, key: str) -> str:
        return {"reject": self.reason}[key]

    def __iter__(self) -> Iterator[str]:
        yield "reject"

    keys = __iter__

    def __len__(self) -> int:
        return 1


class Post(msgspec.Struct, gc=False):
    """To give results a field of the input, add it here, to NAMES, to `values` and to Result."""

    text: str
    id: str | None = None
    created_at: str | None = None
    variant: str | None = None
    variant_source: VariantSource = "detected"
    retweet: bool = False
    url: str | None = None
    original: Any = b""
    """The message's bytes or, in a page, this post's parsed JSON."""
    author: str | None = None
    reply: bool = False
    platform: str | None = None
    """None where the id is the user's own, or there is none."""
    edit_of: str | None = None
    retweet_of: str | None = None
    author_id: str | None = None
    original_author_id: str | None = None
    extra: Json | None = None
    id_field: str | None = None
    time_field: str | None = None
    """The names of the input's fields that gave `id` and `created_at`."""

    def details(self) -> Any:
        """The fields that a result has after `source`, and takes from its post unchanged."""
        return {name: getattr(self, name) for name in _DETAILS}


_OPTIONAL = RESULT_FIELDS[RESULT_FIELDS.index("source") :]
_DETAILS = [name for name in _OPTIONAL if name in Post.__struct_fields__ and name != "extra"]


class Line(NamedTuple):
    """A message from a file, and the line on which it starts, or its place in a JSON array."""

    number: int
    content: bytes | Reject

    def size(self) -> int:
        return len(self.content if isinstance(self.content, bytes) else self.content.original)


def as_bytes(original: Any) -> bytes:
    if isinstance(original, bytes):
        return original
    return json.dumps(original, ensure_ascii=False).encode(errors="backslashreplace")
