from itertools import permutations

from sentuit.analysis.samples import repeated_share


def test_the_repeated_share_does_not_depend_on_the_order_of_the_tweets():
    # The middle text is a copy of both the others, which are not copies of each other.
    words = "a b c d e f g h i j k l m n".split()
    sample = [({"text": " ".join(words[first : first + 10])}, 1.0) for first in (0, 2, 4)]
    assert len({repeated_share(list(order)) for order in permutations(sample)}) == 1
