"""Adds and removes tracked terms and subjects."""

from collections.abc import Iterable, Mapping
from urllib.parse import unquote

from msgspec.structs import replace

from sentuit.counting.queries import check_term, parse
from sentuit.counting.scope import MAX_TERMS, Measure, Term, not_tracked, term_name
from sentuit.errors import SentuitError
from sentuit.store.change import Change
from sentuit.store.client import Store
from sentuit.store.state import Field, State


def add_terms(store: Store, texts: Iterable[str], measure: Measure = "towards") -> None:
    """A term that is tracked already, or a subject of that name, stays as it is."""
    wanted: dict[str, Term] = {}
    for text in texts:
        wanted.setdefault(term_name(text), Term(text.strip(), None, measure=measure))
    tracked = store.state().live_terms
    for name, term in wanted.items():
        if name in tracked:
            _refuse_other_meaning(tracked[name], term)
        else:
            check_term(term.text)
    ensure_tracked(store, wanted)


def add_subject(store: Store, text: str, query: str, measure: Measure = "towards") -> None:
    name, subject = term_name(text), Term(text.strip(), None, query=query.strip(), measure=measure)
    parse(query)
    _refuse_other_meaning(ensure_tracked(store, {name: subject}).terms[name], subject)


def ensure_tracked(store: Store, wanted: Mapping[str, Term]) -> State:
    """Counts those that are missing from now on. Returns a state that holds them all."""
    while True:
        state = store.state()
        missing = {name: term for name, term in wanted.items() if name not in state.live_terms}
        if not missing:
            return state
        if len(state.live_terms) < len(state.terms):
            finish_removals(store)
            continue
        if len(state.terms) + len(missing) > MAX_TERMS:
            raise SentuitError(f"at most {MAX_TERMS:,} terms can be tracked: remove some")
        since = int(store.clock()) if state.started() else None
        new = {
            name: replace(each, since=since, status="counting") for name, each in missing.items()
        }
        change = change_of_terms(store, state, new, Field.STARTED.of(""))
        change.note_cursors = [Field.COUNTED_FROM.of(name) for name in new if since]
        store.apply(change)


def restore_terms(store: Store, known: State, stored: State) -> None:
    """Puts back the terms that a worker knew, if Redis was wiped or went back to a snapshot."""
    went_back = stored.epoch != known.epoch or stored.terms_version < known.terms_version
    # A worker that was frozen may have missed a removal, and must not undo it.
    if went_back and stored.last_removal <= known.last_removal:
        if stored.last_removal < known.last_removal:
            store.apply(Change({}, {Field.LAST_REMOVAL: known.last_removal}))
        ensure_tracked(store, known.live_terms)


def remove_terms(store: Store, texts: Iterable[str]) -> None:
    """Deletes their counts too. If a term came back, those would hide that it has a gap."""
    state = store.state()
    names = {tracked_name(state, text) for text in texts}
    while live := names & state.live_terms.keys():
        marked = {name: replace(state.terms[name], status="removing") for name in live}
        change = change_of_terms(store, state, marked)
        change.set[Field.LAST_REMOVAL] = change.set[Field.TERMS_VERSION]
        change.even_if_full = True
        store.apply(change)
        state = store.state()
    finish_removals(store)


def finish_removals(store: Store) -> None:
    """Deletes the keys, and then the fields, of all the terms that are marked as being removed."""

    def is_doomed(key_or_field: str) -> bool:
        name = key_or_field.removeprefix(store.keys.prefix).split(":")[1]
        return unquote(name) in doomed

    while doomed := (state := store.state()).terms.keys() - state.live_terms.keys():
        expect = state.guard(Field.TERMS_VERSION)
        if store.purge(store.keys.all_terms, is_doomed, expect):
            fields = state.names(Field.TERM, Field.STARTED, Field.COUNTED_FROM, Field.BACKFILL)
            store.apply(Change(expect, drop=list(filter(is_doomed, fields))))


def tracked_name(state: State, text: str) -> str:
    if (name := term_name(text)) not in state.terms:
        raise not_tracked(text)
    return name


def change_of_terms(store: Store, state: State, terms: Mapping[str, Term], *guards: str) -> Change:
    """Stores these terms, and raises the version that every batch of counts is checked against."""
    # The version is a time, since a serial number would repeat after Redis went back to a snapshot.
    version = max(state.terms_version + 1, int(1e6 * store.clock()))
    change = Change(state.guard(Field.TERMS_VERSION, *guards), {Field.TERMS_VERSION: version})
    change.set |= {Field.TERM.of(name): term for name, term in terms.items()}
    return change


def _refuse_other_meaning(tracked: Term, wanted: Term) -> None:
    """A term that counts the tone may be added again without `--tone`, and stays as it is."""
    if wanted.query and wanted.query != tracked.query:
        how = f"as the subject {tracked.query!r}" if tracked.query else "as a plain term"
    elif wanted.measure == "tone" != tracked.measure:
        how = "by the polarity towards it"
    else:
        return
    raise SentuitError(
        f"{tracked.text!r} is already tracked, {how}: choose another name, or first remove it and "
        "its counts with `sentuit track remove`"
    )
