"""Which place of one list is which of another. Ids prove little, since sources renumber and reuse them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from deckg.arrays import Floats, Ints, Mask, positions
from deckg.geography import Nearby, metres_from
from deckg.pack.names import Likeness, likeness, name_key
from deckg.pack.texts import Texts, hashes

# Metres.
SAME_DOOR = 25.0
TWINS = 50.0  # between namesakes that nobody could tell apart
REDRAWN = 150.0  # that a pin may move, as when a point becomes a building's outline

_RIVALS = 8  # the nearest places that are considered


@dataclass(frozen=True, eq=False)
class PlaceList:
    """n places. A missing name is "", and a missing position NaN."""

    ids: Sequence[str] | Texts
    names: Sequence[str] | Texts
    latitude: Floats
    longitude: Floats


def successors(old: PlaceList, new: PlaceList) -> Ints:
    """(len(old),) each old place's row in `new`, or -1. No two places get the same row."""
    pairing = _Pairing(old, new)
    if not len(old.ids) or not len(new.ids):
        return pairing.rows
    old_names, new_names = hashes(old.names), hashes(new.names)
    by_id = _rows_in(hashes(new.ids), hashes(old.ids))
    moved = metres_from(old.latitude, old.longitude, new.latitude[by_id], new.longitude[by_id])
    same_name = old_names == new_names[by_id]

    # The surest evidence goes first. An unknown distance is never too far.
    pairing.take(by_id, same_name & ~(moved > SAME_DOOR))
    pairing.take_closest(pairing.namesakes())
    pairing.take(by_id, same_name & (old_names != hash("")))
    pairing.take(
        _rows_in(new_names, old_names), _is_only(old_names, old_names) & _is_only(new_names, old_names)
    )
    pairing.take(by_id, ~(moved > REDRAWN))
    pairing.take_closest(pairing.renamed())
    return pairing.rows


def has_twin(names: Iterable[str], lat: Floats, lon: Floats) -> Mask:
    """(n,) whether another place has the same name, and is next door or has no position to tell."""
    keys = hashes(name and name_key(name) for name in names)
    named, twin = keys != hash(""), np.zeros(len(keys), bool)
    rows = np.flatnonzero(named & ~_is_only(keys, keys))
    twin[rows] = np.isin(keys[rows], keys[rows][np.isnan(lat[rows])])
    rows = rows[np.lexsort([lat[rows], keys[rows]])]
    # Each is compared with the next namesake to the north, then the next but one, while they are near.
    south, step = np.flatnonzero(~twin[rows]), 1
    while len(south := south[south + step < len(rows)]):
        one, other = rows[south], rows[south + step]
        in_reach = (keys[one] == keys[other]) & (metres_from(lat[one], 0, lat[other], 0) <= TWINS)
        near = in_reach & (metres_from(lat[one], lon[one], lat[other], lon[other]) <= TWINS)
        twin[one[near]] = twin[other[near]] = True
        if step > 16 * _RIVALS:  # no real chain has so many branches on one parallel
            twin[np.isin(keys, keys[one[in_reach]])] = True
            break
        south, step = south[in_reach], step + 1
    return twin


class _Pairing:
    def __init__(self, old: PlaceList, new: PlaceList) -> None:
        self._old, self._new = old, new
        self.rows = np.full(len(old.ids), -1)
        self._taken = np.zeros(len(new.ids), bool)

    def take(self, proposed: Ints, agreed: Mask) -> None:
        """`proposed` is (len(old),) new rows or -1."""
        free = np.flatnonzero(agreed & (proposed >= 0) & (self.rows < 0) & ~self._taken[proposed])
        rows, first = np.unique(proposed[free], return_index=True)
        self.rows[free[first]], self._taken[rows] = rows, True

    def take_closest(self, pairs: Iterable[tuple[float, int, int]]) -> None:
        for _, old_row, new_row in sorted(pairs):
            if self.rows[old_row] < 0 and not self._taken[new_row]:
                self.rows[old_row], self._taken[new_row] = new_row, True

    def namesakes(self) -> Iterator[tuple[float, int, int]]:
        """Metres, old row and new row, for the places left that are near a namesake."""
        old_rows = _by_name(self._old, np.flatnonzero(self.rows < 0))
        for key, rows in _by_name(self._new, np.flatnonzero(~self._taken)).items():
            if key in old_rows:
                yield from self._near(old_rows[key], np.array(rows), REDRAWN if key else SAME_DOOR)

    def renamed(self) -> Iterator[tuple[float, int, int]]:
        """The same, for places at one door whose names are alike: "Kappeli" and "Ravintola Kappeli"."""
        left = np.flatnonzero(self.rows < 0).tolist()
        for pair in self._near(left, np.flatnonzero(~self._taken), SAME_DOOR):
            if likeness(self._old.names[pair[1]], self._new.names[pair[2]]) >= Likeness.SIMILAR:
                yield pair

    def _near(self, old_rows: list[int], new_rows: Ints, reach: float) -> Iterator[tuple[float, int, int]]:
        nearby = Nearby(self._new.latitude[new_rows], self._new.longitude[new_rows])
        for row in old_rows:
            found, metres = nearby.within(self._old.latitude[row], self._old.longitude[row], reach)
            for i in np.argsort(metres, kind="stable")[:_RIVALS]:
                yield float(metres[i]), row, int(new_rows[found[i]])


def _by_name(listing: PlaceList, rows: Ints) -> dict[str, list[int]]:
    groups = defaultdict(list)
    for row in rows.tolist():
        groups[name_key(listing.names[row])].append(row)
    return groups


def _rows_in(values: Ints, wanted: Ints) -> Ints:
    order = np.argsort(values, kind="stable")
    found = positions(values[order], wanted)
    return np.where(found >= 0, order[found], -1)


def _is_only(names: Ints, wanted: Ints) -> Mask:
    """Whether each of `wanted` is a name, and occurs just once among `names`."""
    distinct, counts = np.unique(names, return_counts=True)
    return np.isin(wanted, distinct[(counts == 1) & (distinct != hash(""))])
