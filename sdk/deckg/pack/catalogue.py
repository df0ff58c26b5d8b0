"""A city's places and what they are linked to.

The graph's entities are numbered places first, then *attributes*: categories, brands, segments, tags
and whatever else the operator's triples name. Rows change from pack to pack. A *key*, the hash of
`kind:id`, does not, so keys and ids are what is stored and sent.
"""

import hashlib
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property
from zoneinfo import ZoneInfo

import numpy as np

from deckg.arrays import (
    Floats,
    Ints,
    Keys,
    Mask,
    expect,
    expect_ascending,
    expect_below,
    offsets_of,
    positions,
    spans,
)
from deckg.errors import InputError, UnknownPlaceError
from deckg.pack.identity import Alias, has_twin
from deckg.pack.kinds import Sensitivity, is_office, verdict
from deckg.pack.name_index import NameIndex
from deckg.pack.tags import Tags
from deckg.pack.texts import Texts
from deckg.text import stems

CATEGORY_SEPARATOR = " > "
NAME_SEPARATOR = ";"
MAX_OTHER_NAMES = 12  # of a place
NOTHING = 0  # attribute 0 stands for a missing one


class Edge(IntEnum):
    """The rows of `Catalogue.edges`. The operator's own relations follow from EXTRA on."""

    CATEGORY = 0
    GROUP = 1  # the category's second level, or the category itself if it has none
    TOP = 2
    BRAND = 3
    SEGMENT = 4
    EXTRA = 5


@dataclass(frozen=True)
class Place:
    """One place of the catalogue. What the catalogue does not say is None."""

    id: str
    name: str | None = None
    category: str | None = None
    brand: str | None = None
    lat: float | None = None
    lon: float | None = None
    opening_hours: str | None = None
    tags: tuple[str, ...] = ()  # such as "Sushi" and "Wi-Fi", in alphabetical order
    address: str | None = None
    website: str | None = None  # starts with http:// or https://
    phone: str | None = None

    @property
    def position(self) -> tuple[float, float] | None:
        return None if self.lat is None or self.lon is None else (self.lat, self.lon)


def is_website(text: str) -> bool:
    """Whether an app may show this as a link."""
    return text.isprintable() and re.fullmatch(r"""(?i)https?://[^\s<>"]+""", text) is not None


def entity_keys(labels: Iterable[str]) -> Keys:
    digests = b"".join(hashlib.blake2b(label.encode(), digest_size=8).digest() for label in labels)
    return np.frombuffer(digests, "<u8")


def place_keys(ids: Iterable[str]) -> Keys:
    return entity_keys(f"place:{place_id}" for place_id in ids)


