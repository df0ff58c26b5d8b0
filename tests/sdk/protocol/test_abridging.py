import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from deckg import wire
from deckg.errors import ProtocolError
from deckg.protocol.disclosures import Counts
from deckg.protocol.tally import Tally, Wish, abridged, restored, wish_for

KEYS = np.arange(1003, dtype=np.uint64) * 7
ID = bytes(32)


def tally_of(counts, keys=KEYS):
    total = np.zeros(len(keys), int)
    total[list(counts)] = list(counts.values())
    return Tally(ID, 256, wire.encode(Counts.of(keys, total, 256, 1.5)), b"", None)


FULL = tally_of({row: 1 + row % 256 for row in range(0, 1003, 3)})


@given(st.dictionaries(st.integers(0, 1002), st.integers(1, 256), max_size=80))
def test_the_signed_bytes_come_back(counts):
    tally = tally_of(counts)
    short = abridged(tally, wish_for(ID, KEYS), KEYS)
    assert len(short.counts) <= len(tally.counts)
    assert restored(short, KEYS) == tally


def test_it_takes_a_fifth():
    assert len(abridged(FULL, wish_for(ID, KEYS), KEYS).counts) < len(FULL.counts) / 5


def test_what_could_not_be_restored_goes_whole():
    older = tally_of(dict.fromkeys(range(500), 1), KEYS + np.uint64(1))
    oddly_spelled = replace(FULL, counts=FULL.counts.replace(b"\xcd\x01\x00", b"\xce\0\0\x01\x00"))
    assert oddly_spelled != FULL
    for tally in (older, oddly_spelled):
        assert abridged(tally, wish_for(ID, KEYS), KEYS) == tally
    for wish in (Wish(ID), wish_for(ID, KEYS[1:])):
        assert abridged(FULL, wish, KEYS) == FULL


@pytest.mark.parametrize(
    "by_row",
    [(b"\x80", b"\0", 3, 1.0), (b"\xff" * 126, b"\0", 3, 1.0), (b"\x80" + bytes(125), b"\x09", 3, 1.0)],
)
def test_a_malformed_one_is_refused(by_row):
    with pytest.raises(ProtocolError, match="malformed"):
        restored(replace(FULL, counts=wire.encode(by_row)), KEYS)
