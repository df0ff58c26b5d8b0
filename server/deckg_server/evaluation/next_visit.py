"""How well a real `Device` foresees its owner's next check-in."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from deckg.arrays import Floats, Ints, Mask
from deckg.errors import InputError
from deckg.pack.format import seal
from deckg.ranking.visits import Visits
from deckg.store.check_ins import local_time
from deckg_server.catalogue import CheckIns
from deckg_server.simulation.fleet import Fleet
from deckg_server.simulation.parallel import fill_rows
from deckg_server.simulation.people import histories
from deckg_server.simulation.real import real_device

DEPTH = 20  # a place that is not among this many picks counts as missed
REFINE_EVERY = 10  # check-ins; a running device refines after each


@dataclass(frozen=True, eq=False)
class NextVisits:
    """One entry for each test check-in of a person who has an earlier one."""

    ranks: Ints  # from 1; 0 for a miss
    new: Mask  # the person had not been there

    def figures(self, new_only: bool = False) -> dict[str, Floats]:
        ranks = self.ranks[self.new] if new_only else self.ranks
        return {
            "acc@1": (ranks == 1).astype(float),
            "acc@10": ((ranks > 0) & (ranks <= 10)).astype(float),
            "mrr": np.where(ranks > 0, 1 / np.maximum(ranks, 1), 0),
        }


def next_visits(fleet: Fleet, test: CheckIns, *, progress: bool = False) -> NextVisits:
    """Each person's device starts as the fleet left it, and then lives through the test check-ins."""
    if test.times is None:
        raise InputError("next-visit accuracy needs times in the test file")
    pack, catalogue = seal(fleet.pack, Ed25519PrivateKey.generate()), fleet.pack.catalogue
    people = [(name, visits[~np.isnan(visits.times)]) for name, visits in histories(catalogue, test).items()]
    number = {name: i for i, name in enumerate(fleet.names)}

    def live(name: str, visits: Visits) -> Ints:
        ranks = np.zeros(len(visits), np.int64)
        with (
            tempfile.TemporaryDirectory() as folder,
            real_device(fleet, number.get(name), Path(folder), pack) as device,
        ):
            for i, row in enumerate(visits.places.tolist()):
                if i % REFINE_EVERY == 0:
                    device.refine()
                place, at = catalogue.ids[row], local_time(visits.times[i], int(visits.offsets[i]))
                picks = [pick.place.id for pick in device.recommend(DEPTH, at=at)]
                ranks[i] = picks.index(place) + 1 if place in picks else 0
                device.check_in(place, at=at)
        return ranks

    fleet.ranking(0)  # makes what all devices share, before the workers fork
    rows = fill_rows(
        len(people), max(len(v) for _, v in people), lambda i: live(*people[i]), progress=progress
    )
    ranks, new = [], []
    for (name, visits), row in zip(people, rows, strict=True):
        seen = set(fleet.visits[number[name]].places.tolist()) if name in number else set()
        for place, rank in zip(visits.places.tolist(), row.tolist(), strict=False):
            if seen:
                ranks.append(rank)
                new.append(place not in seen)
            seen.add(place)
    return NextVisits(np.array(ranks), np.array(new))
