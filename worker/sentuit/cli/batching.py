"""Batches of a file's lines: full ones from a file, whatever has come from a live pipe."""

import os
import stat
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from queue import Queue

from sentuit.errors import SentuitError
from sentuit.tweets.post import Line

_MOST_LINES, _MOST_BYTES = 1000, 4 * 2**20


def batches(lines: Iterator[Line], path: Path | None) -> Iterator[list[Line]]:
    """If reading fails, the lines before the failure still come out first."""
    batch: list[Line] = []
    size = 0
    try:
        for line, more_is_ready in (
            _ahead(lines) if _is_live(path) else ((each, True) for each in lines)
        ):
            batch.append(line)
            size += len(line.content)
            if len(batch) == _MOST_LINES or size > _MOST_BYTES or not more_is_ready:
                yield batch
                batch, size = [], 0
    except SentuitError:
        yield batch
        raise
    yield batch


def _is_live(path: Path | None) -> bool:
    with suppress(OSError):
        return not stat.S_ISREG(os.stat(path or 0).st_mode)
    return False


def _ahead(lines: Iterator[Line]) -> Iterator[tuple[Line, bool]]:
    ready: Queue[Line | Exception | None] = Queue(_MOST_LINES)

    def read() -> None:
        try:
            for line in lines:
                ready.put(line)
            ready.put(None)
        except Exception as error:
            ready.put(error)

    threading.Thread(target=read, daemon=True).start()
    while (line := ready.get()) is not None:
        if isinstance(line, Exception):
            raise line
        yield line, not ready.empty()
