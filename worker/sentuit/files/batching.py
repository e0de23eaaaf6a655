"""Batches of messages: full ones from a file, and whatever has arrived from a pipe."""

import threading
from collections.abc import Iterator

from sentuit.errors import SentuitError
from sentuit.tweets.post import Line

MAX_LINES, MAX_BYTES = 2000, 4 * 2**20


class _Batch:
    def __init__(self) -> None:
        self.lines: list[Line] = []
        self._bytes = 0

    def add(self, line: Line) -> None:
        self.lines.append(line)
        content = line.content
        self._bytes += len(content if isinstance(content, bytes) else content.original)

    def is_full(self) -> bool:
        return len(self.lines) >= MAX_LINES or self._bytes >= MAX_BYTES

    def take(self) -> list[Line]:
        lines, self.lines, self._bytes = self.lines, [], 0
        return lines


def full_batches(lines: Iterator[Line]) -> Iterator[list[Line]]:
    """If reading fails, the lines before the failure still come out first."""
    batch = _Batch()
    try:
        for line in lines:
            batch.add(line)
            if batch.is_full():
                yield batch.take()
    except SentuitError:
        yield batch.take()
        raise
    yield batch.take()


def live_batches(lines: Iterator[Line]) -> Iterator[list[Line]]:
    """A thread fills the next batch while this one is labelled, and waits once it is full."""
    batch, changed = _Batch(), threading.Condition()
    ended: list[Exception | None] = []

    def fill() -> None:
        failure = None
        try:
            for line in lines:
                with changed:
                    batch.add(line)
                    changed.notify()
                    while batch.is_full():
                        changed.wait()
        except Exception as error:
            failure = error
        with changed:
            ended.append(failure)
            changed.notify()

    threading.Thread(target=fill, daemon=True).start()
    while True:
        with changed:
            changed.wait_for(lambda: batch.lines or ended)
            taken = batch.take()
            changed.notify()
        if not taken:
            break
        yield taken
    if ended[0]:
        raise ended[0]
