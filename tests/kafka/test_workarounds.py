"""The faults of kafka-python that stream/ works around. If a test fails, one is mended."""

from contextlib import closing

import pytest
from kafka import KafkaConsumer, TopicPartition
from kafka.errors import KafkaError
from kafka.structs import ConsumerGroupMetadata, OffsetAndMetadata

from tests.support.servers import until


@pytest.fixture
def producer(pipeline):
    with pipeline.producer(transactional_id=pipeline.input) as made:
        made.init_transactions()
        made.begin_transaction()
        yield made


def offset_of(pipeline, partition):
    return {TopicPartition(pipeline.input, partition): OffsetAndMetadata(5)}


def member(pipeline):
    consumer = KafkaConsumer(
        pipeline.input,
        bootstrap_servers=pipeline.settings["kafka_bootstrap"],
        group_id=pipeline.input,
    )
    while not consumer.assignment():
        consumer.poll(500)
    return closing(consumer)


def committed(pipeline):
    topic = pipeline.cluster.topic(pipeline.input)
    return set(until(lambda: pipeline.cluster.committed(pipeline.input, topic)))


def test_generation_minus_one_is_not_fenced(pipeline, producer):
    with member(pipeline):
        producer.send_offsets_to_transaction(
            offset_of(pipeline, 0), ConsumerGroupMetadata(pipeline.input)
        )
        producer.commit_transaction()
        assert committed(pipeline) == {0}


def test_refused_offsets_ride_along_in_the_next_transaction(pipeline, producer):
    with member(pipeline) as consumer:
        current = consumer.group_metadata()
        with pytest.raises(KafkaError):
            producer.send_offsets_to_transaction(
                offset_of(pipeline, 0), current._replace(generation_id=99)
            )
        producer.abort_transaction()
        producer.begin_transaction()
        producer.send_offsets_to_transaction(offset_of(pipeline, 1), current)
        producer.commit_transaction()
        assert committed(pipeline) == {0, 1}


def test_flush_returns_although_a_record_failed(pipeline):
    with pipeline.producer() as producer:
        delivery = producer.send(pipeline.input, b"x" * 10_000_000)
        producer.flush()
        assert delivery.failed()
