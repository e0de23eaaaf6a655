"""Queries: facts about a tweet, joined by and, or and not.

One that would silently count something else than was meant is refused.
"""

import re
import shlex
from collections.abc import Callable, Container, Iterator, Sequence, Set
from dataclasses import dataclass
from functools import cache, lru_cache, partial
from itertools import accumulate
from types import SimpleNamespace
from typing import Literal, cast

from sentuit.counting.phrases import with_wildcards
from sentuit.counting.scope import MAX_TERMS, Fact, folded, term_name, words_in
from sentuit.errors import SentuitError
from sentuit.text import LINK, unescape

MAX_QUERY_LENGTH, MAX_BRACKETS = 2048, 10
FLAGS: tuple[Fact, ...] = (("is", "reply"), ("is", "retweet"), ("has", "links"))

# As on X, a space means "and", and binds more tightly than OR.
_GRAMMAR = r"""
?any_of: all_of (_OR all_of)*
?all_of: part (_AND? part)*
?part: item | _MINUS item -> none_of
?item: WORD -> word | PHRASE -> phrase | NAME (WORD | PHRASE) -> operator | "(" any_of ")"

_OR.3: /OR(?![^\s()"])/
_AND.3: /AND(?![^\s()"])/
_MINUS.3: /[-\u2013\u2014\u2212](?=\S)/
NAME.2: /([^\W\d][\w.-]*|"[^"]+"):(?=[^\s)])/
PHRASE: /"[^"]*"/
WORD: /[^\s()"]+/
%ignore /\s+/
"""
_LINKS_ARE_NOT_SEARCHED = "links are not searched, but a subject can ask for has:links"
_PLAIN_QUOTES = str.maketrans("“”„«»", '"""""')

# X's other operators are refused. Otherwise they would be read as kept fields, and match nothing.
_UNSUPPORTED = frozenset(
    """bio bio_location bio_name bounding_box context entity exclude filter geocode
    in_reply_to_tweet_id include lang list max_id min_faves min_likes min_replies min_reposts
    min_retweets near place place_country point_radius polarity quotes_of_tweet_id retweets_of
    retweets_of_tweet_id sample since since_id to until url url_contains url_description url_title
    variant within""".split()
)
_OTHER_SYNTAX = re.compile(r"""^(?i:or|and|not)$|^[-!%&'+/:;<=>?\[\\\]^`{}~]|[|,^~]""")
_LOOKS_LIKE_A_QUERY = re.compile(
    r"""
    \s(OR|AND|NOT|\|\|?|&&)\s | ^NOT\s     # a OR b
    | (^|[\s(])-([^\W\d]|[#@"(*])          # -word
    | (^|[\s(])[^\W\d][\w.]*:[\w@#"]       # from:name
    | (^|[\s(\#@])\*\w | \w\*($|[\s)])     # word*
    | "\W*\w.*" | ^\(\W*\w.*\)$             # "a phrase", (a group)
    """,
    re.VERBOSE | re.DOTALL,
)


@dataclass(frozen=True, slots=True)
class Group:
    needs: Literal["all", "any", "none"]
    """How many of its parts must hold."""
    parts: Sequence["Condition"]


Condition = Fact | Group


def reasons(condition: Condition, facts: Container[Fact]) -> list[Fact] | None:
    """The facts that make a condition hold, or None if it does not. A negation gives no facts."""
    if isinstance(condition, tuple):
        return [condition] if condition in facts else None
    held = [found for part in condition.parts if (found := reasons(part, facts)) is not None]
    holds = {"all": len(held) == len(condition.parts), "any": bool(held), "none": not held}
    return [fact for found in held for fact in found] if holds[condition.needs] else None


def facts_in(condition: Condition) -> Iterator[Fact]:
    if isinstance(condition, tuple):
        yield condition
    else:
        for part in condition.parts:
            yield from facts_in(part)


def triggers(condition: Condition, cost: Callable[[Fact], float]) -> set[Fact]:
    """The cheapest facts of which every matching tweet has at least one.

    Empty if there are none, because a tweet can match just by lacking something.
    """
    if isinstance(condition, tuple):
        return {condition}
    if condition.needs == "none":
        return set()
    choices = [triggers(part, cost) for part in condition.parts]
    if condition.needs == "any":
        return set().union(*choices) if all(choices) else set()
    return min(filter(None, choices), key=lambda facts: sum(map(cost, facts)), default=set())


def missing_fields(query: str | None, seen: Set[str]) -> list[str]:
    """The kept fields, or `author`, that a query needs and that are not in `seen`."""
    facts = facts_in(parse(query)) if query else ()
    needed = {"author" if f[0] == "from" else f[1] for f in facts if f[0] in ("from", "field")}
    return sorted(needed - seen)


