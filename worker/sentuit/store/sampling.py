"""Offers counted tweets to the samples, and keeps those within their bounds.

samples.py describes what is stored. Offering a tweet twice changes nothing.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import msgspec
from more_itertools import sliced

from sentuit.counting.matcher import Match
from sentuit.counting.periods import HOUR
from sentuit.counting.scope import Scope
from sentuit.results import text_sources, withdrawing_keys
from sentuit.store.change import Change, KeyType
from sentuit.store.client import Store
from sentuit.store.deliveries import Delivery
from sentuit.store.samples import MOST_TARGETS, fields_in, outdated_key, sample_name, stored_hours

_LONGEST_TEXT, _MOST_BYTES = 500, 16_000
_MOST_HOURS = 1000  # a delete has to visit every stored hour
_FIELDS_FOR_A_TWEET = 2  # its text, and the number of its samples
_CANDIDATES_AT_ONCE, _CALLS_FOR_A_CANDIDATE = 500, 8
_STORED_FIELDS = """id created_at polarity confidence variant retweet url author platform edit_of
    retweet_of author_id original_author_id""".split()

_Offers = dict[tuple[Scope | None, str], list[tuple[Delivery, Match]]]
"""By scope and polarity."""


def oldest_stored(store: Store) -> float:
    """No result that was written before this time is stored."""
    return store.clock() - store.settings.example_retention_hours * HOUR


def offer(store: Store, expect: Mapping[str, str], deliveries: Iterable[Delivery]) -> bool:
    """False if the state was not as expected."""
    if not (size := store.settings.examples):
        return True
    oldest = oldest_stored(store)
    hours: defaultdict[int, _Offers] = defaultdict(lambda: defaultdict(list))
    for delivery in deliveries:
        if (minute := delivery.minute) and delivery.written_at >= oldest:
            offers = hours[minute - minute % HOUR]
            for scope, match in delivery.matches.items():
                offers[scope, match.polarity].append((delivery, match))
    change = Change(expect)
    for hour, candidates in _candidates(store, dict(sorted(hours.items())[-_MOST_HOURS:])):
        for some in sliced(candidates, _CANDIDATES_AT_ONCE):
            samples = defaultdict(list)
            for name, delivery, match in some:
                samples[name].append(_member(delivery, match))
            posts = {each.post: each for _, each, _ in some}
            tweets = {post: t for post, each in posts.items() if (t := stored_form(each, None))}
            calls = _CALLS_FOR_A_CANDIDATE * len(some)
            run_in_hour(store, change, "sample", hour, size, samples, tweets, calls=calls)
    return change.is_empty or store.apply(change)


def run_in_hour(
    store: Store, change: Change, operation: str, hour: int, *arguments: Any, calls: int
) -> None:
    keys: dict[str, KeyType] = {store.keys.samples(hour): "hash", store.keys.withdrawn: "hash"}
    ttl = store.settings.example_retention_hours * HOUR
    change.run(operation, keys, str(hour), ttl, *arguments, calls=calls + 10)


def stored_form(delivery: Delivery, version: str | None) -> tuple[Any, ...] | None:
    """A tweet as scripts/samples.lua takes it. An edit is stored only if its version is given."""
    result: Any = delivery.result
    if result.get("deleted") or (delivery.is_edit and not version):
        return None
    text, targets = result["text"], result.get("targets")
    tweet = {name: result[name] for name in _STORED_FIELDS if name in result}
    tweet["text"] = text if len(text) <= _LONGEST_TEXT else text[: _LONGEST_TEXT - 1] + "…"
    tweet["targets"] = targets and targets[:MOST_TARGETS]
    if len(encoded := msgspec.json.encode(tweet)) > _MOST_BYTES:
        return None
    sources = text_sources(result)
    keys = [*withdrawing_keys(result), *map(outdated_key, [version] if version else sources)]
    return delivery.post, encoded.decode(), keys, [key for key in sources if key != delivery.post]


def trim_samples(store: Store) -> None:
    """Deletes the earliest hours, by the tweets' own time, until the rest is within the bounds."""
    hours, change = stored_hours(store), Change({}, even_if_full=True)
    room, kept = _FIELDS_FOR_A_TWEET * store.settings.max_examples, 0
    for hour, size in zip(hours, _sizes(store, hours), strict=True):
        room -= size
        if size and kept < _MOST_HOURS and (room >= 0 or not kept):
            kept += 1
        else:
            change.run("drop_hour", {store.keys.samples(hour): "any"}, str(hour), calls=30)
    if not change.is_empty:
        store.apply(change)


def _candidates(
    store: Store, hours: Mapping[int, _Offers]
) -> Iterator[tuple[int, list[tuple[str, Delivery, Match]]]]:
    """For each hour, the offers with keys low enough to enter a sample, and the sample's name."""
    wanted = {hour: [f"last:{sample_name(*each)}" for each in hours[hour]] for hour in hours}
    lasts = {(hour, name): member for hour, name, member in fields_in(store, wanted)}
    half_of_the_room = _FIELDS_FOR_A_TWEET * store.settings.max_examples // 2
    for (hour, offers), size in zip(hours.items(), _sizes(store, hours), strict=True):
        candidates = []
        for (scope, polarity), offered in offers.items():
            if scope is None or size < half_of_the_room:
                name = sample_name(scope, polarity)
                last = lasts.get((hour, f"last:{name}"), "~")
                low = {each[0].post: each for each in offered if each[0].post < last}
                candidates += [
                    (name, *low[post]) for post in sorted(low)[: store.settings.examples]
                ]
        yield hour, candidates


def _sizes(store: Store, hours: Iterable[int]) -> list[int]:
    return store.read([("HLEN", store.keys.samples(hour)) for hour in hours])


def _member(delivery: Delivery, match: Match) -> str:
    result, place = delivery.result, MOST_TARGETS
    if match.target:
        place = min(place, (result["targets"] or []).index(match.target))
    return f"{delivery.post}{(result['created_at'] or '')[14:19]}{place:02}"
