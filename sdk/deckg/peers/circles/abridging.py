"""A tally in a fifth of its bytes, for the way between two who have the same catalogue.

It names its places by a bit for each row in place of their keys. The receiver puts the keys back, and only
then checks the signature.
"""

import zlib

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from deckg.arrays import Keys, positions
from deckg.errors import ProtocolError
from deckg.protocol import wire
from deckg.protocol.counts import Counts
from deckg.protocol.tally import Tally, Wish


class _ByRow(Struct, frozen=True, array_like=True):
    counted: bytes  # a bit for each place of the catalogue
    counts: bytes  # each less one
    members: int
    variance: float


def wish_for(tally_id: bytes, catalogue: Keys) -> Wish:
    return Wish(tally_id, zlib.crc32(catalogue.data))


def abridged(tally: Tally, wish: Wish, catalogue: Keys) -> Tally:
    """Or `tally` itself, if that is shorter or could not be restored."""
    if wish != wish_for(tally.id, catalogue):
        return tally
    counts = wire.decode(tally.counts, Counts)
    if ((rows := positions(catalogue, counts.keys)) < 0).any():
        return tally
    counted = np.zeros(len(catalogue), bool)
    counted[rows] = True
    lessened = (counts.counts - 1).astype(np.uint8)
    by_row = _ByRow(np.packbits(counted).tobytes(), lessened.tobytes(), counts.members, counts.variance)
    short = replace(tally, counts=wire.encode(by_row))
    # What was signed are the collector's very bytes, and it may have spelled them in another way.
    return short if len(short.counts) < len(tally.counts) and restored(short, catalogue) == tally else tally


def restored(tally: Tally, catalogue: Keys) -> Tally:
    try:
        by_row = wire.decode(tally.counts, _ByRow)
    except ProtocolError:
        return tally  # it was not abridged
    counted = np.unpackbits(np.frombuffer(by_row.counted, np.uint8))[: len(catalogue)].view(bool)
    numbers = np.frombuffer(by_row.counts, np.uint8).astype(np.int16) + np.int16(1)
    try:
        counts = Counts(catalogue[counted], numbers, by_row.members, by_row.variance)
    except (IndexError, ValueError) as error:
        raise ProtocolError(f"malformed abridged tally: {error}") from error
    return replace(tally, counts=wire.encode(counts))
