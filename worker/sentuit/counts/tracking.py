"""Adds and removes tracked terms. Each change raises a version that every count is checked by."""

import time
from collections.abc import Iterable

from sentuit.counts.change import Change, microseconds
from sentuit.counts.keys import Keys
from sentuit.counts.state import State, Term
from sentuit.counts.store import Store
from sentuit.counts.terms import MAX_TERMS, term_key
from sentuit.errors import SentuitError


def add_terms(store: Store, texts: Iterable[str]) -> State:
    wanted = {term_key(text): text.strip() for text in reversed(list(texts))}
    while True:
        state = store.state()
        new = {key: text for key, text in wanted.items() if key not in state.live_terms}
        if not new:
            return state
        if len(state.terms) + len(new) > MAX_TERMS:
            raise SentuitError(f"at most {MAX_TERMS:,} terms can be tracked: remove some")
        if half_removed := [key for key in new if key in state.terms]:
            remove_terms(store, [state.terms[key].text for key in half_removed])
            continue
        counting_began = "started:" in state.fields
        since = int(time.time()) if counting_began else None
        change = Change(
            state.guard("terms", "started:"),
            {f"term:{key}": Term(text=new[key], since=since).model_dump_json() for key in new}
            | _next_version(state),
            note_cursors=[f"from:{key}" for key in new if counting_began],
        )
        store.apply(change)


def remove_terms(store: Store, texts: Iterable[str]) -> None:
    """The counts go too: left behind, they would seem to cover the time when none were kept."""
    keys = [tracked_key(store.state(), text) for text in texts]
    for key in keys:
        name = f"term:{key}"
        while term := (state := store.state()).terms.get(key):
            if term.status != "removing":
                removing = term.model_copy(update={"status": "removing"}).model_dump_json()
                store.apply(
                    Change(
                        state.guard("terms"),
                        {name: removing} | _next_version(state),
                        frees_memory=True,
                    )
                )
            elif store.purge(Keys(store.keys.namespace, key), state.guard(name)):
                fields = [name, f"started:{key}", f"from:{key}"]
                fields += [f"back:{key}:{partition}" for partition in state.under(f"back:{key}")]
                store.apply(Change(state.guard(name), drop=fields))


def tracked_key(state: State, text: str) -> str:
    key = term_key(text)
    if key not in state.terms:
        raise SentuitError(
            f"{text!r} is not tracked: `sentuit track list` shows the terms, and "
            "`sentuit track add --backfill` counts a new one"
        )
    return key


def _next_version(state: State) -> dict[str, str | int]:
    """A time, not a count: after a restore from a snapshot, a count would be used twice."""
    return {"terms": max(int(state["terms"]) + 1, microseconds(time.time()))}
