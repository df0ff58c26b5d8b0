"""The map in a pack: streets, water and parks, cut into the square tiles of web maps.

A tile stays as bytes until it is asked for, so a map costs an idle device no memory. It is checked then,
since the operator is not trusted.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Literal

import msgspec
import numpy as np
from msgspec import Meta

from deckg.arrays import Ints, Keys, expect, expect_ascending, positions
from deckg.errors import PackError
from deckg.geography import Position

ZOOMS = (9, 12, 14)  # at which there are tiles; the Earth is 2**zoom tiles across
EXTENT = 4096  # units across a tile
MAX_MAP_BYTES = 16 << 20
MAX_TILE_BYTES = 256 << 10
MAX_LABEL = 100  # characters of a name, or of the credit

Tile = tuple[int, int, int]  # zoom, then east and south from the map's corner
# From the bottom to the top.
Layer = Literal["park", "water", "river", "path", "rail", "square", "street", "road", "highway"]
_Step = Annotated[int, Meta(ge=-2 * EXTENT, le=2 * EXTENT)]


class Shape(msgspec.Struct, frozen=True, array_like=True):
    """Lines, or for a park, a square or water the rings of an area.

    Each is x, y, x, y...: the first pair from the tile's north-west corner, the others from the pair before.
    """

    layer: Layer
    name: Annotated[str, Meta(max_length=MAX_LABEL)]
    lines: list[list[_Step]]


@dataclass(frozen=True, eq=False)
class StreetMap:
    credit: str
    keys: Keys  # (T,) of the tiles, ascending
    offsets: Ints  # (T + 1,) into `data`
    data: Ints  # uint8: each tile's shapes, as MessagePack

    def __post_init__(self) -> None:
        expect("the map's tiles", self.keys, np.uint64, None)
        expect("the map's offsets", self.offsets, np.int32, len(self.keys) + 1)
        expect("the map's data", self.data, np.uint8, None)
        if len(self.credit) > MAX_LABEL or len(self.data) > MAX_MAP_BYTES:
            raise ValueError("the map or its credit is too large")
        expect_ascending("the map's tiles", self.keys)
        expect_ascending("the map's offsets", self.offsets)
        if self.offsets[0] != 0 or self.offsets[-1] != len(self.data):
            raise ValueError("the map's offsets do not fit its data")
        if (np.diff(self.offsets) > MAX_TILE_BYTES).any():
            raise ValueError("a tile of the map is too large")

    @classmethod
    def of(cls, credit: str, tiles: Mapping[Tile, list[Shape]]) -> "StreetMap":
        ordered = sorted(tiles)
        parts = [msgspec.msgpack.encode(tiles[tile]) for tile in ordered]
        return cls(
            credit,
            np.array([_key(*tile) for tile in ordered], np.uint64),
            np.cumsum([0, *map(len, parts)], dtype=np.int32),
            np.frombuffer(b"".join(parts), np.uint8),
        )

    def tile(self, zoom: int, x: int, y: int) -> list[Shape]:
        """Empty where the map has nothing."""
        if zoom not in ZOOMS or not (0 <= x < 1 << zoom and 0 <= y < 1 << zoom):
            return []
        if (row := positions(self.keys, np.array([_key(zoom, x, y)], np.uint64))[0]) < 0:
            return []
        try:
            data = self.data[self.offsets[row] : self.offsets[row + 1]]
            return msgspec.msgpack.decode(data.data, type=list[Shape])
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise PackError(f"a tile of the pack's map is damaged: {error}") from error


@dataclass(frozen=True)
class MapOutline:
    middle: Position | None  # of the catalogue; None if its places have no positions
    credit: str | None  # to show with the tiles; None if the pack has no streets
    zooms: tuple[int, ...] = ZOOMS
    extent: int = EXTENT


def _key(zoom: int, x: int, y: int) -> int:
    return zoom << 48 | x << 24 | y
