"""Ties a namespace to the one topic that it counts, and starts it afresh when Redis has lost it."""

import logging
import time
import uuid
from collections.abc import Callable
from typing import Literal, NamedTuple

from sentuit.counts.change import Change
from sentuit.counts.state import Loss, State
from sentuit.counts.store import Store
from sentuit.counts.tally import Scope
from sentuit.errors import SentuitError

log = logging.getLogger(__name__)

Offsets = Callable[[Literal["start", "end"]], dict[int, int]]


class Origin(NamedTuple):
    cluster_id: str
    topic: str
    topic_id: str
    partitions: int


def bind(store: Store, origin: Origin, offsets: Offsets) -> State:
    """A state that is ready to count `origin`. Any number of workers may run this at once."""
    while True:
        state, (total,) = store.snapshot([("HGETALL", store.keys.total)])
        if "epoch" not in state.fields:
            start_afresh(store, state, origin)
            continue
        refuse_other_origin(store, state, origin)
        if not state.ready:
            if store.purge(store.keys, state.guard()):
                goals = {
                    f"goal:{partition}": end for partition, end in offsets("end").items() if end
                }
                store.apply(Change(state.guard(), {"status": "ready", **goals}))
        elif "started:" in state.fields and not total:
            log.error("the total has vanished from Redis")
            if can_be_rebuilt(state, origin, offsets):
                start_afresh(store, state, origin)
            else:  # keep the history, and mark the total as partial
                store.apply(Change(state.guard(), scopes={None: Scope()}))
        elif state["topic_id"] != origin.topic_id:
            _adopt_new_topic(store, state, origin)
        elif int(state["partitions"]) < origin.partitions:
            store.apply(Change(state.guard("partitions"), {"partitions": origin.partitions}))
        else:
            return state


def can_be_rebuilt(state: State, origin: Origin, offsets: Offsets) -> bool:
    """Whether the topic still holds every result that has been counted."""
    same_topic = state["topic_id"] == origin.topic_id and "lost:topic" not in state.fields
    return same_topic and not any(offsets("start").values())


def start_afresh(store: Store, state: State, origin: Origin) -> None:
    """Forget all but the terms. The new epoch voids whatever any worker has in flight."""
    fresh: dict[str, str | int] = {
        "epoch": uuid.uuid4().hex[:12],
        "status": "clearing",
        **origin._asdict(),
    }
    for key, term in state.live_terms.items():
        whole = term.model_copy(update={"since": None, "status": "counting"})
        fresh[f"term:{key}"] = whole.model_dump_json()
    # Cursors and losses may be written at any moment, so drop all that could exist.
    partitions = range(max(origin.partitions, int(state["partitions"])))
    possible = [f"{kind}:{n}" for kind in ("cursor", "fresh", "lost") for n in partitions]
    possible += ["started:", "undated", "unreadable", *(f"started:{key}" for key in state.terms)]
    stale = [name for name in (*state.fields, *possible) if name != "format"]
    store.apply(Change(state.guard("terms"), fresh, drop=stale, frees_memory=True))


def refuse_other_origin(store: Store, state: State, origin: Origin) -> None:
    if "epoch" not in state.fields:
        return
    if (state["cluster_id"], state["topic"]) != (origin.cluster_id, origin.topic):
        where = "" if state["cluster_id"] == origin.cluster_id else " of another Kafka cluster"
        raise SentuitError(
            f"the namespace {store.keys.namespace} holds the counts of the topic {state['topic']}"
            f"{where}: give this pipeline its own SENTUIT_NAMESPACE, or discard those counts with "
            "`sentuit rebuild --force`"
        )


def _adopt_new_topic(store: Store, state: State, origin: Origin) -> None:
    """The counts stay, as they can no longer be rebuilt, and go on from the new topic's start."""
    now = int(time.time())
    loss = Loss(
        detail=f"{origin.topic} was deleted and created again: any results that were not yet "
        "counted are missing, and the earlier counts cannot be rebuilt",
        before=now,
    )
    kinds = ("cursor", "goal", "from", "back")
    offsets = [f"{kind}:{name}" for kind in kinds for name in state.under(kind)]
    offsets += [f"cursor:{partition}" for partition in range(int(state["partitions"]))]
    fields = {**origin._asdict(), "lost:topic": loss.model_dump_json()}
    for key, term in state.terms.items():
        if term.status == "counting back":  # there is nothing left to count back through
            fields[f"term:{key}"] = term.model_copy(update={"status": "counting"}).model_dump_json()
    if store.apply(Change(state.guard("terms"), fields, drop=offsets)):
        log.error(loss.detail)
