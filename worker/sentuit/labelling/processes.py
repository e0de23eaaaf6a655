"""`map` over forked processes, which start at once and share the loaded model's memory."""

import gc
import multiprocessing
import signal
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import cycle
from multiprocessing.connection import Connection
from typing import Any

from sentuit.errors import SentuitError


def forked_map(function: Callable[[Any], Any], items: Iterator[Any], count: int) -> Iterator[Any]:
    """The children take the items in turn. Each has its own pipe, whose end shows its death.

    The standard library's pools share one pipe, and hang if a child dies while writing to it.
    """
    busy: deque[Connection] = deque()
    try:
        with ExitStack() as children:
            for pipe, item in zip(cycle(_fork(function, count, children)), items):
                answers = [busy.popleft().recv()] if pipe in busy else []
                pipe.send(item)  # before the answer is passed on, so that the child does not wait
                busy.append(pipe)
                yield from answers
            yield from (pipe.recv() for pipe in busy)
    except (EOFError, OSError):
        raise SentuitError(
            "a labelling process was killed, perhaps for lack of memory: try --threads 1"
        ) from None


@contextmanager
def ctrl_c_deferred() -> Iterator[None]:
    """Ctrl-C takes effect after the block, and never reaches a process that was started in it."""
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _fork(function: Callable[[Any], Any], count: int, children: ExitStack) -> list[Connection]:
    """A pipe to each new child. Closing `children` ends them."""
    gc.freeze()  # a collection would write to every object, and so copy the shared pages
    children.callback(gc.unfreeze)
    context = multiprocessing.get_context("fork")
    pipes: list[Connection] = []
    with ctrl_c_deferred():
        for _ in range(count):
            ours, theirs = context.Pipe()
            pipes.append(ours)
            child = context.Process(target=_serve, args=(function, theirs, pipes), daemon=True)
            with theirs:
                child.start()
            children.callback(child.join)
            children.callback(child.kill)
    return pipes


def _serve(function: Callable[[Any], Any], pipe: Connection, inherited: list[Connection]) -> None:
    for parents_end in inherited:  # while one is open here, the parent's death goes unnoticed
        parents_end.close()
    with suppress(EOFError, OSError):
        while True:
            pipe.send(function(pipe.recv()))
