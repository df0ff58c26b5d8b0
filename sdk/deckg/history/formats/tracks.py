"""Telling a track from a list of visits, and putting the fixes of any number of files in order."""

import heapq
import math
import os
import struct
from array import array
from collections.abc import Iterator
from datetime import UTC
from itertools import pairwise
from statistics import median
from typing import IO

import numpy as np

from deckg.history.formats import Point, Record, Visit
from deckg.pack.identity import is_label

FEWEST_FIXES = 5
# The usual seconds between two rows, up to which they are fixes; and the same if they state an accuracy.
LONGEST_PERIOD, LONGEST_STATED_PERIOD = 15 * 60, 60 * 60

_RUN, _PAGE, _POINT_BYTES = 200_000, 128, 32  # points that are sorted at once, and read back at once


def is_track(head: list[Record]) -> bool:
    """Whether the first rows of a table, or points of a map, come closer in time than visits do."""
    rows = [row for row in head if isinstance(row, Visit) and not math.isnan(row.lat)]
    if any(row.place_id or row.minutes > 0 or row.saved or row.review for row in rows):
        return False
    is_stated = any(row.accuracy >= 0 for row in rows)
    names = {row.name for row in rows if not is_label(row.name)}  # a tracker may repeat its own
    times = sorted({row.when.replace(tzinfo=row.when.tzinfo or UTC).timestamp() for row in rows if row.when})
    if len(names) > is_stated or len(times) < FEWEST_FIXES:
        return False
    period = median(later - earlier for earlier, later in pairwise(times))
    return period <= (LONGEST_STATED_PERIOD if is_stated else LONGEST_PERIOD)


class Track:
    """Fixes that come in any order and go in order of time. They wait in `spool`, so memory stays small."""

    def __init__(self, spool: IO[bytes]) -> None:
        self._spool, self._held = spool, array("d")
        self._runs: list[range] = []  # of bytes

    def add(self, point: Point) -> None:
        self._held.extend(point)
        if len(self._held) == 4 * _RUN:
            self._spill()

    def __iter__(self) -> Iterator[Point]:
        self._spill()
        return heapq.merge(*map(self._read, self._runs))

    def _spill(self) -> None:
        points, start = np.array(self._held).reshape(-1, 4), self._spool.tell()
        self._spool.write(points[points[:, 0].argsort(kind="stable")].tobytes())
        self._spool.flush()
        self._runs.append(range(start, self._spool.tell(), _PAGE * _POINT_BYTES))
        del self._held[:]

    def _read(self, run: range) -> Iterator[Point]:
        for start in run:
            page = os.pread(self._spool.fileno(), min(run.step, run.stop - start), start)
            yield from struct.iter_unpack("4d", page)
