"""Batches of messages: full ones from a file, and whatever has arrived from a pipe."""

import threading
from collections.abc import Iterator, Sequence

from more_itertools import constrained_batches

from sentuit.tweets.post import Line

MAX_LINES, MAX_BYTES = 2000, 4 * 2**20


def full_batches(lines: Iterator[Line]) -> Iterator[Sequence[Line]]:
    """Empty input gives one empty batch."""
    batches = constrained_batches(lines, MAX_BYTES, MAX_LINES, Line.size, strict=False)
    yield next(batches, ())
    yield from batches


def live_batches(lines: Iterator[Line]) -> Iterator[Sequence[Line]]:
    """A thread fills the next batch while this one is labelled, and waits once it is full.

    `lines` must not raise.
    """
    batch: list[Line] = []
    has_ended, changed = False, threading.Condition()

    def fill() -> None:
        nonlocal has_ended
        size = 0
        for line in lines:
            with changed:
                size = line.size() + (size if batch else 0)
                batch.append(line)
                changed.notify()
                if len(batch) >= MAX_LINES or size >= MAX_BYTES:
                    changed.wait_for(lambda: not batch)
        with changed:
            has_ended = True
            changed.notify()

    threading.Thread(target=fill, daemon=True).start()
    while not has_ended or batch:
        with changed:
            changed.wait_for(lambda: batch or has_ended)
            taken = batch.copy()
            batch.clear()
            changed.notify()
        if taken:
            yield taken
