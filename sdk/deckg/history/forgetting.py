"""Erasing visits, and keeping them out afterwards. Call each function inside a transaction."""

from collections.abc import Container, Iterator
from dataclasses import dataclass

from deckg.errors import InputError, UnknownPlaceError
from deckg.geography import Nearby, Position, metres_from
from deckg.history.naming import own_place
from deckg.pack.catalogue import Catalogue, Place
from deckg.pack.identity import ON_THE_PIN, REDRAWN, Alias, Likeness, likeness, name_key
from deckg.store import (
    Store,
    added_places,
    check_ins,
    fixes,
    learning,
    marks,
    messages,
    opinions,
    receipts,
    sources,
)
from deckg.store.check_ins import CheckIn
from deckg.store.marks import ForgottenMarks

NEAREST_PIN = 40.0  # metres within which a nameless visit is taken to be at the nearest place
AROUND = 250.0  # metres from a forgotten place within which waiting fixes are erased


@dataclass(frozen=True)
class Forgotten:
    """What went, and what is left to say that the owner was there."""

    place_id: str | None  # None for everything, and for a place that no catalogue listed
    check_ins: int
    spent: bool  # its mark stays in the ledger, or it could be spent again
    hidden: bool  # it was hidden. Forgotten, it is kept back all the same
    shown_to: list[str]  # the paired devices that have seen it
    name: str | None = None


def unlearn(store: Store) -> None:
    """Drop all that may show visits which have just been taken away from a place."""
    marks.drop_descriptions(store)
    learning.unlearn(store)
    receipts.erase(store)


def undo(store: Store, catalogue: Catalogue | None, check_in_id: int | None) -> CheckIn:
    """Delete one check-in; for None, the one that was added last."""
    undone = check_ins.get(store, catalogue, check_in_id)
    check_ins.remove(store, [undone.id])
    unlearn(store)
    return undone


def forget(store: Store, catalogue: Catalogue, text: str) -> Forgotten:
    """The place that has this id, or all that the history shows under this name."""
    unlisted = _forget_unlisted(store, catalogue, text)
    try:
        place = own_place(store, catalogue, text, or_any=not unlisted)
    except UnknownPlaceError:
        if unlisted:
            unlearn(store)
            return Forgotten(None, unlisted, spent=False, hidden=False, shown_to=[], name=text)
        raise
    deleted, aliases = _erase(store, list(_visits_at(store, catalogue, place)))
    if place.position:
        fixes.blank_around(store, place.position, AROUND)
    alias, is_listed = Alias.of(place.name, place.lat, place.lon), catalogue.rows([place.id])[0] >= 0
    aliases += [alias] if is_listed else [alias, alias.nameless()]
    earlier = [digest for place_id, digest in marks.aliases(store) if place_id == place.id]
    ForgottenMarks(store).add(place.id, earlier + _digests(aliases))
    sources.change_candidates(store, {place.id: None})
    opinions.remove(store, place.id)
    added_places.remove(store, place.id)
    spent, hidden = messages.is_spent(store, place.id), marks.unhide(store, place.id)
    shown_to = messages.forget_confided(store, place.id)
    unlearn(store)
    return Forgotten(place.id, deleted + unlisted, spent, hidden, shown_to, place.name)


def _forget_unlisted(store: Store, catalogue: Catalogue, name: str) -> int:
    """Erase the visits under this name that are at no place, and those that show the owner there too."""
    key = name_key(name)
    named = [visit for visit, other in sources.unlisted_visits(store) if key and name_key(other) == key]
    if not named:
        return 0
    pins = {
        (lat, lon) for *_, lat, lon in sources.of_visits(store, named) if lat is not None and lon is not None
    }
    beside = [visit for pin in pins for visit in _unsettled_at(store, catalogue, pin, name, homes=False)]
    deleted, aliases = _erase(store, [*named, *beside])
    for pin in pins:
        fixes.blank_around(store, pin, AROUND)
    ForgottenMarks(store).add(None, _digests([*aliases, *(alias.nameless() for alias in aliases)]))
    return deleted


def forget_again(store: Store, catalogue: Catalogue, new: Container[int]) -> int:
    """Erase the visits to forgotten places among some check-ins."""
    places = [catalogue.place(row) for row in ForgottenMarks(store).rows(catalogue)]
    visits = [visit for place in places for visit in _visits_at(store, catalogue, place) if visit in new]
    sources.change_candidates(store, {place.id: None for place in places})
    return check_ins.remove(store, visits)


def forget_history(store: Store) -> Forgotten:
    deleted, shown_to = check_ins.remove(store, None), messages.forget_confided(store, None)
    fixes.clear(store)
    learning.clear(store)
    marks.clear(store)
    opinions.remove(store, None)
    added_places.remove(store, None)
    unlearn(store)
    return Forgotten(None, deleted, spent=False, hidden=False, shown_to=shown_to)


def unhide(store: Store, catalogue: Catalogue, text: str) -> str:
    """Let a hidden or forgotten place count again. Returns its id, or the name of an unlisted one."""
    try:
        place_id = own_place(store, catalogue, text).id
    except UnknownPlaceError:
        if ForgottenMarks(store).lift(text, Alias.of(text)):
            return text
        raise
    if not any([marks.unhide(store, place_id), ForgottenMarks(store).lift(place_id)]):
        raise InputError(f"{place_id} is not hidden; `deckg privacy` lists the places that are")
    marks.drop_descriptions(store)
    return place_id


def _visits_at(store: Store, catalogue: Catalogue, place: Place) -> Iterator[int]:
    """The check-ins at a place, and those that nobody has settled and that show the owner there."""
    yield from sources.visits_likely_at(store, place.id)
    if place.position:
        is_sensitive = (row := catalogue.rows([place.id])[0]) < 0 or bool(catalogue.sensitive[row])
        yield from _unsettled_at(store, catalogue, place.position, place.name or "", homes=is_sensitive)


def _unsettled_at(
    store: Store, catalogue: Catalogue, pin: Position, place_name: str, *, homes: bool
) -> Iterator[int]:
    """Without `homes`, visits at the owner's home are spared: it may be above the café."""
    nearby = Nearby(catalogue.lat, catalogue.lon)
    for visit, lat, lon, name, is_home in sources.unsettled_visits(store, pin[0], REDRAWN):
        away = float(metres_from(*pin, lat, lon))
        if is_home and not homes:
            continue
        if name and not is_home:
            is_there = away <= REDRAWN and likeness(name, place_name) >= Likeness.SIMILAR
        else:  # 1 m, since the pack rounds its positions
            is_there = away <= ON_THE_PIN or (
                away <= NEAREST_PIN and not len(nearby.within(lat, lon, away - 1)[0])
            )
        if is_there:
            yield visit


def _erase(store: Store, visits: list[int]) -> tuple[int, list[Alias]]:
    """How many check-ins went, and how the other apps knew their places."""
    known = sources.of_visits(store, visits)
    aliases = [Alias.of_id(foreign_id) for foreign_id, *_ in known if foreign_id]
    aliases += [Alias.of(name, lat, lon) for _, name, lat, lon in known if name]
    return check_ins.remove(store, visits), aliases


def _digests(aliases: list[Alias]) -> list[int]:
    return [digest for alias in aliases for digest in alias.digests()]