def looks_like_query(text: str) -> bool:
    return bool(_LOOKS_LIKE_A_QUERY.search(text.strip().translate(_PLAIN_QUOTES)))


def check_term(text: str) -> None:
    """Refuse a new plain term that was probably meant as a query, or could never match."""
    if len(text) <= MAX_QUERY_LENGTH and looks_like_query(text):
        query = " ".join(text.split())
        argument = ("-- " if query.startswith("-") else "") + shlex.quote(query)
        raise SentuitError(
            f"{text[:60]!r} looks like a query, but a plain term is matched word for word. "
            f"Make it a subject: sentuit track add --name NAME {argument}"
        )
    term_name(text)
    if not words_in(folded(text)):
        raise SentuitError(f"cannot track {text[:40]!r}: {_LINKS_ARE_NOT_SEARCHED}")


@lru_cache(maxsize=MAX_TERMS)
def parse(query: str) -> Condition:
    try:
        return _parse(query.translate(_PLAIN_QUOTES))
    except SentuitError as error:
        shown = query if len(query) <= 60 else query[:59] + "…"
        raise SentuitError(f"cannot read the query {shown!r}: {error}") from None


def _parse(query: str) -> Condition:
    from lark import UnexpectedInput

    if len(query) > MAX_QUERY_LENGTH:
        raise SentuitError(f"it is longer than {MAX_QUERY_LENGTH:,} characters")
    if query.count('"') % 2:
        raise SentuitError("a quotation mark is not closed")
    unquoted = "".join(query.split('"')[::2])
    depths = [0, *accumulate((sign == "(") - (sign == ")") for sign in unquoted)]
    if min(depths) < 0 or depths[-1]:
        raise SentuitError("its brackets do not pair up")
    if max(depths) > MAX_BRACKETS:
        raise SentuitError(f"its brackets are nested more than {MAX_BRACKETS} deep")
    try:
        condition = _parser()(query)
    except UnexpectedInput as error:
        read = query if error.token.type == "$END" else query[: error.pos_in_stream]  # type: ignore[attr-defined]
        place = f"after {read.strip()[-20:]!r}" if read.strip() else "at the start"
        raise SentuitError(f"a word, a phrase or an operator is missing {place}") from None
    if not triggers(condition, cost=len):
        raise SentuitError(
            "it matches tweets just for lacking something. Put each - beside something that "
            "tweets must have, as in (a OR b) -c"
        )
    return condition


@cache
def _parser() -> Callable[[str], Condition]:
    from lark import Lark  # slow to import, and not needed for plain terms

    builders = SimpleNamespace(
        any_of=partial(Group, "any"),
        all_of=partial(Group, "all"),
        none_of=partial(Group, "none"),
        word=lambda tokens: _word(str(tokens[0])),
        phrase=lambda tokens: _phrase(tokens[0].strip('"')),
        operator=lambda tokens: _operator(tokens[0].removesuffix(":"), str(tokens[1])),
    )
    parser = Lark(_GRAMMAR, start="any_of", parser="lalr", transformer=builders)
    return cast(Callable[[str], Condition], parser.parse)


def _word(word: str) -> Fact:
    if word.endswith(":"):
        raise SentuitError(f"{word} needs a value straight after the colon")
    if _OTHER_SYNTAX.search(word):
        raise SentuitError(
            f"{word[:40]!r} is not understood here. Write a OR b for either, a b for both and "
            'a -b for one without the other, or put "quotes" around text to match it as it is'
        )
    if "*" in word.lstrip("#@*").rstrip("*"):
        raise SentuitError(f"in {word[:40]!r}, * can only be at the start or the end")
    return _phrase(word)


def _phrase(text: str) -> Fact:
    if re.search(LINK, text):
        raise SentuitError(_LINKS_ARE_NOT_SEARCHED)
    words = [word for chunk in unescape(text).split() for word in with_wildcards(chunk)]
    if not words:
        raise SentuitError("a phrase is empty")
    return ("words", *words)


def _operator(name: str, written_value: str) -> Fact:
    kind, value = name.lower(), folded(written_value.strip('"'))
    written = f"{name}:{written_value}"[:60]
    if re.match(LINK, written):
        return _phrase(written)
    if kind in _UNSUPPORTED or (kind in ("is", "has") and (kind, value) not in FLAGS):
        raise SentuitError(
            f"{written} is not supported. The operators are from:, is:reply, is:retweet and "
            f'has:links; for a kept field of that name, write "{name}":{written_value[:40]}'
        )
    if not value.strip("@"):
        raise SentuitError(f"{name}: needs a value")
    if not written_value.startswith('"') and re.search(r"[*,|]|^[<>\[]", value):
        raise SentuitError(f"{written} must give one exact value: join several with OR")
    if kind in ("is", "has", "from"):
        return (kind, value.removeprefix("@"))
    return ("field", folded(name.strip('"')), value)
