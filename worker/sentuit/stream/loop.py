"""What both loops share: run until stopped, and start afresh after any transient fault."""

import gc
import logging
import math
import threading
import time
from abc import ABC, abstractmethod

from sentuit.clock import Timer
from sentuit.errors import SentuitError, Unavailable
from sentuit.kafka.cluster import Cluster, Topic, open_cluster
from sentuit.settings import Settings
from sentuit.stream import metrics
from sentuit.stream.pacing import pause_after

log = logging.getLogger(__name__)

_RECREATE_AFTER_SECONDS = 10
_MOST_CRASHES_IN_A_ROW = 3


class Loop(ABC):
    name: str

    def __init__(self, settings: Settings, stopping: threading.Event) -> None:
        self.settings = settings
        self.stopping = stopping
        self.active_at = time.monotonic()
        self.worked_at: float | None = None
        self.fault: str | None = None
        self.failure: SentuitError | None = None
        self._faults = self._crashes = 0  # in a row
        self._recreation: Timer | None = None
        metrics.CONNECTED.labels(self.name).set_function(lambda: self.connected)
        metrics.RESTARTS.labels(self.name)

    @property
    def connected(self) -> bool:
        silence = time.monotonic() - (self.worked_at or -math.inf)
        return not self.fault and silence < self.settings.patience_seconds

    @abstractmethod
    def session(self, cluster: Cluster) -> None:
        """Works with one set of clients until stopped. The next starts from stored offsets."""

    def run(self) -> None:
        while not (self.stopping.is_set() or self.failure):
            gc.collect()  # the last session's clients, with their buffers, are in reference cycles
            try:
                with open_cluster(self.settings) as cluster:
                    self.session(cluster)
            except Unavailable as fault:
                self._crashes = 0
                self._back_off(fault)
            except SentuitError as failure:
                self.failure = failure
            except Exception as error:
                log.exception("unforeseen error", extra={"loop": self.name})
                # A race inside the client can raise such an error once. A bug raises it again.
                self._crashes += 1
                cause = f"the {self.name} loop failed with {type(error).__name__}"
                if self._crashes < _MOST_CRASHES_IN_A_ROW:
                    self._back_off(Unavailable(cause))
                else:
                    self.failure = SentuitError(f"{cause}: the log above shows where")
        self.stopping.set()  # a loop that has failed stops the others

    def going_on(self) -> bool:
        self.active_at = time.monotonic()
        return not self.stopping.is_set()

    def worked(self) -> None:
        if not self.connected:
            log.info("working", extra={"loop": self.name})
        self.worked_at, self.fault = time.monotonic(), None
        self._faults = self._crashes = 0

    def topics(self, cluster: Cluster, *names: str) -> list[Topic]:
        """Creates a deleted topic only after a wait, in case an operator is re-creating it."""
        if not all(cluster.find(*names)):
            self._recreation = self._recreation or Timer(_RECREATE_AFTER_SECONDS)
            if not self._recreation.expired:
                raise Unavailable("a topic has been deleted: waiting a little before creating it")
        self._recreation = None
        return cluster.ensure(*names)

    def _back_off(self, fault: Unavailable) -> None:
        if str(fault) != self.fault and not self.stopping.is_set():
            log.warning("trying again: %s", str(fault), extra={"loop": self.name})
        self.fault, self.active_at = str(fault), time.monotonic()
        metrics.RESTARTS.labels(self.name).inc()
        self._faults += 1
        self.stopping.wait(pause_after(self._faults))
