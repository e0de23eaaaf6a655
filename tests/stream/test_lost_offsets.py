"""The sections "Lost offsets" and "Labelling again" of docs/guarantees.md."""

import json
import time

import pytest
from kafka import TopicPartition

from sentuit.errors import SentuitError
from sentuit.kafka.ownership import writer_group
from sentuit.stream.resume import resume_offsets
from tests.support.pipeline import recount
from tests.support.servers import until

DAY_MS = 86_400_000


def forget_groups(pipeline):
    """What Kafka does after a week without a worker."""
    cluster, group = pipeline.cluster, pipeline.settings["group"]
    cluster.admin.delete_groups([group, writer_group(cluster.settings)])
    until(lambda: not cluster.committed(group, cluster.topic(pipeline.input)))


def test_labelling_goes_on_from_the_output_topic(pipeline):
    pipeline.send(300)
    pipeline.drain()
    pipeline.cluster.admin.delete_records({TopicPartition(pipeline.input, 0): -1})
    forget_groups(pipeline)
    pipeline.send(40, partition=1)
    log = pipeline.drain().stderr
    assert "has lost its offsets" in log
    assert "input is lost" not in log
    pipeline.assert_exact()


def test_input_removed_before_the_first_commit_is_reported_once(pipeline):
    pipeline.send(50, partition=0)
    pipeline.send(5, partition=1)
    removed = {TopicPartition(pipeline.input, 0): 40, TopicPartition(pipeline.input, 1): 5}
    pipeline.cluster.admin.delete_records(removed)
    worker = pipeline.start("--only", "label")
    until(lambda: "sentuit_lost_input_offsets_total 45.0" in worker.get("/metrics")[1])
    worker.logs("input is lost")
    worker.stop()
    assert "input is lost" not in pipeline.drain("--only", "label").stderr
    assert sorted(int(result["id"]) for result in pipeline.results()) == list(range(40, 50))


def test_the_recipe_for_labelling_again_keeps_the_tracked_terms(pipeline):
    pipeline.send(100)
    pipeline.drain(track="internet")
    pipeline.output += ".2"
    pipeline.settings |= {"group": pipeline.output, "output_topic": pipeline.output}
    pipeline.drain("--only", "label")
    assert pipeline.run("rebuild", "--force").returncode == 0
    pipeline.drain()
    results = pipeline.results()
    assert len(results) == 100
    assert pipeline.stored_counts() == recount(results, pipeline.prefix, ["internet"])


class History:
    """An input whose records are bare texts, and results written for them at chosen times."""

    def __init__(self, pipeline, producer):
        self.pipeline, self.producer, self.now = pipeline, producer, int(1000 * time.time())
        self.source, self.output = pipeline.cluster.ensure(pipeline.input, pipeline.output)

    def send(self, topic, value, partition, days_ago):
        moment = self.now - days_ago * DAY_MS
        self.producer.send(topic.name, value, partition=partition, timestamp_ms=moment).get(60)

    def input(self, partition, texts, days_ago):
        for text in texts:
            self.send(self.source, text.encode(), partition, days_ago)

    def result(self, partition, offset, text, days_ago, written_to=0):
        source = {"topic": self.source.name, "partition": partition, "offset": offset}
        value = json.dumps(self.post(text) | {"source": source}).encode()
        self.send(self.output, value, written_to, days_ago)

    def post(self, text):
        return {"id": "1", "text": text, "created_at": None}

    def resume(self):
        def relabel(record):
            return [self.post(record.value.decode())]

        return resume_offsets(self.pipeline.cluster, self.source, self.output, [0, 1, 2], relabel)


@pytest.fixture
def history(pipeline):
    with pipeline.producer() as producer:
        yield History(pipeline, producer)


def test_last_results_are_found_in_any_partition_however_long_ago(history):
    history.input(0, "abc", days_ago=6)
    history.input(1, "de", days_ago=6)
    history.input(2, "f", days_ago=0)
    history.result(0, 0, "a", days_ago=5, written_to=3)
    history.result(0, 1, "b", days_ago=5, written_to=2)
    history.result(1, 0, "d", days_ago=5, written_to=2)
    history.result(1, 1, "e", days_ago=0, written_to=2)
    for stranger in (b"[]", b"no", b'{"source": {"topic": 1}}'):
        history.send(history.output, stranger, 2, days_ago=0)
    assert history.resume() == {0: 2, 1: 2, 2: 0}


def test_results_of_a_deleted_input_topic_of_the_same_name_do_not_count(history):
    for partition, offset in ((0, 1), (1, 50), (2, 2)):
        history.result(partition, offset, "old", days_ago=1, written_to=partition)
        history.input(partition, "abc", days_ago=0)
    history.result(2, 0, "a", days_ago=0, written_to=5)
    assert history.resume() == {0: 0, 1: 0, 2: 1}


def test_results_that_match_no_record_stop_the_worker_with_advice(history):
    history.input(0, "abc", days_ago=2)
    history.result(0, 1, "read another way", days_ago=1)
    with pytest.raises(SentuitError, match="--reset-offsets"):
        history.resume()
