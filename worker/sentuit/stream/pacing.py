"""How large the next batch may be, and how long to pause after a fault."""

import random

_SECONDS_PER_BATCH, _FIRST_BATCH = 1, 16
_FIRST_PAUSE, _LONGEST_PAUSE = 0.2, 5.0


class Pacer:
    """Keeps a batch to about a second of work, so that stopping and rebalancing are quick."""

    def __init__(self, limit: int) -> None:
        self._limit, self.most = limit, min(_FIRST_BATCH, limit)

    def took(self, seconds: float, posts: int) -> None:
        fitting = max(1, int(posts * _SECONDS_PER_BATCH / max(seconds, 1e-6)))
        if seconds > _SECONDS_PER_BATCH:
            self.most = min(self.most, fitting)
        elif posts >= self.most:
            self.most = min(4 * self.most, fitting, self._limit)

    def failed(self, records: int) -> None:
        """Smaller batches may get through a slow link, and isolate a record that fails."""
        self.most = max(1, min(self.most, records // 4))


def pause_after(faults: int) -> float:
    """Seconds that double up to a limit. Their jitter keeps workers from retrying in step."""
    return min(_FIRST_PAUSE * 2.0 ** min(faults - 1, 10), _LONGEST_PAUSE) * random.uniform(0.5, 1)
