"""The owner's say: likes, dislikes, saved places and added ones. Call each function inside a transaction."""

import time
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import numpy as np

from deckg.errors import InputError, UnknownPlaceError
from deckg.geography import Nearby, Position, metres_from
from deckg.history.forgetting import unlearn
from deckg.history.formats import Visit
from deckg.history.naming import described, find_place, own_place
from deckg.pack.catalogue import Catalogue, Place
from deckg.pack.identity import REDRAWN, SAME_DOOR, TWINS, name_key
from deckg.store import Store, added_places, check_ins, learning, marks, opinions, sources
from deckg.store.sources import LOW_RATING, Verdict
from deckg.text import tidy

MAX_NAME, MAX_NOTE = 200, 2_000  # characters
MAX_ADDED = 5_000  # places
HIGH_RATING = 4  # stars out of 5, from which a review counts as a like


@dataclass(frozen=True)
class Opinion:
    """The owner's word on a place."""

    place: Place
    liked: bool | None = None  # False for a dislike
    saved_at: datetime | None = None  # None unless it is saved
    note: str | None = None


def read(store: Store, catalogue: Catalogue, place_ids: list[str]) -> list[Opinion]:
    likings, saved = opinions.likings(store), opinions.saved(store)

    def opinion(place: Place) -> Opinion:
        at, note = saved.get(place.id, (None, None))
        saved_at = None if at is None else datetime.fromtimestamp(round(at), UTC).astimezone(catalogue.clock)
        return Opinion(place, likings.get(place.id), saved_at, note)

    return list(map(opinion, described(store, catalogue, place_ids)))


def meant(store: Store, catalogue: Catalogue, text: str) -> str:
    """The id of a place, given by id or name. Among namesakes it is the one that the owner has."""
    if catalogue.rows([text])[0] >= 0:
        return text
    try:
        return own_place(store, catalogue, text, or_any=False).id
    except UnknownPlaceError:
        return find_place(catalogue, text).id


def rate(store: Store, place_id: str, liked: bool | None) -> None:
    before = opinions.likings(store).get(place_id)
    if before is None and liked is None:
        return
    opinions.rate(store, place_id, liked)
    if before != liked and (before is not None or liked is False):  # what was learned says otherwise
        learning.unlearn(store)
        marks.drop_descriptions(store)


def save(store: Store, place_id: str, note: str | None) -> None:
    if note and len(note) > MAX_NOTE:
        raise InputError(f"a note has at most {MAX_NOTE:,} characters, and this one has {len(note):,}")
    opinions.save(store, place_id, time.time(), note)


def unsave(store: Store, place_id: str) -> None:
    opinions.unsave(store, place_id)
    marks.drop_descriptions(store)


def take_imported(store: Store, said: list[tuple[str, Visit]]) -> None:
    """Another app's saved places and reviews, by place. What the owner has said or taken back here stands."""
    saved = {*opinions.saved(store), *opinions.taken_back(store, "save")}
    rated = {*opinions.likings(store), *opinions.taken_back(store, "rating")}
    for place_id, visit in said:
        if visit.saved and place_id not in saved:
            at = visit.when.timestamp() if visit.when else time.time()
            opinions.save(store, place_id, at, visit.note[:MAX_NOTE])
            saved.add(place_id)
        if (1 <= visit.rating < LOW_RATING or HIGH_RATING <= visit.rating <= 5) and place_id not in rated:
            rate(store, place_id, visit.rating >= HIGH_RATING)
            rated.add(place_id)


def add_place(
    store: Store, catalogue: Catalogue, name: str, position: Position, category: str | None
) -> Place:
    """Adding a place again, under its name and next to its position, gives the one that is there."""
    name, category = tidy(name), tidy(category or "") or None
    if not name or max(len(name), len(category or "")) > MAX_NAME:
        raise InputError(
            f"a place needs a name, and its name and category at most {MAX_NAME} characters each"
        )
    added = added_places.by_id(store)
    for place in added.values():
        if _is_same(place, name, position):
            if category:
                added_places.set_category(store, place.id, category)
            return replace(place, category=category or place.category)
    if len(added) >= MAX_ADDED:
        raise InputError(f"a device keeps at most {MAX_ADDED:,} added places; remove one first")
    place = added_places.add(store, name, position, category)
    match_to_added(store, catalogue)
    return place


def match_to_added(store: Store, catalogue: Catalogue, only: Collection[int] | None = None) -> None:
    """Settle the sources at added places: by name, or if nameless, where no listed place is nearer."""
    if not (added := list(added_places.by_id(store).values())):
        return
    nearby = Nearby(*np.array([place.position for place in added]).T)
    for number, source, _ in sources.unsettled(store, only):
        rows, metres = nearby.within(source.lat, source.lon, REDRAWN if source.name else SAME_DOOR)
        for away, row in sorted(zip(metres.tolist(), rows.tolist(), strict=True)):
            if source.name:
                is_there = name_key(source.name) == name_key(added[row].name or "") != ""
            else:
                is_there = not (
                    metres_from(source.lat, source.lon, catalogue.lat, catalogue.lon) < away
                ).any()
            if is_there and not (source.private or source.overnight):
                sources.decide(store, number, Verdict.OWNER, added[row].id)
                break


def remove_place(store: Store, place_id: str) -> Place:
    """Its check-ins stay, by their positions alone, and no later pack matches them."""
    if (place := added_places.by_id(store).get(place_id)) is None:
        raise InputError(f"{place_id} is the catalogue's, and not one that you added; dislike it instead")
    sources.detach(store, place_id)
    check_ins.detach(store, place_id)
    opinions.remove(store, place_id)
    marks.unhide(store, place_id)
    added_places.remove(store, place_id)
    unlearn(store)
    return place


def _is_same(place: Place, name: str, position: Position) -> bool:
    assert place.name and place.position
    is_namesake = (name_key(place.name) or place.name) == (name_key(name) or name)
    return is_namesake and bool(metres_from(*position, *place.position) <= TWINS)
