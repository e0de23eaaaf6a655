"""New tweets made of the corpus's clauses, for the teacher to label: negations and contrasts.

Few tweets negate a word of praise, so a small model learns to add up words and to skip the "no".
A pair that differs in nothing else shows it what the "no" does.
"""

import random
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

_CLAUSE = re.compile(r"[^.,;:!?¡¿…\n]+")
_NEGATIONS = (
    *["{} no {}"] * 4,
    *(f"{{}} {words} {{}}" for words in ("ya no", "nunca", "jamás", "tampoco", "ni siquiera")),
    *(f"{{}} no {{}} {words}" for words in ("para nada", "en absoluto", "ni un poco")),
    *(f"{words} {{}} {{}}" for words in ("nadie", "ninguno", "no creo que", "no es verdad que")),
)
_CONTRASTS = (
    *["{}, pero {}", "{} pero {}"] * 2,
    *("aunque {}, {}", "{} aunque {}", "{}, sin embargo {}", "a pesar de que {}, {}"),
)
_NEGATORS = frozenset("no ni nunca jamás jamas tampoco nada nadie sin".split())
_OBJECT_PRONOUNS = ("la", "las", "lo", "los")
_WORDS_IN_A_CLAUSE = range(2, 11)


class Clauses:
    def __init__(self, corpus: Sequence[str]) -> None:
        uses: Counter[str] = Counter()
        after_no: Counter[str] = Counter()
        for words in _clauses(corpus):
            uses.update(words)
            after_no.update(word for before, word in pairwise(words) if before == "no")
        # Words that often follow "no" are finite verbs, or the pronouns that lead them.
        self._verbs = {w for w, times in after_no.items() if times >= max(5, 0.04 * uses[w])}
        self._random = random.Random(0)

    def main_clauses(self, tweets: Sequence[str]) -> list[str]:
        """Short clauses with a verb that are most of their tweet, and so carry its sentiment."""
        clauses = {
            " ".join(words)
            for tweet in tweets
            for words in _clauses([re.sub(r"@\w+|http\S+", "", tweet)])
            if len(words) in _WORDS_IN_A_CLAUSE
            and len(words) >= 0.4 * len(tweet.split())
            # An emoji or a hashtag would go on saying what a negation denies.
            and all(word.isalpha() for word in words)
            and not self._verbs.isdisjoint(words)
        }
        return self._random.sample(sorted(clauses), len(clauses))

    def negation_pairs(self, clauses: Sequence[str]) -> Iterator[tuple[str, str]]:
        for clause in clauses:
            if _NEGATORS.isdisjoint(words := clause.split()):
                verb = next(place for place, word in enumerate(words) if word in self._verbs)
                verb -= verb > 0 and words[verb - 1] in _OBJECT_PRONOUNS
                # A negation that opens the sentence reads well only straight before the verb.
                forms = [form for form in _NEGATIONS if verb == 0 or form.startswith("{")]
                parts = " ".join(words[:verb]), " ".join(words[verb:])
                yield clause, " ".join(self._random.choice(forms).format(*parts).split())

    def contrast(self, one: str, other: str) -> str:
        return self._random.choice(_CONTRASTS).format(*self._random.sample([one, other], 2))


def _clauses(texts: Sequence[str]) -> Iterator[list[str]]:
    return (clause.lower().split() for text in texts for clause in _CLAUSE.findall(text))
