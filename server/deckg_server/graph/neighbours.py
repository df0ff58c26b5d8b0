"""Who learns with whom, from votes and decoys alone (DecKG Eq. 6, repaired)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from deckg.arrays import Floats, Ints, best, positions
from deckg.pack.format import NO_CELL, Pack
from deckg.protocol.disclosures import MAX_CIRCLE, MIN_CIRCLE, SyncRequest

NEIGHBOURS = 50  # of each kind
FINE_CIRCLE = 64
ENOUGH_CIRCLES = 40


def circle_count(devices: int, largest: int = MAX_CIRCLE, smallest: int = MIN_CIRCLE) -> int:
    """How many circles a fleet is cut into.

    Small circles tell more about a device's own district, but each adds the same noise and is one more to
    fetch. So circles stay small until there are enough, and then grow. Under three would not repay the vote.
    """
    fine = min(devices // max(FINE_CIRCLE, smallest), ENOUGH_CIRCLES)
    return max(-(-devices // largest), fine if fine >= 3 else 1)


def district_count(pack: Pack, devices: int) -> int:
    """How many districts a fleet votes among: one to each circle."""
    return min(circle_count(devices), pack.districts.most)


@dataclass(frozen=True, eq=False)
class Evidence:
    """All that the server knows of one device's places."""

    votes: Ints  # (n, 2) runs of cells, oldest first
    decoys: Ints  # pack rows

    @classmethod
    def of(cls, pack: Pack, requests: Sequence[SyncRequest]) -> "Evidence":
        """From a device's syncs, oldest first. Decoys that the pack does not have are dropped."""
        votes = []
        decoys: list[Ints] = [np.zeros(0, np.int64)]
        for request in requests:
            rows = positions(pack.catalogue.keys, request.decoy_keys)
            decoys.append(rows[rows >= 0])
            if request.pack_version == pack.version:
                votes.append(tuple(request.vote))
            elif cells := sorted(c for c in pack.districts.cells[decoys[-1]].tolist() if c != NO_CELL):
                # Each build numbers its cells anew, but decoys lie where the vote did.
                votes.append((cells[len(cells) // 4], cells[3 * len(cells) // 4] + 1))
        return cls(np.array(votes, np.int64).reshape(-1, 2), np.concatenate(decoys))

    def position(self) -> float:
        """The middle of the cells that most votes contain. Cell numbers run along the ground."""
        support = np.zeros(int(self.votes.max(initial=1)))
        for order, (first, end) in enumerate(self.votes.tolist()):
            support[first:end] += 1 + 1e-6 * order  # the later vote settles a tie
        return float(np.flatnonzero(support == support.max()).mean())


@dataclass(frozen=True)
class Neighbours:
    geographic: list[int]
    semantic: list[int]


class Neighbourhood:
    """Devices go by small whole numbers, such as their rows in a table."""

    def __init__(self, pack: Pack) -> None:
        self._pack = pack
        self._positions = np.zeros(0, np.float32)  # NaN for a device that has not synced
        self._profiles = np.zeros((0, pack.embeddings.shape[1]), np.float32)
        self._squares = np.zeros(0, np.float32)

    def observe(self, device: int, evidence: Evidence) -> None:
        if (more := device + 1 - len(self._positions)) > 0:
            more = max(more, len(self._positions) // 4)
            self._positions = np.pad(self._positions, (0, more), constant_values=np.nan)
            self._profiles = np.pad(self._profiles, ((0, more), (0, 0)))
            self._squares = np.pad(self._squares, (0, more))
        self._positions[device] = evidence.position()
        profile = self._pack.vectors(evidence.decoys).sum(axis=0) / max(len(evidence.decoys), 1)
        self._profiles[device], self._squares[device] = profile, profile @ profile

    def remove(self, device: int) -> None:
        self._positions[device : device + 1] = np.nan

    def neighbours(self, device: int, count: int = NEIGHBOURS) -> Neighbours:
        """The closest by vote, the most alike first among equals; and as many again of the most alike."""
        # Eq. 6: the squared distances between profiles.
        unlike = self._squares - self._profiles @ (2 * self._profiles[device]) + self._squares[device]
        apart: Floats = np.abs(self._positions - self._positions[device])
        absent = np.isnan(apart)
        absent[device] = True
        unlike[absent], apart[absent] = np.inf, 0
        geographic = best(-(unlike + 16 * apart), count)  # Eq. 6 is at most 4, and positions differ by halves
        unlike[geographic] = np.inf
        return Neighbours(geographic.tolist(), best(-unlike, len(geographic)).tolist())

    def circles(self, devices: Ints, smallest: int = MIN_CIRCLE, largest: int = MAX_CIRCLE) -> list[Ints]:
        """Share out devices among circles that follow their votes. Those with no vote go together."""
        if len(devices) < smallest:
            return []
        votes = np.append(self._positions, np.nan).take(devices, mode="clip")
        in_order = devices[np.argsort(votes, kind="stable")]
        return np.array_split(in_order, circle_count(len(devices), largest, smallest))

    def district(self, circle: Ints, districts: int) -> int | None:
        """Names the district, among so many, of a circle's middle vote: by its first cell and its end."""
        votes = np.append(self._positions, np.nan).take(circle, mode="clip")
        if np.isnan(votes).all():
            return None
        bounds = self._pack.districts.bounds(districts)
        at = np.searchsorted(bounds[1:-1], np.nanmedian(votes), side="right")
        return int(bounds[at]) << 8 | int(bounds[at + 1])
