"""What the soak sends, and the check of all that came of it. None of this uses sentuit's code."""

import heapq
import json
import re
import subprocess
import time
from collections import Counter
from random import Random

import orjson
import redis

from tests.support.heavy import padded, retweet_page
from tests.support.pipeline import recount
from tests.support.samples import SPANISH

WORDS = ["internet", "metro"]
REPEATED, EDITED, DELETED = 0.1, 0.02, 0.05
HEAVY_EVERY = 20_000
FIRST_ID = 10**18
# Each text ends in a link that names its post. An edit changes only the link, and so not the label:
# the counts are then the same, whichever version is read first.
LINK = "https://t.co/p{}v{}"
POST_NUMBER = re.compile(rb"t\.co/p(\d+)v")


class Posts:
    """A stream of X's, in which repeats, edits and deletes come a little before or after a post."""

    def __init__(self, count, seed):
        self.count, self._rng, self._now = count, Random(seed), time.time()
        self.deliveries, self.deletes, self.deleted_posts = Counter(), Counter(), set()
        self.sent = Counter()

    def __iter__(self):
        """Gives each message, with the number of posts made so far."""
        waiting = []
        for number in range(self.count):
            for delay, message in self._messages(number):
                heapq.heappush(waiting, (number + delay, message))
            while waiting and (waiting[0][0] <= number or number == self.count - 1):
                yield number, heapq.heappop(waiting)[1]

    def _messages(self, number):
        random, ids = self._rng.random, [str(FIRST_ID + 2 * number)]
        post = self._post(number, ids)
        if number % HEAVY_EVERY == 1000:
            self.sent.update(heavy=2, rejects=1)
            yield 0, padded(post)
            yield 0, retweet_page(2 * FIRST_ID)
        else:
            yield 500, orjson.dumps(post)
        if random() < REPEATED:
            self.sent["repeats"] += 1
            yield 500 + 5000 * random(), orjson.dumps(self._post(number, ids))
        if random() < EDITED and not post["data"]["text"].startswith("RT "):
            self.sent["edits"] += 1
            ids = [*ids, str(FIRST_ID + 2 * number + 1)]
            yield 2000 * random(), orjson.dumps(self._post(number, ids))
        if random() < DELETED:
            self.deleted_posts.add(number)
            self.deletes.update(ids)
            for each in ids:
                yield 2000 * random(), orjson.dumps({"delete": {"status": {"id_str": each}}})

    def _post(self, number, ids):
        self.deliveries[ids[-1]] += 1
        moment = time.gmtime(self._now - 7 * (number % 3000))
        return {
            "data": {
                "id": ids[-1],
                "text": f"{SPANISH[number % len(SPANISH)]['text']} {LINK.format(number, len(ids))}",
                "created_at": time.strftime("%Y-%m-%dT%H:%M:%S.000Z", moment),
                "edit_history_tweet_ids": ids,
            }
        }


def records(pipeline, topic, isolation="read_committed"):
    command = ["kcat", "-C", "-e", "-q", "-b", pipeline.settings["kafka_bootstrap"], "-t", topic]
    command += ["-X", f"isolation.level={isolation}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as kcat:
        yield from kcat.stdout
    assert kcat.returncode == 0


def check(pipeline, posts):
    """Asserts that all is exact. Gives how many aborted results subscribers were spared."""
    delivered, labels = Counter(), {}

    def first_deliveries():
        for result in map(orjson.loads, records(pipeline, pipeline.output)):
            delivered[result["id"]] += 1
            number, is_edit = divmod(int(result["id"]) - FIRST_ID, 2)
            assert result["edit_of"] == (str(FIRST_ID + 2 * number) if is_edit else None), result
            label = result["polarity"] + result["variant"]
            if number not in labels:
                labels[number] = label
                yield result
            assert labels[number] == label, f"post {number} has two labels"

    expected = recount(first_deliveries(), pipeline.prefix, WORDS)
    _assert_same("results", delivered, posts.deliveries)
    deletes = Counter(json.loads(line)["id"] for line in records(pipeline, pipeline.deleted))
    _assert_same("deletes", deletes, posts.deletes)
    assert len(list(records(pipeline, pipeline.rejected))) == posts.sent["rejects"]
    _assert_same("Redis", pipeline.stored_counts(), expected)
    state = pipeline.redis.hgetall(f"{pipeline.prefix}state")
    assert not [field for field in state if field.startswith("lost:")], state

    shown = _posts_with_text_in_redis(pipeline)
    assert shown, "Redis holds no texts at all, so the check of deletes would prove nothing"
    assert not shown & posts.deleted_posts, f"deleted, yet in Redis: {shown & posts.deleted_posts}"
    written = sum(1 for _ in records(pipeline, pipeline.output, "read_uncommitted"))
    return written - delivered.total()


def _assert_same(what, actual, expected):
    wrong = [key for key in actual.keys() | expected.keys() if actual.get(key) != expected.get(key)]
    samples = [(key, actual.get(key), expected.get(key)) for key in sorted(wrong)[-3:]]
    assert not wrong, f"{what}: {len(wrong)} differ, such as (key, actual, expected) {samples}"


def _posts_with_text_in_redis(pipeline):
    client, numbers = redis.Redis.from_url(pipeline.settings["redis_url"]), set()
    client.config_set("rdbcompression", "no")  # so that a dump shows the texts
    for key in client.scan_iter(count=5000):
        numbers.update(map(int, POST_NUMBER.findall(client.dump(key) or b"")))
    return numbers
