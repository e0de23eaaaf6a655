"""Says which terms and subjects a result counts for."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sentuit.counting.phrases import Phrases
from sentuit.counting.queries import FLAGS, Condition, facts_in, parse, reasons, triggers
from sentuit.counting.scope import Fact, Scope, folded, words_in, words_under
from sentuit.results import POLARITIES, Polarity, Result, Target, polarity_towards
from sentuit.text import LINK, unescape


class Match(NamedTuple):
    """How a result counts for a scope."""

    polarity: Polarity
    target: Target | None = None
    """The name that gave the polarity. None if it is the tweet's own."""
    fell_back: bool = False
    """The scope measures the polarity towards it, but the result's model could not tell it."""


_BY_TONE = {polarity: Match(polarity) for polarity in POLARITIES}


class Judged(Result):
    """A result as it is listed for a scope: its `polarity` and `confidence` are a target's."""

    tone: Polarity
    target: str


class Matcher:
    """Collects a tweet's facts in one pass, then checks only the queries that those trigger.

    Each query is filed under the facts that it shares with the fewest others. A thousand queries
    like `gobierno NAME` are therefore filed under their names, and `gobierno` triggers none.
    """

    def __init__(self, scopes: Iterable[Scope]) -> None:
        self._conditions: dict[Scope, Condition] = {
            scope: ("words", *words_in(scope.name)) if scope.query is None else parse(scope.query)
            for scope in scopes
        }
        self.fields_seen: set[str] = set()
        """The fields that a query needs and that at least one result has had."""
        uses = Counter(fact for each in self._conditions.values() for fact in set(facts_in(each)))
        self._operators = {fact[0] for fact in uses} - {"words"}
        self._fields = {fact[1] for fact in uses if fact[0] == "field"}
        self._phrases = Phrases([fact for fact in uses if fact[0] == "words"])

        def cost(fact: Fact) -> float:
            return float("inf") if fact in FLAGS else uses[fact]  # many tweets have each flag

        self._triggered_by: defaultdict[Fact, list[Scope]] = defaultdict(list)
        for scope, condition in self._conditions.items():
            for fact in triggers(condition, cost):
                self._triggered_by[fact].append(scope)

    def matches(self, result: Result) -> dict[Scope | None, Match]:
        text = result["text"]
        places = self._phrases.within(unescape(text) if "&" in text else text)
        facts = {*places, *self._facts_besides_words(result)} if self._operators else places.keys()
        matches: dict[Scope | None, Match] = {}
        if not facts:
            return matches
        targets, words = result.get("targets"), None
        for scope in {scope for fact in facts for scope in self._triggered_by.get(fact, ())}:
            if (because := reasons(self._conditions[scope], facts)) is None:
                continue
            overlapping = []
            if targets and scope.measure == "towards":
                words = words or words_under(text, [(t["start"], t["end"]) for t in targets])
                matched = {n for fact in because for n in places.get(fact, ())}
                pairs = zip(targets, words, strict=True)
                overlapping = [target for target, under in pairs if not matched.isdisjoint(under)]
            fell_back = targets is None and scope.measure == "towards"
            matches[scope] = _towards(overlapping) or Match(result["polarity"], None, fell_back)
        return matches

    def matches_and_all(self, result: Result) -> dict[Scope | None, Match]:
        """The same as `matches`, and the match for all tweets under None."""
        matches = self.matches(result) if self._conditions else {}
        matches[None] = _BY_TONE[result["polarity"]]
        return matches

    def _facts_besides_words(self, result: Result) -> Iterator[Fact]:
        yield from (("is", kind) for kind in ("reply", "retweet") if result.get(kind))
        if "has" in self._operators and re.search(LINK, result["text"]):
            yield ("has", "links")
        if "from" in self._operators and (author := result.get("author")):
            self.fields_seen.add("author")
            yield ("from", folded(author))
        if self._fields and (extra := result.get("extra")):
            for path, kept in extra.items():
                if (name := folded(path)) in self._fields and kept is not None:
                    self.fields_seen.add(name)
                    for value in kept if isinstance(kept, list) else [kept]:
                        if isinstance(value, str | int | float):
                            yield ("field", name, folded(str(value)))


def as_counted(result: Result, match: Match) -> Result | Judged:
    """The result with the polarity that a scope counts. If that is its tone, it is unchanged."""
    if not (target := match.target):
        return result
    judged: Judged = {**result, "tone": result["polarity"], "target": target["text"]}
    judged["polarity"], judged["confidence"] = match.polarity, target["confidence"]
    return judged


def _towards(targets: list[Target]) -> Match | None:
    if not (polarity := polarity_towards([target["polarity"] for target in targets])):
        return None
    deciding = (target for target in targets if target["polarity"] == polarity)
    return Match(polarity, next(deciding, targets[0]))
