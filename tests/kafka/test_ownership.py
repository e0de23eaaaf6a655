import pytest
from kafka import TopicPartition
from kafka.structs import OffsetAndMetadata

from sentuit.errors import SentuitError
from sentuit.kafka.ownership import Claim, writer_group


def test_a_claim_is_checked_every_two_seconds_and_renewed_every_hour(pipeline, monkeypatch):
    cluster, now = pipeline.cluster, 0
    (output,), group = cluster.ensure(pipeline.output), writer_group(cluster.settings)
    monkeypatch.setattr("sentuit.clock.monotonic", lambda: now)
    claim = Claim(cluster, output)
    assert claim.next_check.expired
    claim.keep()

    cluster.admin.delete_groups([group])  # as when Kafka forgets it
    now = 3599
    claim.keep()
    assert not cluster.committed(group, output)
    now = 3602
    claim.keep()
    assert cluster.committed(group, output)[0].metadata == cluster.settings.group

    note = {TopicPartition(output.name, 0): OffsetAndMetadata(0, "intruder")}
    cluster.admin.alter_group_offsets(group, note)
    now = 3603
    claim.keep()
    now = 3604
    with pytest.raises(SentuitError, match="intruder"):
        claim.keep()
