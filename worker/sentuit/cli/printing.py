"""What commands show: results, tables for people, rejects and progress."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from sentuit.tweets.post import Reject

_ORIGINAL_SHOWN = 2000
_WITH_TOTAL = "{desc} {percentage:3.0f}% |{bar}| {elapsed}, {remaining} left"
_WITHOUT_TOTAL = "{desc} {n:,} {unit}, {elapsed}"
_open_bars: list[Any] = []


def write(data: bytes) -> None:
    """Output is UTF-8 whatever the locale, and reaches a pipe at once."""
    if _open_bars and sys.stdout.isatty():
        _clear_progress()
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def tell(notices: Iterable[str]) -> None:
    for notice in notices:
        print(notice, file=sys.stderr)


def table(rows: Sequence[Sequence[object]], left: Iterable[int] = (0,)) -> str:
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    formats = [f"{'<' if column in left else '>'}{width}" for column, width in enumerate(widths)]
    return "\n".join("  ".join(map(format, row, formats)).rstrip() for row in cells)


def report_reject(reject: Reject, offset: int, index: int = 0) -> None:
    original = reject.original[:_ORIGINAL_SHOWN].decode(errors="backslashreplace")
    fields = {"reason": reject.reason, "detail": reject.detail, "offset": offset, "index": index}
    _clear_progress()
    print(json.dumps(fields | {"original": original}, ensure_ascii=False), file=sys.stderr)


@contextmanager
def progress(action: str, unit: str = "tweets") -> Iterator[Callable[[int, int | None], None]]:
    """Gives a function to call with how much is done, and the total or None.

    It shows only on a terminal, only after the first second, and leaves nothing behind.
    """
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from tqdm import tqdm

    tqdm.monitor_interval = 0  # no thread of its own, as the command may fork
    with tqdm(desc=action, unit=unit, delay=1, leave=False, miniters=1) as bar:

        def show(done: int, total: int | None) -> None:
            bar.total, bar.bar_format = total, _WITH_TOTAL if total else _WITHOUT_TOTAL
            bar.update(done - bar.n)

        _open_bars.append(bar)
        try:
            yield show
        finally:
            _open_bars.pop()


def _clear_progress() -> None:
    for bar in _open_bars:
        bar.clear()
