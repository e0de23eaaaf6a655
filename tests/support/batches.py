from kafka.record.default_records import DefaultRecordBatchBuilder

CODECS = [None, "gzip", "snappy", "lz4", "zstd"]


def packed(records, codec=None):
    """A Kafka record batch of (key, value, headers), with the timestamps 1000, 1001, …"""
    builder = DefaultRecordBatchBuilder(2, CODECS.index(codec), False, -1, -1, -1, 2**31)
    for offset, record in enumerate(records):
        builder.append(offset, 1000 + offset, *record)
    return bytes(builder.build())
