"""What a device tells its server about its history."""

import msgspec
import numpy as np

from deckg.arrays import Keys
from deckg.pack.districts import NO_CELL

SLOTS = 64


class SyncRequest(msgspec.Struct, frozen=True):
    """Fields of fixed width, so that even the length says nothing."""

    pack_version: int
    vote: bytes  # the voted district's first cell, and the first one after it
    decoys: bytes  # SLOTS place keys

    def __post_init__(self) -> None:
        if len(self.vote) != 2 or not self.vote[0] < self.vote[1] <= NO_CELL or len(self.decoys) != 8 * SLOTS:
            raise ValueError(f"a sync holds one district and {SLOTS} decoys")

    @classmethod
    def of(cls, pack_version: int, first_cell: int, end_cell: int, decoys: Keys) -> "SyncRequest":
        return cls(pack_version, bytes([first_cell, end_cell]), decoys.tobytes())

    @property
    def decoy_keys(self) -> Keys:
        return np.frombuffer(self.decoys, "<u8")
