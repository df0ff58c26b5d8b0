"""What the owner has done and said, read from the store and put on the pack's rows."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from deckg import wire
from deckg.arrays import Ints
from deckg.cache import Cached
from deckg.errors import InputError
from deckg.geography import IN_TOWN, metres_from
from deckg.home import HomeFolder
from deckg.pack.catalogue import NOTHING, Catalogue, Edge, Place
from deckg.pack.hours import offsets_at
from deckg.protocol.disclosures import Gradient
from deckg.ranking.indexed_pack import IndexedPack
from deckg.ranking.partners import places_in
from deckg.ranking.visits import FIRST_ADDED, Visits
from deckg.search.fitting import fit
from deckg.search.index import SearchIndex
from deckg.store import added_places, check_ins, learning, opinions, sources
from deckg.store.check_ins import TimelineEntry

MAX_LEARNED_FROM = 100_000  # the latest visits: ten a day for 27 years
MAX_LABELS = 100  # other apps' categories that are looked up, the commonest first
_SAMPLE = 256  # places; rows are in the order of a hash, so the first ones lie all over the city


@dataclass(frozen=True, eq=False)
class Said:
    """See `Inputs`."""

    liked: Ints
    disliked: Ints
    elsewhere: Ints
    saved: Ints
    added: tuple[Place, ...]


class OwnerEvidence:
    """Each piece is read again only when a table behind it has changed, in any process."""

    def __init__(self, home: HomeFolder) -> None:
        self._home, self._store = home, home.store
        self._rows: Cached[dict[str | None, int]] = Cached()
        self._kinds: Cached[dict[str, int]] = Cached()
        self._said: Cached[Said] = Cached()
        self._partners: Cached[dict[str, Ints]] = Cached()
        self._visits: Cached[Visits] = Cached()
        self._read: tuple[object, int, Visits] | None = None  # the last reading, up to a check-in's id

    def visits(self, indexed: IndexedPack, revisions: dict[str, int], added: tuple[Place, ...]) -> Visits:
        past = indexed, added, revisions["revised_check_ins"]
        state = past, revisions["check_ins"]
        return self._visits.get(state, lambda: self._load_visits(indexed, added, past))

    def said(self, indexed: IndexedPack, revisions: dict[str, int]) -> Said:
        state = indexed, revisions["opinions"], revisions["added_places"], revisions["sources"]
        return self._said.get(state, lambda: self._load_said(indexed))

    def partners(self, indexed: IndexedPack, revisions: dict[str, int]) -> dict[str, Ints]:
        def load() -> dict[str, Ints]:
            bodies = learning.gradients(self._store).items()
            return {name: places_in(indexed.catalogue, wire.decode(body, Gradient)) for name, body in bodies}

        return self._partners.get((indexed, revisions["gradients"]), load)

    def _load_visits(self, indexed: IndexedPack, added: tuple[Place, ...], past: object) -> Visits:
        """Check-ins that only extend the history are added to the last reading."""
        read, last, visits = self._read, check_ins.last_id(self._store), None
        if read and read[0] == past and len(before := read[2]):
            later = check_ins.continuation(self._store, read[1], last, float(before.times[-1]))
            visits = None if later is None else before + self._on_rows(indexed, added, later)
        if visits is None:
            visits = self._on_rows(indexed, added, [])
            for page in check_ins.timeline(self._store, MAX_LEARNED_FROM, last):
                visits = self._on_rows(indexed, added, page[::-1]) + visits
        self._read = past, last, (visits := visits[-MAX_LEARNED_FROM:])
        return visits

    def _on_rows(self, indexed: IndexedPack, added: tuple[Place, ...], visits: list[TimelineEntry]) -> Visits:
        """A visit to a place that the pack no longer has still counts by its position."""
        catalogue = indexed.catalogue
        row_of = self._rows.get(
            (indexed, added), lambda: {p.id: FIRST_ADDED - i for i, p in enumerate(added)}
        )
        ids = [place_id for place_id in {visit[0] for visit in visits} if place_id and place_id not in row_of]
        row_of.update(zip(ids, catalogue.rows(ids).tolist(), strict=True))
        places = np.array([row_of.get(visit[0], -1) for visit in visits], np.int64)
        times, lat, lon = np.array([visit[1:] for visit in visits], np.float64).reshape(-1, 3).T
        listed = places >= 0
        lat[listed], lon[listed] = catalogue.lat[places[listed]], catalogue.lon[places[listed]]
        return Visits(places, times, offsets_at(times, catalogue.clock), lat, lon)

    def _load_said(self, indexed: IndexedPack) -> Said:
        catalogue, likings = indexed.catalogue, opinions.likings(self._store)
        rows, is_liked = catalogue.rows(likings), np.array(list(likings.values()), bool)
        added = [place for place in added_places.by_id(self._store).values() if likings.get(place.id, True)]
        labels = [*sources.categories_elsewhere(self._store), *(place.category or "" for place in added)]
        liked, disliked = (np.sort(rows[(rows >= 0) & which]) for which in (is_liked, ~is_liked))
        saved = np.setdiff1d(catalogue.rows(opinions.saved(self._store)), [-1])
        in_town = tuple(place for place in added if _is_in_town(catalogue, place))
        return Said(liked, disliked, self._kinds_of(indexed, labels), saved, in_town)

    def _kinds_of(self, indexed: IndexedPack, labels: list[str]) -> Ints:
        (catalogue, index), kind_of = self._home.searchable(), self._kinds.get(indexed, dict)
        for label, _ in Counter(filter(None, labels)).most_common(MAX_LABELS):
            if label not in kind_of and catalogue is indexed.catalogue:  # or a new pack has just come
                kind_of[label] = _kind(catalogue, index, label)
        kinds = np.array([kind_of.get(label, NOTHING) for label in labels], np.int64)
        return kinds.compress(kinds != NOTHING)


def _is_in_town(catalogue: Catalogue, place: Place) -> bool:
    assert place.position
    metres = metres_from(*place.position, catalogue.lat[:_SAMPLE], catalogue.lon[:_SAMPLE])
    return bool((metres < IN_TOWN).any() or np.isnan(metres).all())


def _kind(catalogue: Catalogue, index: SearchIndex, label: str) -> int:
    """The commonest category among the places that best fit another app's label, or NOTHING."""
    try:
        found = fit(catalogue, index, label.rpartition(">")[2], names=False)
    except InputError:  # it is no request
        return NOTHING
    kinds = catalogue.edges[Edge.CATEGORY].take(found.rows[found.bonuses == 0])
    return int(np.bincount(kinds, minlength=NOTHING + 1).argmax())
