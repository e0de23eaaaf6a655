"""The rows of the failure table in docs/guarantees.md where the worker itself fails."""

import json
import signal
import threading
import weakref

import pytest

from sentuit.errors import Unavailable
from sentuit.stream.loop import Loop
from tests.support.faulty_worker import STEPS
from tests.support.servers import until


def strike(pipeline, step, fault):
    """Two rounds of input, so that every step has work at least twice."""
    worker = pipeline.start(fault=(step, fault))
    pipeline.send(150)
    until(lambda: "fault struck" in worker.log or pipeline.total())
    pipeline.send(150)
    worker.logs("fault struck")
    return worker


@pytest.mark.parametrize("step", STEPS)
def test_killed_at_each_step(pipeline, step):
    assert strike(pipeline, step, "kill").process.wait() == -signal.SIGKILL
    pipeline.drain()
    pipeline.assert_exact()
    if step == "confirmed":
        assert len(pipeline.records(pipeline.output, "read_uncommitted")) > pipeline.sent


@pytest.mark.parametrize("step", ["labelled", "offsets-sent", "tallied"])
def test_frozen_past_its_session_and_resumed(pipeline, step):
    zombie = strike(pipeline, step, "freeze")
    pipeline.drain()
    zombie.process.send_signal(signal.SIGCONT)
    pipeline.send(100)
    pipeline.counted()
    zombie.stop()
    pipeline.drain()
    pipeline.assert_exact()


@pytest.mark.parametrize(
    ("step", "fault"),
    [
        pytest.param("confirmed", "stall", id="the transaction times out"),
        pytest.param("committed", "lose-answer", id="the commit's answer is lost"),
        pytest.param("offsets-sent", "hang", id="the client never returns"),
    ],
)
def test_a_failed_transaction_is_mended_by_the_same_worker(pipeline, step, fault):
    worker = strike(pipeline, step, fault)
    worker.logs("trying again")
    pipeline.counted()
    worker.stop()
    pipeline.assert_exact()


def test_workers_join_and_leave_under_load(pipeline):
    workers = [pipeline.start()]
    for _ in range(3):
        workers.append(pipeline.start())
        while workers[-1].get("/readyz")[0] != 200:
            pipeline.send(100)
        pipeline.send(600)
        workers.pop(0).stop()
    pipeline.drain()
    pipeline.assert_exact()


def test_a_rolling_change_of_model(pipeline, renamed_bundle):
    old = pipeline.start().ready()
    pipeline.send(300)
    new = pipeline.start(model=renamed_bundle)
    while new.get("/readyz")[0] != 200:
        pipeline.send(100)
    pipeline.send(600)
    old.stop()
    pipeline.send(300)
    pipeline.counted()
    new.stop()
    pipeline.assert_exact()
    assert {result["model"].partition("-")[0] for result in pipeline.results()} == {
        "default",
        "next",
    }


@pytest.fixture
def renamed_bundle(bundle_copy):
    manifest = json.loads((bundle_copy / "manifest.json").read_text())
    (bundle_copy / "manifest.json").write_text(json.dumps(manifest | {"name": "next"}))
    return bundle_copy


def test_a_failed_session_is_freed_before_the_next_one_starts(pipeline):
    class Client:
        def __init__(self):
            self.cycle = self

    clients, earlier_alive = weakref.WeakSet(), []

    class Failing(Loop):
        name = "failing"

        def session(self, cluster):
            earlier_alive.append(len(clients))
            clients.add(client := Client())
            if len(earlier_alive) == 3:
                self.stopping.set()
            raise Unavailable(f"{type(client).__name__} lost its connection")

    Failing(pipeline.cluster.settings, threading.Event()).run()
    assert earlier_alive == [0, 0, 0]
