"""The time, as a dependency: code that decides by it takes a Clock, and tests pass their own."""

import time
from collections.abc import Callable

Clock = Callable[[], float]
"""Gives seconds since some fixed moment, as `time.monotonic` does."""


class Timer:
    """Tells whether some seconds have passed since it was made or last restarted."""

    def __init__(self, seconds: float, clock: Clock = time.monotonic) -> None:
        self._seconds, self._clock = seconds, clock
        self.restart()

    def restart(self) -> None:
        self._deadline = self._clock() + self._seconds

    @property
    def left(self) -> float:
        return max(0.0, self._deadline - self._clock())

    @property
    def expired(self) -> bool:
        return not self.left
