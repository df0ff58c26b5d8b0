"""The place that the owner means by an id or a name."""

import math
from contextlib import suppress

import numpy as np

from deckg.arrays import Ints
from deckg.errors import InputError, UnknownPlaceError
from deckg.geography import metres_from
from deckg.pack.catalogue import Catalogue, Place
from deckg.pack.identity import Likeness, best_likeness
from deckg.pack.keys import runs
from deckg.pack.lists import NO_ROWS, are_in, union
from deckg.store import Store, added_places, check_ins, marks, opinions, sources
from deckg.text import fold, words

HERE = 300.0  # metres within which a position picks one branch of a chain
MAX_WORDS = 32
MAX_CANDIDATES = 500


def find_place(catalogue: Catalogue, text: str, near: tuple[float, float] | None = None) -> Place:
    """A name must leave no doubt: a wrong check-in is worse than a second try."""
    if not text.strip():
        raise InputError("the place's id or name is empty")
    with suppress(UnknownPlaceError):
        return catalogue.place(catalogue.row(text))

    rows = _candidates(catalogue, text, near, slips=False)
    alike = [best_likeness(text, catalogue.names_of(row)) for row in rows]
    best = rows[[grade == max([*alike, Likeness.SIMILAR]) for grade in alike]] if alike else rows
    if len(best) > 1 and near:
        here = best[metres_from(*near, catalogue.lat[best], catalogue.lon[best]) < HERE]
        best = here[:1] if len(here) else best
    if len(best) == 1:
        return catalogue.place(best[0])

    def listing(found: list[int]) -> str:
        return ", ".join(f"{catalogue.ids[row]} ({catalogue.names[row] or 'no name'})" for row in found[:4])

    if len(best):
        raise UnknownPlaceError(
            f"several places are called {text!r}; give an id, or a check-in's position: {listing(list(best))}"
        )
    guesses = list(rows) or list(_candidates(catalogue, text, near, slips=True))
    hint = f"; did you mean {listing(guesses)}?" if guesses else ""
    raise UnknownPlaceError(f"the catalogue has no place with the id or name {text!r}{hint}")


def place_to_visit(
    store: Store, catalogue: Catalogue, text: str, near: tuple[float, float] | None = None
) -> Place:
    """One that the owner has added, by its id or its whole name, or else one of the catalogue."""
    added = added_places.by_id(store)
    if text in added:
        return added[text]
    named = [place for place in added.values() if _is_called(place, text)]
    if near and (here := [place for place in named if _metres(place, near) < HERE]):
        return min(here, key=lambda place: _metres(place, near))
    if len(named) > 1:
        listing = ", ".join(place.id for place in named[:8])
        raise UnknownPlaceError(f"you have added several places called {text!r}; give an id: {listing}")
    if named and not near:
        return named[0]
    try:
        return find_place(catalogue, text, near)
    except UnknownPlaceError:
        if named:
            return named[0]
        raise


def search_added(store: Store, text: str) -> list[Place]:
    """The added places that have the text as id, or each of its words in their name or category."""
    wanted = words(text)
    return [
        place
        for place in added_places.by_id(store).values()
        if text.strip() in (place.id, place.name)
        or (wanted and all(word in fold(f"{place.name} {place.category or ''}") for word in wanted))
    ]


def unlisted_places(store: Store) -> dict[str, Place]:
    """The owner's places that the pack lacks, by id: closed ones, and added ones."""
    return marks.closed_places(store) | added_places.by_id(store)


def described(store: Store, catalogue: Catalogue, ids: list[str]) -> list[Place]:
    rows = catalogue.rows(ids)
    unlisted = unlisted_places(store) if (rows < 0).any() else {}
    return [
        catalogue.place(row) if row >= 0 else unlisted.get(place_id) or Place(place_id)
        for place_id, row in zip(ids, rows.tolist(), strict=True)
    ]


def own_place(store: Store, catalogue: Catalogue, text: str, *, or_any: bool = True) -> Place:
    """One that the owner has visited or marked, or else any. A name must be exact, or a miss goes unseen."""
    ids = {
        *check_ins.places(store),
        *marks.hidden(store),
        *opinions.places(store),
        *opinions.taken_back(store, "rating"),
        *opinions.taken_back(store, "save"),
        *added_places.by_id(store),
    }
    own = {place.id: place for place in described(store, catalogue, sorted(ids))}
    if text in own:
        return own[text]
    # Where the catalogue gives no name, the history shows the one that a visit was imported under.
    imported = {place_id for place_id, name in sources.imported_names(store) if words(name) == words(text)}
    named = [p for p in own.values() if (_is_called(p, text) if p.name else p.id in imported)]
    if len(named) > 1:
        listing = ", ".join(place.id for place in named[:8])
        raise InputError(f"several of your places are called {text!r}; give an id: {listing}")
    if named:
        return named[0]
    if not or_any:
        raise UnknownPlaceError(f"none of your places is called {text!r}")
    place = find_place(catalogue, text)
    if place.id != text and runs(text) not in map(runs, catalogue.names_of(catalogue.row(place.id))):
        raise UnknownPlaceError(f"no place is called {text!r}; did you mean {place.id} ({place.name})?")
    return place


def _is_called(place: Place, text: str) -> bool:
    return (words(place.name or "") or place.name) == (words(text) or text)


def _metres(place: Place, position: tuple[float, float]) -> float:
    return float(metres_from(*position, *place.position)) if place.position else math.inf


def _candidates(catalogue: Catalogue, text: str, near: tuple[float, float] | None, *, slips: bool) -> Ints:
    """Rows with each word in a name or in their category. Whole names come first, and then the nearest."""
    index, wanted = catalogue.name_index, runs(text)[:MAX_WORDS]
    named = [
        union(index.having([word]), index.beginning(word), index.misspelt(word) if slips else NO_ROWS)
        for word in wanted
    ]
    rows = union(NO_ROWS, *named)
    for word, some in zip(wanted, named, strict=True):
        holds = are_in(rows, some)
        with suppress(InputError):
            holds |= catalogue.in_category(word).take(rows)
        rows = rows[holds]
    rows = union(rows, whole := index.called(wanted))
    metres = metres_from(*near, catalogue.lat[rows], catalogue.lon[rows]) if near else rows
    return rows[np.lexsort([metres, ~are_in(rows, whole)])[:MAX_CANDIDATES]]
