"""The rows of the failure table in docs/guarantees.md where Redis fails."""

import json

import pytest
from kafka import TopicPartition

from tests.support.commands import error_line
from tests.support.pipeline import recount
from tests.support.proxy import ReplyDropper
from tests.support.servers import free_port, until


@pytest.fixture
def worker(pipeline, own_redis):
    pipeline.use(own_redis)
    pipeline.send(100)
    started = pipeline.start(track="internet")
    pipeline.counted()
    return started


def test_down_then_back_from_an_older_snapshot(pipeline, own_redis, worker):
    own_redis.client.save()
    pipeline.run("track", "add", "metro")
    pipeline.send(100)
    pipeline.counted()
    own_redis.kill()
    pipeline.send(100)
    until(lambda: len(pipeline.results()) == 300, what="labelling without Redis")
    worker.logs("cannot reach Redis")
    assert worker.get("/healthz")[0] == 200
    assert worker.get("/readyz") == (503, "label: ok\ncount: no\n")
    own_redis.start()
    pipeline.counted()
    assert "metro" in pipeline.run("track", "list").stdout
    pipeline.run("track", "add", "--backfill", "metro")
    pipeline.assert_exact(words=["internet", "metro"])


@pytest.mark.parametrize("lost", ["everything", "state", "total"])
def test_wiped_or_evicted_while_idle(pipeline, own_redis, worker, lost):
    epoch = own_redis.client.hget(f"{pipeline.prefix}state", "epoch")
    if lost == "everything":
        own_redis.client.flushall()
    else:
        own_redis.client.delete(pipeline.prefix + lost)
    until(lambda: own_redis.client.hget(f"{pipeline.prefix}state", "epoch") not in (None, epoch))
    pipeline.drain()
    pipeline.assert_exact(words=["internet"])


def test_out_of_memory(pipeline, own_redis, worker):
    own_redis.client.config_set("maxmemory", 1)
    pipeline.send(100)
    worker.logs("out of memory")
    assert pipeline.total() == 100
    own_redis.client.config_set("maxmemory", 0)
    pipeline.counted()
    pipeline.assert_exact(words=["internet"])


def test_replies_lost_after_the_script_applied(pipeline, own_redis):
    pipeline.use(own_redis)
    with ReplyDropper(own_redis.port, marker=b":minute:", times=3) as proxy:
        worker = pipeline.start(redis_url=f"redis://127.0.0.1:{proxy.port}")
        while proxy.left > 0:
            pipeline.send(50)
            pipeline.counted()
        pipeline.send(50)
        pipeline.counted()
        worker.stop()
        proxy.shutdown()
    pipeline.assert_exact()


def test_a_rebuild_that_the_topic_cannot_complete_says_so_beside_the_counts(
    pipeline, own_redis, worker
):
    pipeline.cluster.admin.delete_records({TopicPartition(pipeline.output, 0): 5})
    assert "would lose counts" in error_line(pipeline.run("rebuild"))
    own_redis.client.flushall()
    worker.logs("the counts may be incomplete")
    pipeline.drain()
    assert pipeline.stored_counts() == recount(pipeline.results(), pipeline.prefix, ["internet"])
    assert "offsets 0 to 4" in own_redis.client.hget(f"{pipeline.prefix}state", "lost:0")
    assert json.loads(pipeline.run("counts", "--json").stdout)["summary"]["status"] == "partial"
    assert "sentuit_counts_incomplete 1.0" in worker.get("/metrics")[1]


def test_rebuild_mends_counts_that_were_tampered_with(pipeline, own_redis, worker):
    own_redis.client.hincrby(f"{pipeline.prefix}total", "P", 5)
    assert pipeline.run("rebuild").returncode == 0
    pipeline.counted()
    pipeline.assert_exact(words=["internet"])


def test_drain_without_any_redis_labels_and_then_says_what_to_do(pipeline):
    pipeline.send(10)
    finished = pipeline.run("run", "--drain", redis_url=f"redis://127.0.0.1:{free_port()}")
    assert "SENTUIT_REDIS_URL" in error_line(finished)
    assert len(pipeline.results()) == 10
