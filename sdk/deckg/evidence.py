"""What the owner has done and said, read from the store and put on the pack's rows."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from deckg.arrays import Ints
from deckg.cache import Cached
from deckg.errors import InputError
from deckg.home import HomeFolder
from deckg.pack.catalogue import CATEGORY_SEPARATOR, NOTHING, Catalogue
from deckg.pack.hours import offsets_at
from deckg.ranking.indexed_pack import IndexedPack
from deckg.ranking.visits import Visits
from deckg.store import added_places, check_ins, opinions, sources
from deckg.store.check_ins import TimelineEntry

MAX_LEARNED_FROM = 100_000  # the latest visits: ten a day for 27 years


@dataclass(frozen=True, eq=False)
class Said:
    """See `Inputs`."""

    liked: Ints
    disliked: Ints
    elsewhere: Ints


class Evidence:
    """Each piece is read again only when a table behind it has changed, in any process."""

    def __init__(self, home: HomeFolder) -> None:
        self._home, self._store = home, home.store
        self._rows: Cached[dict[str | None, int]] = Cached()
        self._kinds: Cached[dict[str, int]] = Cached()
        self._said: Cached[Said] = Cached()
        self._visits: Cached[Visits] = Cached()
        self._read: tuple[object, int, Visits] | None = None  # the last reading, up to a check-in's id

    def visits(self, indexed: IndexedPack, revisions: dict[str, int]) -> Visits:
        past = indexed, revisions["revised_check_ins"]
        return self._visits.get((past, revisions["check_ins"]), lambda: self._load_visits(indexed, past))

    def said(self, indexed: IndexedPack, revisions: dict[str, int]) -> Said:
        state = indexed, revisions["opinions"], revisions["added_places"], revisions["sources"]
        return self._said.get(state, lambda: self._load_said(indexed))

    def _load_visits(self, indexed: IndexedPack, past: object) -> Visits:
        """Check-ins that only extend the history are added to the last reading."""
        read, last, visits = self._read, check_ins.last_id(self._store), None
        if read and read[0] == past and len(before := read[2]):
            later = check_ins.continuation(self._store, read[1], last, float(before.times[-1]))
            visits = None if later is None else before + self._on_rows(indexed, later)
        if visits is None:
            visits = self._on_rows(indexed, check_ins.timeline(self._store, MAX_LEARNED_FROM, last))
        self._read = past, last, (visits := visits[-MAX_LEARNED_FROM:])
        return visits

    def _on_rows(self, indexed: IndexedPack, visits: list[TimelineEntry]) -> Visits:
        """A visit to a place that the pack no longer has still counts by its position."""
        catalogue, row_of = indexed.catalogue, self._rows.get(indexed, dict)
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
        kind_of = self._kinds.get(indexed, dict)
        kind_of.update({label: _kind(catalogue, label) for label in set(labels) - kind_of.keys()})
        kinds = np.array([kind_of[label] for label in labels], np.int64)
        liked, disliked = (np.sort(rows[(rows >= 0) & which]) for which in (is_liked, ~is_liked))
        return Said(liked, disliked, kinds[kinds != NOTHING])


def _kind(catalogue: Catalogue, label: str) -> int:
    """The catalogue's category for another app's label, or NOTHING."""
    with suppress(InputError):
        found = catalogue.matching_categories(label.split(CATEGORY_SEPARATOR)[-1]) if label else [NOTHING]
        return max(found, key=lambda category: catalogue.sizes[category])
    return NOTHING
