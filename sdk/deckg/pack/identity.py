"""Which place is which: by name, from one list to the next, and by a digest that shows neither.

Ids prove little, since sources renumber and reuse them.
"""

import hashlib
import math
import re
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import lru_cache
from itertools import product

import numpy as np

from deckg.arrays import Floats, Ints, Mask, positions
from deckg.geography import METRES_A_DEGREE, Nearby, metres_from
from deckg.pack.texts import Texts, hashes
from deckg.text import loose_words, phrase_set, stems, words


class Likeness(IntEnum):
    DIFFERENT = 0
    RELATED = 1  # "Stockmann" and "Stockmann Herkku": worth asking about
    SIMILAR = 2  # "Kappeli" and "Ravintola Kappeli", or a slip of the pen
    SAME = 3


# Words that say what kind of place it is, not which. Each line is one kind.
_KINDS = """
    restaurant ravintola restaurang ristorante restaurante restauracja trattoria bistro pizzeria
    cafe caffe coffee kahvila kaffee kafe cafeteria kawiarnia
    bar pub baari
    hotel hotelli hotell hostel
    museum museo musee museu muzeum taidemuseo
    park parc parque parco
    theatre theater teatteri teatro
    shop store market supermarket"""
_KIND_OF = {word: kind for kind, line in enumerate(_KINDS.splitlines()) for word in phrase_set(line)}
_FILLERS = phrase_set("the le la el il de der die das oy ab ltd inc gmbh")
_LABEL = re.compile(
    r"(wpt?|waypoint|point|pin|dropped pin|mark|unknown( location| place)?)?[\d\W]*", re.IGNORECASE
)
_HOMES = phrase_set(
    "home my_home my_house koti hem zuhause zu_hause casa maison thuis work my_work my_office"
)


def name_key(name: str) -> str:
    return "".join(words(name))


def is_label(name: str) -> bool:
    """Whether a GPS unit made the name up, as in "001" or "WPT 12"."""
    return _LABEL.fullmatch(name) is not None


def is_home_or_work(name: str) -> bool:
    return " ".join(stems(name)) in _HOMES


@lru_cache(maxsize=10_000)
def _telling_words(name: str) -> list[str]:
    return [word for word in stems(" ".join(loose_words(name))) if word not in _FILLERS]


def best_likeness(name: str, others: list[str]) -> Likeness:
    """For a place that goes by several names."""
    return max((likeness(name, other) for other in others), default=Likeness.DIFFERENT)


def likeness(name: str, other: str) -> Likeness:
    from rapidfuzz.fuzz import ratio

    first, second = _telling_words(name), _telling_words(other)
    if not first or not second:
        return Likeness.DIFFERENT
    if "".join(first) == "".join(second) or sorted(first) == sorted(second):
        return Likeness.SAME
    own, others = ([word for word in label if word not in _KIND_OF] for label in (first, second))
    if not own or not others:
        return Likeness.DIFFERENT
    kinds, other_kinds = ({_KIND_OF[word] for word in label if word in _KIND_OF} for label in (first, second))
    same_kind = not kinds or not other_kinds or not kinds.isdisjoint(other_kinds)
    same_numbers = re.findall(r"\d+", "".join(own)) == re.findall(r"\d+", "".join(others))
    closeness = ratio("".join(own), "".join(others))
    if closeness >= 90 and same_kind and same_numbers:
        return Likeness.SIMILAR
    if closeness >= 75 or set(own) <= set(others) or set(others) <= set(own):
        return Likeness.RELATED
    return Likeness.DIFFERENT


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


ON_THE_PIN = 10.0  # metres


@dataclass(frozen=True)
class Alias:
    """A name at a position. Two are alike if they share the name, and lie in neighbouring squares.

    Its digests are no secret from someone who holds the card and can guess the place.
    """

    name: str  # folded; "" if there is none
    lat: float = math.nan
    lon: float = math.nan

    @classmethod
    def of(cls, name: str | None, lat: float | None = None, lon: float | None = None) -> "Alias":
        located = (math.nan, math.nan) if lat is None or lon is None else (lat, lon)
        return cls(name_key(name or ""), *located)

    @classmethod
    def of_id(cls, foreign_id: str) -> "Alias":
        """Another app's id. No folded name holds a colon."""
        return cls(f"id:{foreign_id}")

    def digests(self) -> list[int]:
        """What to store."""
        if math.isnan(self.lat):
            return [self._digest("anywhere"), self._digest("nowhere")] if self.name else []
        return [self._digest("anywhere"), self._digest(self._square(0, 0))]

    def nameless(self) -> "Alias":
        return Alias("", self.lat, self.lon)

    def may_be_among(self, digests: Container[int]) -> bool:
        """A quick test that rules out nearly all."""
        return self._digest("anywhere") in digests

    def probes(self) -> Iterator[int]:
        """Some of these are among the digests of each alias that is alike."""
        if not math.isnan(self.lat):
            yield self._digest("nowhere")
            yield from (self._digest(self._square(*step)) for step in product((-1, 0, 1), repeat=2))
        elif self.name:
            yield self._digest("anywhere")

    def _square(self, north: int, east: int) -> tuple[int, int]:
        side = (TWINS if self.name else ON_THE_PIN) / METRES_A_DEGREE
        row = math.floor(self.lat / side) + north
        return row, math.floor(self.lon * math.cos(math.radians(row * side)) / side) + east

    def _digest(self, where: object) -> int:
        digest = hashlib.blake2b(f"{where} {self.name}".encode(), digest_size=8).digest()
        return int.from_bytes(digest, signed=True)