@dataclass(frozen=True, eq=False)
class Catalogue:
    """P places and A attributes, each in the order of their keys, which says nothing about them."""

    keys: Keys  # (P,)
    ids: Texts
    names: Texts
    search_names: Texts  # the names' folded words
    opening_hours: Texts
    lat: Floats  # (P,) NaN where unknown
    lon: Floats
    prominence: Floats  # (P,) a stranger's log-odds, from the category and a Wikidata tag
    featured: Floats  # (P,) the log of the operator's weight
    marked_sensitive: Mask  # (P,) by the operator
    edges: Ints  # (F, P) each place's attributes, by Edge
    attribute_keys: Keys  # (A,)
    attributes: Texts  # written kind:id
    borders: Ints  # (2, B) pairs of segments that touch, both ways
    near: Ints  # (2, N) pairs of segments one step further apart, both ways
    vouched: Mask | None = None  # (P,) ordinary by the operator's word, should the kind be unknown
    zone: str = ""  # the city's, such as Europe/Helsinki; "" if unknown
    country: str = ""  # whose public holidays it keeps, such as FI; "" if unknown
    tags: Tags = field(default_factory=Tags.none)
    # These columns are empty if no place has such a thing.
    other_names: Texts = field(default_factory=Texts.optional)  # joined by NAME_SEPARATOR
    addresses: Texts = field(default_factory=Texts.optional)
    websites: Texts = field(default_factory=Texts.optional)
    phones: Texts = field(default_factory=Texts.optional)

    def __post_init__(self) -> None:
        places, attributes = len(self.keys), len(self.attribute_keys)
        if self.tags.offsets.shape == (1,):  # format 1 had none
            object.__setattr__(self, "tags", Tags.none(places))
        for name in ("keys", "attribute_keys"):
            expect(name, getattr(self, name), np.uint64, None)
            expect_ascending(name, getattr(self, name))
        texts: tuple[Texts, ...] = (self.ids, self.names, self.search_names, self.opening_hours)
        texts += tuple(filter(None, (self.other_names, self.addresses, self.websites, self.phones)))
        if any(len(column) != places for column in texts) or len(self.attributes) != attributes:
            raise ValueError("a text column has the wrong length")
        if self.lat.shape != (places,) or self.lon.shape != (places,) or len(self.edges) <= Edge.EXTRA:
            raise ValueError("positions or edges are missing")
        expect("prominence", self.prominence, np.float32, places)
        expect("featured", self.featured, np.float32, places)
        expect("marked_sensitive", self.marked_sensitive, np.bool_, places)
        if self.vouched is not None:
            expect("vouched", self.vouched, np.bool_, places)
        for name, shape in (("edges", (None, places)), ("borders", (2, None)), ("near", (2, None))):
            expect(name, getattr(self, name), np.int32, *shape)
            expect_below(name, getattr(self, name), attributes)

    def __len__(self) -> int:
        return len(self.keys)

    def rows(self, place_ids: Iterable[str]) -> Ints:
        """The row of each place, or -1."""
        return positions(self.keys, place_keys(place_ids))

    def row(self, place_id: str) -> int:
        row = int(self.rows([place_id])[0])
        if row < 0:
            raise UnknownPlaceError(
                f"the catalogue has no place with the id {place_id!r}; search for its name"
            )
        return row

    def keys_of(self, entities: Ints) -> Keys:
        """The key of each entity."""
        of_attributes = self.attribute_keys.take(entities - len(self), mode="clip")
        return np.where(entities < len(self), self.keys.take(entities, mode="clip"), of_attributes)

    def entities(self, keys: Keys) -> Ints:
        """The entity number of each key, or -1."""
        attributes = positions(self.attribute_keys, keys)
        found = np.where(attributes > NOTHING, attributes + len(self), -1)
        found[found < 0] = positions(self.keys, keys[found < 0])
        return found

    def label(self, edge: Edge, row: int) -> str | None:
        """The name of one of a place's attributes."""
        attribute = self.edges.item(edge, row)
        return None if attribute == NOTHING else self.label_of(attribute) or None

    def label_of(self, attribute: int) -> str:
        """What people are shown of an attribute: "Food > Café", "Wi-Fi"."""
        return self.attributes[attribute].partition(":")[2]

    def names_of(self, row: int) -> list[str]:
        """A place's name, if it has one, and then its other names."""
        others = (self.other_names.get(row) or "").split(NAME_SEPARATOR)
        return list(filter(None, (self.names[row], *others[:MAX_OTHER_NAMES])))

    @cached_property
    def name_index(self) -> NameIndex:
        return NameIndex.of(self._every_name())

    @cached_property
    def name_numbers(self) -> Ints:
        """(P,) the same for places of one name, and 0 for those without."""
        return self.search_names.numbered()

    @cached_property
    def hours_numbers(self) -> Ints:
        """(P,) the same for places that list the same opening hours, and 0 for those that list none."""
        return self.opening_hours.numbered()

    def _every_name(self) -> Iterator[tuple[int, str]]:
        yield from ((row, name) for row, name in enumerate(self.names) if name)
        for row, others in enumerate(self.other_names):
            yield from ((row, name) for name in others.split(NAME_SEPARATOR)[:MAX_OTHER_NAMES] if name)
        brands = self.edges[Edge.BRAND]
        labels = {brand: self.label_of(brand) for brand in np.unique(brands).tolist()}
        yield from ((row, labels[brands.item(row)]) for row in np.flatnonzero(brands).tolist())

    def place(self, row: int) -> Place:
        lat, lon = self.lat.item(row), self.lon.item(row)
        located = not math.isnan(lat)
        return Place(
            id=self.ids[row],
            name=self.names[row] or None,
            category=self.categories.get(self.edges.item(Edge.CATEGORY, row)) or None,
            brand=self.label(Edge.BRAND, row),
            lat=round(lat, 6) if located else None,
            lon=round(lon, 6) if located else None,
            opening_hours=self.opening_hours[row] or None,
            tags=tuple(sorted(map(self.tag_labels.__getitem__, self.tags[row].tolist()))),
            address=self.addresses.get(row),
            website=self.websites.get(row),
            phone=self.phones.get(row),
        )

    def alias(self, row: int) -> Alias:
        return Alias.of(self.names[row], self.lat.item(row), self.lon.item(row))

    @property
    def clock(self) -> ZoneInfo | None:
        """The zone that hours and habits follow. None stands for the device's own."""
        return ZoneInfo(self.zone) if self.zone else None

    @cached_property
    def located(self) -> Mask:
        return ~np.isnan(self.lat)

    @cached_property
    def sizes(self) -> Floats:
        """(A,) how many places have each attribute; 0 for NOTHING."""
        links = (*self.edges, self.tags.attributes)
        sizes = np.max([np.bincount(link, minlength=len(self.attributes)) for link in links], axis=0)
        sizes[NOTHING] = 0
        return np.asarray(sizes, np.float32)

    def widened(self, segments: Ints, amounts: Floats | None = None) -> Floats:
        """(3, A) how many of `segments` are each segment, it or one it borders, and those or one near it."""
        size = len(self.attribute_keys)
        rings = [np.bincount(segments, amounts, size)]
        for pairs, offsets in zip((self.borders, self.near), self._adjacency_offsets, strict=True):
            owners, entries = spans(offsets, segments)
            weights = None if amounts is None else amounts.take(owners)
            rings.append(rings[-1] + np.bincount(pairs[1].take(entries), weights, size))
        return np.array(rings, np.float32)

    @cached_property
    def _adjacency_offsets(self) -> list[Ints]:
        return [offsets_of(pairs[0], len(self.attribute_keys)) for pairs in (self.borders, self.near)]

    @cached_property
    def categories(self) -> dict[int, str]:
        """The path of each attribute that is some place's category."""
        used = np.flatnonzero(np.bincount(self.edges[Edge.CATEGORY])).tolist()
        return {a: self.label_of(a) for a in used if a != NOTHING}

    @cached_property
    def tag_labels(self) -> dict[int, str]:
        """The label of each attribute that is some place's tag."""
        return {a: self.label_of(a) for a in np.flatnonzero(np.bincount(self.tags.attributes)).tolist()}

    @cached_property
    def verdicts(self) -> Ints:
        """(A,) the SDK's own `Sensitivity` of each category and tag. It is no field, so no pack states it."""
        verdicts = np.full(len(self.attributes), Sensitivity.UNKNOWN, np.uint8)
        labels = self.categories | self.tag_labels
        verdicts[list(labels)] = list(map(verdict, labels.values()))
        return verdicts

    @cached_property
    def sensitive(self) -> Mask:
        """(P,) by the SDK's own verdict, which the operator can add to but not overrule."""
        sensitive = self.marked_sensitive | self._judged(Sensitivity.SENSITIVE)
        sensitive[self.tags.rows()[self.verdicts.take(self.tags.attributes) == Sensitivity.SENSITIVE]] = True
        return sensitive

    @cached_property
    def twins(self) -> Mask:
        """(P,) whether a namesake stands next door. It may be one place that is listed twice."""
        return has_twin(self.search_names, self.lat, self.lon)

    @cached_property
    def withheld(self) -> Mask:
        """(P,) what must influence nothing that is sent: sensitive, twins, or unknown and not vouched for."""
        known = self._judged(Sensitivity.ORDINARY)
        return self.sensitive | self.twins | ~(known if self.vouched is None else known | self.vouched)

    @property
    def offices(self) -> Mask:
        return self._of(a for a, path in self.categories.items() if is_office(path))

    @cached_property
    def _category_words(self) -> dict[int, str]:
        return {a: ">".join(map(_words, path.split(">"))) for a, path in self.categories.items()}

    def matching_categories(self, category: str) -> tuple[int, ...]:
        """The attributes whose path has these words at any level: "cafe" finds "Food > Café"."""
        matches = self._category_words
        for phrase in map(_words, category.split(">")):
            matches = {attribute: words for attribute, words in matches.items() if phrase in words}
        if not matches:
            raise InputError(f"no category in the catalogue matches {category!r}")
        return tuple(matches)

    def in_category(self, category: str) -> Mask:
        return self._of(self.matching_categories(category))

    def _judged(self, verdict: Sensitivity) -> Mask:
        return np.asarray((self.verdicts == verdict).take(self.edges[Edge.CATEGORY]))

    def _of(self, categories: Iterable[int]) -> Mask:
        chosen = np.zeros(len(self.attributes), bool)
        chosen[list(categories)] = True
        return np.asarray(chosen.take(self.edges[Edge.CATEGORY]))


def _words(text: str) -> str:
    """Folded singular words between spaces, so that "bar" is in " wine bar " and not in " barber "."""
    return f" {' '.join(stems(text))} "
