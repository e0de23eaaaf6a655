"""Labels a file's messages in order, on every usable core, and marks those that it withdraws."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from sentuit.errors import SentuitError
from sentuit.files.batching import full_batches, live_batches
from sentuit.files.streams import InputName, file_size
from sentuit.labelling.labeller import Labeller, Message
from sentuit.labelling.processes import forked_map
from sentuit.labelling.summary import Summary
from sentuit.model.bundle import bundle_folder
from sentuit.model.runtime import usable_cores
from sentuit.results import Delete, Result, Source, digest, withdrawing_keys
from sentuit.settings import FileSettings
from sentuit.tweets.messages import Item, MessageReader
from sentuit.tweets.platforms import may_withdraw, x
from sentuit.tweets.post import Line, Post, Reject

Rendered = TypeVar("Rendered")
Render = Callable[[list[Result | Delete]], Rendered]

_BYTES_WORTH_A_PROCESS = 2**17
_LARGE_BUNDLE_BYTES = 64 * 2**20


def label_lines(
    lines: Iterator[Line],
    origin: InputName,
    settings: FileSettings,
    summary: Summary,
    render: Render[Rendered],
    on_reject: Callable[[Reject, int, int], None] = lambda reject, offset, index: None,
) -> Iterator[Rendered]:
    """Labels the lines, and adds them to `summary`.

    `render` turns each batch's results and deletes into what the caller needs (`list` keeps them).
    It runs where they were labelled, so that its work is spread over the cores too.
    """
    size = 0 if origin == "frame" else file_size(origin)  # None for a pipe
    name = os.fsencode(os.path.basename(origin or "stdin")).decode(errors="replace")
    processes = _processes(size, settings)
    labeller = Labeller(settings.model_copy(update={"threads": 1}) if processes > 1 else settings)
    label = partial(_label, labeller, name, render)
    failures: list[Exception] = []

    def until_failure() -> Iterator[Line]:
        try:
            yield from lines
        except Exception as error:  # raised below, once all that came before it is labelled
            failures.append(error)

    batches = (live_batches if size is None else full_batches)(until_failure())
    if processes > 1 and labeller.classifier.runtime.device == "cpu":
        # Plain tuples are pickled ten times as fast as named ones.
        labelled = forked_map(label, (list(map(tuple, batch)) for batch in batches), processes)
    else:
        labelled = map(label, batches)
    for rendered, rejects, counted in labelled:
        summary.add(counted)
        for reject, source in rejects:
            on_reject(reject, source["offset"], source["index"])
        yield rendered
    if failures:
        raise failures[0]


def delete_keys(read_lines: Callable[[], Iterable[Line]], reader: MessageReader) -> set[str]:
    """The keys of the input's deletes, and of the other versions of the posts that those name."""

    def items(is_wanted: Callable[[bytes], bool]) -> Iterator[Item]:
        with suppress(SentuitError):  # labelling reports damaged input
            for _, content in read_lines():
                if isinstance(content, bytes) and is_wanted(content):
                    yield from reader.read(content)

    platforms = {item.key: item.platform for item in items(may_withdraw) if type(item) is Delete}
    first_of = {}
    if x.NAME in platforms.values():  # only there does an edit have an id of its own
        for post in items(lambda message: b"edit" in message.lower()):
            if type(post) is Post and post.platform and post.id and post.edit_of:
                first_of[digest(post.platform, post.id)] = digest(post.platform, post.edit_of)
    keys = {*platforms, *(first for key, first in first_of.items() if key in platforms)}
    return keys | {key for key, first in first_of.items() if first in keys}


def marked(result: Result, keys: set[str]) -> Result:
    """The result, marked `deleted` if one of the `delete_keys` withdraws it."""
    if keys and not keys.isdisjoint(withdrawing_keys(result)):
        result["deleted"] = True
    return result


def _processes(size: int | None, settings: FileSettings) -> int:
    """How many processes should label. Only Linux forks safely.

    A large bundle gets one: its time is nearly all inference, which has threads of its own.
    """
    files = bundle_folder(settings.model).glob("*")
    if sys.platform != "linux" or sum(file.stat().st_size for file in files) > _LARGE_BUNDLE_BYTES:
        return 1
    return min(settings.threads or usable_cores(), (size or 0) // _BYTES_WORTH_A_PROCESS)


def _label(
    labeller: Labeller, name: str, render: Render[Rendered], lines: Iterable[tuple[int, Any]]
) -> tuple[Rendered, list[tuple[Reject, Source]], Summary]:
    messages = [Message(labeller.reader.read(line), name, 0, number) for number, line in lines]
    outcomes, summary = labeller.outcomes(messages), Summary()
    records = [each.value for each in outcomes if isinstance(each.value, dict | Delete)]
    rejects = [(each.value, each.source) for each in outcomes if isinstance(each.value, Reject)]
    summary.count(each.post or each.value for each in outcomes)
    return render(records), rejects, summary
