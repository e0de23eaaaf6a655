"""Counts made without Kafka, for tests of what is stored and how it is read."""

import json
import time
import uuid
from datetime import UTC, datetime

from sentuit import Counts
from sentuit.counts.binding import Origin, bind
from sentuit.counts.change import Change
from sentuit.counts.store import Store
from sentuit.counts.tally import Tally
from sentuit.counts.terms import Matcher
from sentuit.settings import Settings


def result(polarity="P", at="2026-03-01T09:05:12Z", **fields):
    if not isinstance(at, str):
        at = datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    usual = {
        "id": uuid.uuid4().hex,
        "text": "hola",
        "variant": "MX",
        "variant_source": "given",
        "retweet": False,
    }
    return usual | {"polarity": polarity, "created_at": at} | fields


class Counting:
    def __init__(self, server, **settings):
        self.settings = Settings(redis_url=server.url, namespace=uuid.uuid4().hex[:8], **settings)
        self.redis, self.prefix = server.client, f"{{{self.settings.namespace}}}:"
        self.offsets = {}
        self.store, self.counts = Store(self.settings), Counts(self.settings)

    def change(self, results):
        state = bind(self.store, Origin("cluster", "topic", "id", 1), lambda _: self.offsets)
        tally = Tally(Matcher(state.live_terms))
        for each in results:
            tally.add(json.dumps(each).encode(), time.time())
        fields = {"cursor:0": int(state["cursor:0"]) + len(results), "fresh:0": int(time.time())}
        return Change(
            state.guard("terms", "cursor:0"),
            fields,
            scopes=tally.scopes,
            needs_total=True,
            with_examples=True,
        )

    def add(self, *results):
        assert self.store.apply(self.change(results))

    def hash(self, name):
        return self.redis.hgetall(self.prefix + name)

    def keys(self, pattern="*"):
        return sorted(
            key.removeprefix(self.prefix)
            for key in self.redis.scan_iter(self.prefix + pattern, 5000)
        )
