"""What a report needs from wherever the counts are kept."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, NamedTuple, Protocol

from sentuit.analysis.filters import Selection
from sentuit.counting.periods import Period
from sentuit.counting.scope import Scope, Term
from sentuit.counting.tally import Totals
from sentuit.files.streams import Progress
from sentuit.results import Result

Coverage = Literal["whole", "partial", "expired", "untracked"]
Liveness = Literal["empty", "rebuilding", "behind", "live", "file"]
Weighted = list[tuple[Result, float]]
"""A sample of tweets, each with the number of tweets that it stands for."""


class Reading(NamedTuple):
    """The sum of some buckets, and how far it can be trusted."""

    totals: Totals
    status: Coverage


class CountSnapshot(Protocol):
    """The counts as of one moment. A term is spelled as the user gave it; None is all tweets."""

    liveness: Liveness
    counted_until: int | None = None
    repeats: int = 0
    fields_seen: set[str]
    """Those of the fields that queries ask about which some result has."""

    def read(self, term: str | None, period: Period | None) -> Reading:
        """One of the periods that the snapshot was taken for, or None for all time."""

    def term(self, name: str | None) -> Term | None:
        """Raises if it is not being counted."""

    def scope(self, name: str | None) -> Scope | None:
        return term.scope if (term := self.term(name)) else None

    def terms(self) -> Mapping[str, Term]:
        """Those that are tracked, by their scopes' names."""
        return {}

    def notices(self, term: str | None) -> list[str]: ...

    def tweets(self, selection: Selection, progress: Progress | None) -> Iterator[Result]:
        """Every selected result that these counts include, with the polarity that they count.

        An edited post has its latest text, and a withdrawn one has none.
        """

    def sample(self, selection: Selection, size: int) -> Weighted:
        """A quick sample of about `size` selected tweets, of those whose text is at hand."""

    def newest(self, selection: Selection, most: int) -> list[Result]:
        """The newest selected tweets whose text is at hand."""
        return []


class CountSource(Protocol):
    span: Period | None = None
    """From the first tweet to the last, for a source that has an end."""

    def now(self) -> float:
        """By the source's own clock."""

    def snapshot(self, periods: Mapping[str | None, Sequence[Period]]) -> CountSnapshot:
        """Takes the periods to read for each term."""

    def busiest(self, period: Period | None, most: int) -> list[str]:
        """The tracked terms with the most tweets in the period, then some with none."""
        return []
