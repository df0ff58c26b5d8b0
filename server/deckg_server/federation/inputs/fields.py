"""The catalogue that all members share, as the model's feature fields."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from deckg.arrays import Floats, Ints, Mask
from deckg.geography import points
from deckg.pack.catalogue import place_keys
from deckg.pack.kinds import is_office, is_sensitive
from deckg.protocol.private_sum.messages import digest
from deckg_server.catalogue import Places


@dataclass(frozen=True, eq=False)
class Fields:
    """Rows follow a hash of the place ids, so neither a file's order nor its numbering matters."""

    ids: list[str]
    categories: Ints  # (N,) 0 where there is none
    brands: Ints  # (N,) likewise
    points: Floats  # (N, 3) metres from the Earth's centre; NaN where unknown
    withheld: Mask  # (N,) homes, offices and sensitive places, which are never recommended to strangers

    @classmethod
    def of(cls, places: Places) -> Self:
        order = np.argsort(place_keys(places.ids))
        private = {path for path in set(places.categories) if is_sensitive(path) or is_office(path)}
        return cls(
            [places.ids[row] for row in order],
            _codes(places.categories)[order],
            _codes(places.brands)[order],
            points(places.lat, places.lon)[order],
            (places.sensitive | [path in private for path in places.categories])[order],
        )

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def fingerprint(self) -> str:
        return digest(self.ids, self.categories, self.brands, self.located).hex()[:32]

    @cached_property
    def located(self) -> Ints:
        return np.flatnonzero(np.isfinite(self.points).all(axis=1))

    def rows(self, place_ids: Sequence[str]) -> Ints:
        """Each id's row, or -1."""
        return lookup(self.ids, place_ids)


def lookup(known: Sequence[str], wanted: Sequence[str]) -> Ints:
    """Where each of `wanted` stands in `known`, or -1."""
    rows = {name: row for row, name in enumerate(known)}
    return np.array([rows.get(name, -1) for name in wanted], np.int64)


def _codes(labels: list[str]) -> Ints:
    return lookup(sorted({"", *labels}), labels)
