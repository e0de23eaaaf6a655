"""Deadlines, by a clock that never goes back."""

from time import monotonic


class Timer:
    """Tells whether some seconds have passed since it was made."""

    def __init__(self, seconds: float) -> None:
        self._deadline = monotonic() + seconds

    @property
    def left(self) -> float:
        return max(0.0, self._deadline - monotonic())

    @property
    def expired(self) -> bool:
        return not self.left
