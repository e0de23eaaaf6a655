"""Legal records that are small on the wire, and large once they are read."""

import json


def retweet_page(first_id=10**18, retweets=1000, characters=50_000):
    """An X page of 146 kB, in which every retweet expands to one very long post."""
    original = {"id": str(first_id - 1), "text": ("qué buen día " * characters)[:characters]}
    reference = [{"type": "retweeted", "id": original["id"]}]
    posts = [
        {"id": str(first_id + number), "text": "RT", "referenced_tweets": reference}
        for number in range(retweets)
    ]
    return json.dumps({"data": posts, "includes": {"tweets": [original]}}).encode()


def padded(message, size=7_000_000):
    """The message, with an unused field that makes it large but compresses to almost nothing."""
    return json.dumps(message)[:-1].encode() + b', "padding": "' + b"a" * size + b'"}'
