"""How well a device foresees its owner's next check-in."""

from dataclasses import dataclass, replace

import numpy as np

from deckg.arrays import Floats, Ints, Mask
from deckg.errors import InputError
from deckg.pack.catalogue import Catalogue
from deckg.pack.hours import OpenAt
from deckg.ranking.recommender import Query, Recommender
from deckg.ranking.refinement import Inputs, refine
from deckg.ranking.visits import Visits
from deckg.store.check_ins import local_time
from deckg_server.catalogue import CheckIns
from deckg_server.simulation.fleet import Fleet
from deckg_server.simulation.parallel import fill_rows
from deckg_server.simulation.people import histories

DEPTH = 20  # a place that is not among this many picks counts as missed
REFINE_EVERY = 10  # check-ins; a running device refines after each


@dataclass(frozen=True, eq=False)
class NextVisits:
    """One entry for each test check-in of a person who has an earlier one."""

    ranks: Ints  # from 1; 0 for a miss
    new: Mask  # the person had not been there
    among_new: Ints | None = None  # for each of those, its rank when only new places are asked for

    def figures(self, new_only: bool = False) -> dict[str, Floats]:
        return figures_of(self.ranks[self.new] if new_only else self.ranks)

    def all_figures(self) -> dict[str, Floats]:
        kinds = {"next": self.ranks, "next new": self.ranks[self.new], "next new place": self.among_new}
        found = {kind: figures_of(ranks) for kind, ranks in kinds.items() if ranks is not None}
        return {f"{kind} {name}": values for kind, row in found.items() for name, values in row.items()}


def figures_of(ranks: Ints) -> dict[str, Floats]:
    return {
        "acc@1": (ranks == 1).astype(float),
        "acc@10": ((ranks > 0) & (ranks <= 10)).astype(float),
        "mrr": np.where(ranks > 0, 1 / np.maximum(ranks, 1), 0),
    }


def next_visits(fleet: Fleet, test: CheckIns, *, progress: bool = False) -> NextVisits:
    """Each person's device starts as the fleet left it, and then lives through the test check-ins."""
    if test.times is None:
        raise InputError("next-visit accuracy needs times in the test file")
    people = list(histories(fleet.pack.catalogue, test).items())
    number = {name: i for i, name in enumerate(fleet.names)}
    fleet.ranking(0)  # makes what all devices share, before the workers fork

    def live(person: int) -> Ints:
        name, later = people[person]
        return _ranks(fleet, number.get(name), later[~np.isnan(later.times)]).ravel()

    rows = fill_rows(len(people), 2 * max(len(later) for _, later in people), live, progress=progress)
    ranks, among_new = rows.reshape(-1, 2)[rows.ravel()[::2] >= 0].T
    return NextVisits(ranks, among_new >= 0, among_new[among_new >= 0])


def query_at(catalogue: Catalogue, time: float, offset: int) -> Query:
    """What `Device.recommend(DEPTH, at=...)` asks."""
    return Query(DEPTH, time, offset, open_at=OpenAt(catalogue, local_time(time, offset)))


def _ranks(fleet: Fleet, device: int | None, later: Visits) -> Ints:
    """(n, 2) each visit's rank among all places and among new ones; -1 where that is not asked."""
    inputs = (
        Inputs(fleet.indexed, later[:0], fleet.inputs(0).crowd)
        if device is None
        else fleet.paired_inputs(device)
    )
    subgraph, gradients = (None, []) if device is None else fleet.received(device)
    ranks, learned, recommender = np.full((len(later), 2), -1), None, None
    for i, row in enumerate(later.places.tolist()):
        if i % REFINE_EVERY == 0:
            learned = refine(inputs, subgraph, gradients, fleet.method.training)
        is_new = row not in inputs.visits.own
        if len(inputs.visits):
            recommender = Recommender(inputs, learned, recommender)
            asked = query_at(fleet.pack.catalogue, later.times[i], int(later.offsets[i]))
            for new_only in range(1 + is_new):
                picks = recommender.ranking(replace(asked, new_only=bool(new_only))).tolist()
                ranks[i, new_only] = picks.index(row) + 1 if row in picks else 0
        inputs = replace(inputs, visits=inputs.visits + later[i : i + 1])
    return ranks
