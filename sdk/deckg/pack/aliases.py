"""Digests that recognise a place by its name and position, and do not show either.

They are no secret from someone who holds the card and can guess the place.
"""

import hashlib
import math
from collections.abc import Container, Iterator
from dataclasses import dataclass
from itertools import product

from deckg.geography import METRES_A_DEGREE
from deckg.pack.catalogue import Catalogue
from deckg.pack.identity import TWINS
from deckg.pack.names import name_key

ON_THE_PIN = 10.0  # metres


@dataclass(frozen=True)
class Alias:
    """A name at a position. Two are alike if they share the name, and lie in neighbouring squares."""

    name: str  # folded; "" if there is none
    lat: float = math.nan
    lon: float = math.nan

    @classmethod
    def of(cls, name: str | None, lat: float | None = None, lon: float | None = None) -> "Alias":
        located = (math.nan, math.nan) if lat is None or lon is None else (lat, lon)
        return cls(name_key(name or ""), *located)

    @classmethod
    def of_place(cls, catalogue: Catalogue, row: int) -> "Alias":
        return cls.of(catalogue.names[row], catalogue.lat.item(row), catalogue.lon.item(row))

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
