"""The catalogue that all members share, as the model's feature fields."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from deckg.arrays import Floats, Ints, Mask
from deckg.errors import InputError
from deckg.geography import points
from deckg.pack.catalogue import place_keys
from deckg.pack.kinds import is_office
from deckg.protocol.private_sum.messages import digest
from deckg_server.catalogue import Places
from deckg_server.catalogue.sensitivity import vouch_for_all, withheld


@dataclass(frozen=True, eq=False)
class PlaceMap:
    """Rows follow a hash of the place ids, so neither a file's order nor its numbering matters."""

    ids: list[str]
    points: Floats  # (N, 3) metres from the Earth's centre; NaN where unknown
    withheld: (
        Mask  # (N,) sensitive, or of unknown kind and not vouched for: they influence nothing that is sent
    )

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def located(self) -> Ints:
        return np.flatnonzero(np.isfinite(self.points).all(axis=1))

    def rows(self, place_ids: Sequence[str]) -> Ints:
        """Each id's row, or -1."""
        return lookup(self.ids, place_ids)

    def check_some_may_be_sent(self) -> None:
        if self.withheld.all():
            raise InputError(
                "every place of the catalogue is sensitive or of unknown kind, so nothing could be sent;"
                " name the ordinary categories with --vouch CATEGORY, or give --vouch all"
            )


@dataclass(frozen=True, eq=False)
class Fields(PlaceMap):
    categories: Ints  # (N,) 0 where there is none
    brands: Ints  # (N,) likewise
    private: Mask  # (N,) homes, offices and sensitive places, which are never recommended to strangers

    @classmethod
    def of(cls, places: Places) -> Self:
        order = np.argsort(place_keys(places.ids))
        offices = set(filter(is_office, set(places.categories)))
        sensitive = withheld(vouch_for_all(places))
        return cls(
            ids=[places.ids[row] for row in order],
            points=points(places.lat, places.lon)[order],
            withheld=withheld(places)[order],
            categories=_codes(places.categories)[order],
            brands=_codes(places.brands)[order],
            private=(sensitive | [path in offices for path in places.categories])[order],
        )

    @cached_property
    def fingerprint(self) -> str:
        """What members must agree on. Each decides for itself which places it withholds."""
        return digest(self.ids, self.categories, self.brands, self.located).hex()[:32]


def lookup(known: Sequence[str], wanted: Sequence[str]) -> Ints:
    """Where each of `wanted` stands in `known`, or -1."""
    rows = {name: row for row, name in enumerate(known)}
    return np.array([rows.get(name, -1) for name in wanted], np.int64)


def _codes(labels: list[str]) -> Ints:
    return lookup(sorted({"", *labels}), labels)
