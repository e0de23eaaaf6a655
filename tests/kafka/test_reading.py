import time
from contextlib import closing

import pytest
from kafka import KafkaAdminClient, TopicPartition

from sentuit.cli.tail import follow
from sentuit.kafka.clients import connect
from sentuit.kafka.cluster import TopicChanged
from sentuit.kafka.reader import MOST_BATCH_BYTES, Reader
from sentuit.kafka.scan import scan
from tests.support.servers import until


class FromTheStart:
    def going_on(self):
        return True

    def cursors(self, partitions):
        return dict.fromkeys(partitions, 0)

    def take(self, records):
        return list(records)


def reading(pipeline, **options):
    topic = pipeline.cluster.topic(pipeline.input)
    return closing(Reader(pipeline.cluster, topic, pipeline.input, FromTheStart(), 200, **options))


def first_records(reader):
    return next(batch for batch in reader if batch.records)


def offsets(chunks):
    return sorted((each.partition, each.offset) for chunk in chunks for each in chunk.records)


def test_a_scan_covers_its_ranges_and_shows_what_retention_removed(pipeline):
    for partition in range(3):
        pipeline.send(10, partition=partition)
    pipeline.cluster.admin.delete_records({TopicPartition(pipeline.input, n): 4 for n in (1, 2)})
    cluster, topic, shown = pipeline.cluster, pipeline.cluster.topic(pipeline.input), []
    ranges = {0: range(2, 5), 1: range(6), 2: range(3), 3: range(0)}
    chunks = list(scan(cluster, topic, ranges, lambda *progress: shown.append(progress)))
    assert sorted(chunk[:3] for chunk in chunks) == [(0, 2, 5), (1, 4, 6), (2, 3, 3)]
    assert offsets(chunks) == [(0, 2), (0, 3), (0, 4), (1, 4), (1, 5)]
    assert shown[-1] == (5, 5)
    assert offsets(scan(cluster, topic, {0: range(5, 7)})) == [(0, 5), (0, 6)]


def test_a_scan_that_retention_overtakes_goes_on_from_what_is_left(pipeline):
    pipeline.send(3, partition=0)
    chunks = scan(pipeline.cluster, pipeline.cluster.topic(pipeline.input), {0: range(30)})
    assert next(chunks)[:3] == (0, 0, 3)
    pipeline.send(27, partition=0)
    pipeline.cluster.admin.delete_records({TopicPartition(pipeline.input, 0): 20})
    assert offsets(chunks) == [(0, offset) for offset in range(20, 30)]


def test_a_scan_passes_over_aborted_records_and_markers(pipeline):
    with pipeline.producer(transactional_id=pipeline.input) as producer:
        producer.init_transactions()
        for end in (producer.commit_transaction, producer.abort_transaction):
            producer.begin_transaction()
            producer.send(pipeline.input, b"hola", partition=0).get(60)
            end()
    chunks = list(scan(pipeline.cluster, pipeline.cluster.topic(pipeline.input), {0: range(4)}))
    assert (offsets(chunks), chunks[-1].end) == ([(0, 0)], 4)


def test_a_scan_stops_at_a_new_partition_and_tail_goes_on_into_it(pipeline):
    pipeline.send(3, partition=0)
    topic = pipeline.cluster.topic(pipeline.input)
    with closing(follow(pipeline.cluster, pipeline.input, 0, False)) as tail:
        assert len(next(tail)) == 3
        pipeline.cluster.admin.create_partitions({pipeline.input: 7})
        until(lambda: pipeline.cluster.topic(pipeline.input) != topic)
        pipeline.send(1, partition=6)
        assert [record.partition for record in next(tail)] == [6]
    with pytest.raises(TopicChanged):
        list(scan(pipeline.cluster, topic))


def test_a_batch_is_bounded_by_its_bytes_after_decompression(pipeline):
    with pipeline.producer(compression_type="zstd", batch_size=2**26, linger_ms=5000) as producer:
        for _ in range(20):
            producer.send(pipeline.input, bytes(2**20), partition=0)
    with reading(pipeline) as reader:
        first, second = first_records(reader), first_records(reader)
    size = MOST_BATCH_BYTES // 2**20
    assert (first.ends[0], second.starts[0], second.records[0].offset) == (size, size, size)


def test_a_member_keeps_its_partitions_through_work_that_outlasts_the_poll_interval(
    pipeline, caplog
):
    pipeline.send(5, partition=0)
    with reading(pipeline, max_poll_interval_ms=5000) as reader:
        batch = first_records(reader)
        with reader.staying_in_group(batch):
            pipeline.send(5, partition=0)
            time.sleep(7)
        assert first_records(reader).records[0].offset == 5
        assert reader.store(batch, lambda: None)
    assert "still working on offsets 0 to 4 of partition 0" in caplog.text


def test_a_broker_without_topic_ids(pipeline):
    cluster = pipeline.cluster
    (with_id,) = cluster.ensure(pipeline.input)
    cluster.admin.close()
    cluster.admin = connect(KafkaAdminClient, cluster.settings, api_version=(2, 7))
    without = cluster.topic(pipeline.input)
    cluster.confirm(without)
    assert without.id != with_id.id
    # Its offsets stay valid once the broker is upgraded.
    assert with_id.owned({0: without.offset(7)}) == without.owned({0: without.offset(7)}) == {0: 7}
