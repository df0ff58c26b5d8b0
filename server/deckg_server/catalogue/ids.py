"""A place keeps the id under which the city first listed it, whatever its source calls it later."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import compress, count
from pathlib import Path

import numpy as np

from deckg import wire
from deckg.arrays import Floats, Ints, Mask
from deckg.errors import ProtocolError, StoreError
from deckg.files import read_at_most
from deckg.pack.catalogue import Catalogue
from deckg.pack.format import MAX_UNPACKED_BYTES
from deckg.pack.identity import PlaceList, successors
from deckg_server.catalogue.tables import Places

FORMAT = 1


@dataclass(frozen=True, eq=False)
class KnownPlaces:
    """Every place that a city has listed, as its source last gave it. No id is ever given out again."""

    pack_version: int  # of the build that wrote this
    ids: list[str]
    source_ids: list[str]
    names: list[str]
    lat: Floats
    lon: Floats
    closed: Mask
    format: int = FORMAT

    def __post_init__(self) -> None:
        columns = (self.source_ids, self.names, self.lat, self.lon, self.closed)
        if any(len(column) != len(self.ids) for column in columns):
            raise ValueError("a column has the wrong length")

    def including(self, catalogue: Catalogue) -> "KnownPlaces":
        """With the places of a pack that was built without this record."""
        known = set(self.ids)
        rows = [row for row, place_id in enumerate(catalogue.ids) if place_id not in known]
        ids, names = list(catalogue.ids), list(catalogue.names)
        ids, names = [ids[row] for row in rows], [names[row] for row in rows]
        more = PlaceList(ids, names, catalogue.lat[rows], catalogue.lon[rows])
        return self._with(np.arange(len(self.ids)), self.closed, ids, more)

    def identify(self, places: Places, pack_version: int) -> tuple[Places, "KnownPlaces"]:
        """`places` under the city's ids, and the record to keep with their build."""
        rows = np.full(len(self.ids), -1)
        for known in (~self.closed, self.closed):  # one that returns takes no open place's successor
            free = np.delete(np.arange(len(places)), rows[rows >= 0])
            found = _successors(self._listing(np.flatnonzero(known)), _part(listing_of(places), free))
            rows[known] = np.append(free, -1)[found]
        earlier = np.full(len(places), -1)
        earlier[rows[rows >= 0]] = np.flatnonzero(rows >= 0)
        fresh = iter(unused_ids(compress(places.ids, earlier < 0), self.ids))
        city_ids = [self.ids[row] if row >= 0 else next(fresh) for row in earlier.tolist()]
        gone = np.flatnonzero(rows < 0)
        record = self._with(gone, np.ones(len(gone), bool), city_ids, listing_of(places))
        return replace(places, ids=city_ids), replace(record, pack_version=pack_version)

    def _listing(self, rows: Ints) -> PlaceList:
        return _part(PlaceList(self.source_ids, self.names, self.lat, self.lon), rows)

    def _with(self, rows: Ints, closed: Mask, ids: list[str], listed: PlaceList) -> "KnownPlaces":
        """Some of these places, and open ones."""
        kept = self._listing(rows)
        return KnownPlaces(
            pack_version=self.pack_version,
            ids=[self.ids[row] for row in rows] + ids,
            source_ids=[*kept.ids, *listed.ids],
            names=[*kept.names, *listed.names],
            lat=np.concatenate([kept.latitude, listed.latitude]),
            lon=np.concatenate([kept.longitude, listed.longitude]),
            closed=np.pad(closed, (0, len(ids))),
        )


def read_known_places(path: Path) -> KnownPlaces:
    if not path.exists():
        return KnownPlaces(0, [], [], [], np.zeros(0), np.zeros(0), np.zeros(0, bool))
    try:
        known = wire.decode(read_at_most(path, MAX_UNPACKED_BYTES), KnownPlaces)
    except ProtocolError as error:
        raise StoreError(
            f"{path} is damaged ({error}); restore a backup, or delete it to forget the ids of closed places"
        ) from error
    if known.format != FORMAT:
        raise StoreError(f"{path} has format {known.format} and this release reads {FORMAT}; upgrade deckg")
    return known


def listing_of(places: Places) -> PlaceList:
    return PlaceList(places.ids, places.names, places.lat, places.lon)


def unused_ids(wanted: Iterable[str], taken: Iterable[str]) -> list[str]:
    """Each of `wanted` as it is or, if it is taken, with an ending: 7 becomes 7~2."""
    ids, taken = list(wanted), set(taken)
    used = taken.union(ids)
    for row, place_id in enumerate(ids):
        if place_id in taken:
            ids[row] = next(other for n in count(2) if (other := f"{place_id}~{n}") not in used)
            used.add(ids[row])
    return ids


def _successors(old: PlaceList, new: PlaceList) -> Ints:
    """Once a source has renumbered most of its places, an id that two of them share is a coincidence."""
    rows = successors(old, new)
    kept_id = [old.ids[i] == new.ids[row] for i, row in enumerate(rows.tolist()) if row >= 0]
    if 2 * sum(kept_id) >= len(kept_id):
        return rows
    return successors(replace(old, ids=[""] * len(rows)), new)


def _part(listing: PlaceList, rows: Ints) -> PlaceList:
    ids, names = ([column[row] for row in rows.tolist()] for column in (listing.ids, listing.names))
    return PlaceList(ids, names, listing.latitude[rows], listing.longitude[rows])
