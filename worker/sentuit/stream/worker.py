"""`sentuit run`: runs the loops until a signal, a lasting fault or a drained topic."""

import logging
import signal
import threading
import time
from contextlib import suppress
from typing import Literal

from sentuit.counts.store import Store
from sentuit.errors import SentuitError, Unavailable
from sentuit.settings import Settings
from sentuit.stream.clients import explained
from sentuit.stream.cluster import open_cluster
from sentuit.stream.count_loop import CountLoop
from sentuit.stream.drain import Drain
from sentuit.stream.health import serve_health
from sentuit.stream.label_loop import LabelLoop
from sentuit.stream.loop import Loop

log = logging.getLogger(__name__)

_STOP_WITHIN_SECONDS = 8
_DRAIN_WAITS_FOR_REDIS_SECONDS = 15


def run_worker(settings: Settings, only: Literal["label", "count"] | None, drain: bool) -> None:
    stopping = threading.Event()
    signals: list[int] = []
    for number in (signal.SIGTERM, signal.SIGINT):
        # Setting the event here could deadlock with the wait that the signal interrupts.
        signal.signal(number, lambda number, _frame: signals.append(number))

    with open_cluster(settings) as cluster:
        counter = None if only == "label" else CountLoop(settings, stopping)
        loops: list[Loop] = [] if only == "count" else [LabelLoop(settings, stopping)]
        loops += filter(None, [counter])
        topics = (settings.output_topic, settings.input_topic, settings.reject_topic)
        cluster.ensure(*topics[: 1 if only == "count" else None])
        ending = (
            Drain(cluster, only != "count", Store(settings) if counter else None) if drain else None
        )
        serve_health(settings, loops)
        threads = [threading.Thread(target=loop.run, name=loop.name, daemon=True) for loop in loops]
        for thread in threads:
            thread.start()
        began, drained = time.monotonic(), False
        try:
            while not (signals or drained or stopping.wait(0.2)):
                drained = bool(
                    ending and _drained(ending, loops, counter, time.monotonic() - began)
                )
        finally:
            stopping.set()
            deadline = time.monotonic() + _STOP_WITHIN_SECONDS
            for thread in threads:
                thread.join(max(0, deadline - time.monotonic()))
    for loop in loops:
        if loop.failure:
            raise loop.failure
    if drain and not drained:
        raise SentuitError("stopped before the input was drained: run it again to go on")
    log.info("drained" if drained else "stopped")


def _drained(drain: Drain, loops: list[Loop], counter: CountLoop | None, seconds: float) -> bool:
    labelled = False
    with suppress(Unavailable), explained():
        labelled = drain.labelled()
        # A loop that has not yet worked may still be about to refuse this pipeline.
        if labelled and drain.counted() and all(loop.worked_at for loop in loops):
            return True
    if labelled and counter and not counter.worked_at and seconds > _DRAIN_WAITS_FOR_REDIS_SECONDS:
        counter.store.state()  # raises if Redis is still not there
    return False
