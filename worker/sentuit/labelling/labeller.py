"""Messages in, results and rejects out: the part that the worker and `sentuit label` share."""

import json
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import compress, repeat, starmap
from pathlib import Path
from typing import Any, NamedTuple, Self

import msgspec
from more_itertools import chunked

from sentuit.errors import SentuitError
from sentuit.model.classifier import Classifier, other_languages
from sentuit.model.tokens import in_portions
from sentuit.results import POLARITIES, Delete, Result, Source, position_id, post_key
from sentuit.settings import ModelSettings, ReadingSettings
from sentuit.tweets.countries import SPANISH_SPEAKING, read_variant
from sentuit.tweets.language import LanguageCheck
from sentuit.tweets.messages import Item, MessageReader
from sentuit.tweets.post import Post, Reject, Unreadable, as_bytes
from sentuit.tweets.times import record_time
from sentuit.tweets.values import read_text

_TEXTS_AT_ONCE = 1000
_LOADING = threading.Lock()


class Message(NamedTuple):
    """What one record or line held, and where it came from."""

    items: Sequence[Item]
    topic: str
    partition: int
    offset: int
    timestamp_ms: int = -1


class Outcome(msgspec.Struct, gc=False):
    message: int
    """The message's place in the batch."""
    source: Source
    value: Result | Reject | Delete | None
    """None for an event that is skipped."""
    post: Post | None = None
    """What a result was made from."""


class Labeller:
    """Holds a loaded model. Make one, and keep it."""

    def __init__(self, settings: ModelSettings | None = None) -> None:
        self.settings = settings = settings or ModelSettings.load()
        self.reader = MessageReader(settings)
        # A lone country is where the stream is from, so the detector need not know it.
        only = settings.variants[0] if len(set(settings.variants)) == 1 else None
        self._home = only if only in SPANISH_SPEAKING else None
        detecting = settings.model_copy(update={"variants": ()}) if self._home else settings
        self.language = LanguageCheck() if settings.reject_other_languages else None
        self.classifier = Classifier(detecting, self.language)
        self.model_id = self.classifier.manifest.model_id

    @classmethod
    def load(cls, model: str | Path | None = None, **settings: object) -> Self:
        """Takes the model settings, such as `device="cpu"`, over those of the environment."""
        return cls(ModelSettings.load(model=model, **settings))

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds only the settings. Each process that opens it loads the model once."""
        settings = self.settings.model_dump(mode="json", include=set(ModelSettings.model_fields))
        if self.settings.model and self.settings.model.is_dir():
            settings["model"] = str(self.settings.model.absolute())
        return _unpickled, (json.dumps(settings), self.model_id)

    def label(
        self, texts: Iterable[str], variant: str | Iterable[str | None] | None = None
    ) -> list[Result | Reject]:
        """A result for each text, in order, or a Reject that says why there is none.

        `variant` is one for all the texts, or one for each.
        """
        if isinstance(texts, str):
            raise TypeError("label() takes a list of texts, not one text")
        if isinstance(texts, Mapping) or hasattr(type(texts), "columns"):
            raise TypeError("label() takes a list of texts: for a DataFrame, use label_frame()")
        messages = starmap(_text_message, enumerate(_with_variants(list(texts), variant)))
        batches: Any = map(self.outcomes, chunked(messages, _TEXTS_AT_ONCE))
        return [outcome.value for outcomes in batches for outcome in outcomes]

    def label_frame(self, frame: Any, *, progress: bool = True, **settings: object) -> Any:
        """A row for each row of a pandas or Polars frame, with the same index.

        The columns are those of `sentuit label --csv`, and `reject`: why a row has no result.
        `settings` say how to read the frame: `text_column`, `fields`, `keep` and `date_order`.
        """
        from sentuit.labelling.frames import label_frame  # narwhals takes a while to import

        own = self.settings.model_dump(include=set(ReadingSettings.model_fields))
        return label_frame(self, frame, ReadingSettings.load(**own | settings), progress)

    def outcomes(self, messages: Sequence[Message]) -> list[Outcome]:
        """One for each item of each message, in order."""
        outcomes, waiting = [], []
        for place, (items, topic, partition, offset, timestamp_ms) in enumerate(messages):
            for index, item in enumerate(items):
                source = Source(topic=topic, partition=partition, offset=offset, index=index)
                outcomes.append(outcome := Outcome(place, source, None))
                if isinstance(item, Post):
                    item.created_at = item.created_at or record_time(timestamp_ms)
                    if self._home and not item.variant:
                        item.variant, item.variant_source = self._home, "given"
                    waiting.append((item, outcome))
                else:
                    outcome.value = item
                    if isinstance(item, Delete):
                        item.source = source
        for portion in in_portions([post.text for post, _ in waiting]):
            self._label(waiting[portion])
        return outcomes

    def _label(self, posts: list[tuple[Post, Outcome]]) -> None:
        """Gives each outcome its post's result, or a reject if that is in another language."""
        tokens = self.classifier.read([post.text for post, _ in posts])
        languages = other_languages(tokens, self.language)
        spanish = [language is None for language in languages]
        given = [post.variant for post, _ in compress(posts, spanish)]
        found = self.classifier.classify(tokens.of(spanish), given)
        rounded = found.scores.astype(float).round(4).tolist()
        answers = zip(rounded, found.variants, found.targets, strict=True)
        for (post, outcome), language in zip(posts, languages, strict=True):
            if language:
                detail = f"the text reads as {language}, not as Spanish"
                outcome.value = Reject("other_language", detail, as_bytes(post.original))
                continue
            scores, (variant, variant_confidence), targets = next(answers)
            result: Result = {
                "id": post.id or position_id(outcome.source),
                "text": post.text,
                "created_at": post.created_at,
                "polarity": POLARITIES[scores.index(confidence := max(scores))],
                "confidence": confidence,
                "scores": {"N": scores[0], "NEU": scores[1], "NONE": scores[2], "P": scores[3]},
                "variant": variant,
                "variant_source": post.variant_source,
                "variant_confidence": variant_confidence,
                "retweet": post.retweet,
                "url": post.url,
                "model": self.model_id,
                "source": outcome.source,
                "extra": post.extra or {},
                "targets": targets,
            }
            result.update(post.details())
            result["post_key"] = post_key(result)
            outcome.value, outcome.post = result, post


