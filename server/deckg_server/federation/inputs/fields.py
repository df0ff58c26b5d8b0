"""The catalogue that all members share, as the model's feature fields."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self
from zoneinfo import ZoneInfo

import numpy as np

from deckg.arrays import Floats, Ints, Mask
from deckg.errors import InputError
from deckg.geography import points
from deckg.pack.catalogue import place_keys
from deckg.pack.hours import offsets_at, zone_of
from deckg.pack.kinds import is_office
from deckg.protocol.private_sum.messages import digest
from deckg_server.catalogue import CheckIns, Places
from deckg_server.catalogue.sensitivity import vouch_for_all, withheld


@dataclass(frozen=True, eq=False)
class PlaceMap:
    """Rows follow a hash of the place ids, so neither a file's order nor its numbering matters."""

    ids: list[str]
    points: Floats  # (N, 3) metres from the Earth's centre; NaN where unknown
    withheld: Mask  # (N,) sensitive, or of unknown kind and not vouched for; they change nothing that is sent

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def located(self) -> Ints:
        return np.flatnonzero(np.isfinite(self.points).all(axis=1))

    @property
    def mostly_located(self) -> bool:
        return len(self.located) > len(self) / 2

    def rows(self, place_ids: Sequence[str]) -> Ints:
        """Each id's row, or -1."""
        return np.array([self._row_of.get(place, -1) for place in place_ids], np.int64)

    @cached_property
    def _row_of(self) -> dict[str, int]:
        return {place: row for row, place in enumerate(self.ids)}

    def check_some_may_be_sent(self) -> None:
        if self.withheld.all():
            raise InputError(
                "every place of the catalogue is sensitive or of unknown kind, so nothing could be sent;"
                " name the ordinary categories with --vouch CATEGORY, or give --vouch all"
            )


@dataclass(frozen=True, eq=False)
class Fields(PlaceMap):
    names: list[str]
    category_paths: list[str]  # the first is ""
    categories: Ints  # (N,) in `category_paths`
    brands: Ints  # (N,) 0 where there is none
    private: Mask  # (N,) homes, offices and sensitive places, which are never recommended
    zone: str  # the time zone in the middle of the places; "" without positions

    @classmethod
    def of(cls, places: Places) -> Self:
        order = np.argsort(place_keys(places.ids))
        offices = set(filter(is_office, set(places.categories)))
        sensitive = withheld(vouch_for_all(places))
        paths, brands = (sorted({"", *labels}) for labels in (places.categories, places.brands))
        return cls(
            ids=[places.ids[row] for row in order],
            points=points(places.lat, places.lon)[order],
            withheld=withheld(places)[order],
            names=[places.names[row] for row in order],
            category_paths=paths,
            categories=lookup(paths, places.categories)[order],
            brands=lookup(brands, places.brands)[order],
            private=(sensitive | [path in offices for path in places.categories])[order],
            zone=zone_of(places.lat, places.lon),
        )

    def category_of(self, row: int) -> str:
        return self.category_paths[int(self.categories[row])]

    def local_times(self, check_ins: CheckIns) -> Floats:
        """Seconds since 1970 on the city's clock, or 0. A time without an offset is on that clock already."""
        times = np.zeros(len(check_ins)) if check_ins.times is None else check_ins.times
        if check_ins.times is None or check_ins.offsets is None:
            return times
        offsets = offsets_at(times, ZoneInfo(self.zone)) if self.zone else check_ins.offsets
        return times + (offsets if check_ins.zoneless is None else offsets * ~check_ins.zoneless)

    @cached_property
    def fingerprint(self) -> str:
        """What members must agree on. Each decides for itself which places it withholds."""
        return digest(self.ids, self.categories, self.brands, self.located).hex()[:32]


def lookup(known: Sequence[str], wanted: Sequence[str]) -> Ints:
    """Where each of `wanted` stands in `known`, or -1."""
    rows = {name: row for row, name in enumerate(known)}
    return np.array([rows.get(name, -1) for name in wanted], np.int64)