def _with_variants(texts: list[str], variant: object) -> Iterator[tuple[str, object]]:
    if isinstance(variant, str) or not isinstance(variant, Iterable):
        try:
            return zip(texts, repeat(read_variant(variant)))
        except Unreadable as error:
            raise SentuitError(error.detail) from None
    # In a column, whatever is not text stands for a missing value.
    variants = [each if isinstance(each, str) else None for each in variant]
    if len(variants) != len(texts):
        raise SentuitError(f"there are {len(texts):,} texts, but {len(variants):,} variants")
    return zip(texts, variants, strict=True)


def _text_message(offset: int, given: tuple[str, object]) -> Message:
    text, variant = given
    original = str(text).encode(errors="backslashreplace")
    try:
        post = read_text(text, original)
        if code := read_variant(variant):
            post.variant, post.variant_source = code, "given"
    except Unreadable as error:
        return Message([Reject(error.reason, error.detail, original)], "texts", 0, offset)
    return Message([post], "texts", 0, offset)


def _unpickled(settings: str, model_id: str) -> Labeller:
    with _LOADING:  # a cluster's worker runs its first tasks in several threads at once
        return _loaded(settings, model_id)


@lru_cache(4)
def _loaded(settings: str, model_id: str) -> Labeller:
    """`model_id` keeps a bundle that was rewritten in its folder from being taken for the old."""
    return Labeller(ModelSettings(**json.loads(settings)))
