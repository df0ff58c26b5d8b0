"""Next-visit accuracy on a sample, with intervals that allow for one person's check-ins being alike."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from deckg.arrays import Floats, Ints
from deckg.pack.catalogue import Catalogue
from deckg.ranking.visits import Visits
from deckg_server.catalogue import CheckIns
from deckg_server.evaluation.metrics import Estimate
from deckg_server.evaluation.next_visit import DEPTH, NextVisits
from deckg_server.evaluation.splits import select
from deckg_server.simulation.people import histories

MOST_PEOPLE = 100
MOST_EACH = 30  # a person's first test check-ins


@dataclass(frozen=True)
class Trial:
    """The test check-ins that devices live through."""

    check_ins: CheckIns
    visits: dict[str, Visits]  # the same by person, in the order in which `next_visits` lists them

    def estimates(self, outcome: NextVisits) -> dict[str, Estimate | None]:
        person = np.repeat(np.arange(len(self.visits)), [len(visits) for visits in self.visits.values()])
        figures = {name: _clustered(values, person) for name, values in outcome.figures().items()}
        return figures | {"new acc@10": _clustered(outcome.figures(True)["acc@10"], person[outcome.new])}

    def by_frequency(self, people: Mapping[str, Visits]) -> NextVisits:
        """The baseline, which offers the owner's most visited places."""
        ranks, new = [], []
        for name, visits in self.visits.items():
            counts = Counter(people[name].places.tolist())
            for place in visits.places.tolist():
                top = [row for row, _ in counts.most_common(DEPTH)]
                ranks.append(top.index(place) + 1 if place in top else 0)
                new.append(place not in counts)
                counts[place] += 1
        return NextVisits(np.array(ranks), np.array(new))


def choose_trial(
    catalogue: Catalogue, people: Mapping[str, Visits], test: CheckIns, rng: np.random.Generator
) -> Trial | None:
    """None if nobody with a history has a timed test check-in at a place of the catalogue."""
    if test.times is None:
        return None
    rows: dict[str, list[int]] = {}
    usable = np.flatnonzero(~np.isnan(test.times) & (catalogue.rows(test.places) >= 0))
    for row in usable[np.argsort(test.times[usable], kind="stable")].tolist():
        if len(people.get(test.people[row], ())):
            rows.setdefault(test.people[row], []).append(row)
    if not rows:
        return None
    kept = np.zeros(len(test), bool)
    for name in rng.permutation(sorted(rows))[:MOST_PEOPLE].tolist():
        kept[rows[name][:MOST_EACH]] = True
    chosen = select(test, kept)
    return Trial(chosen, histories(catalogue, chosen))


def _clustered(values: Floats, person: Ints) -> Estimate | None:
    """The mean over check-ins. Its error is that of a ratio of two sums over people."""
    if not len(values):
        return None
    counts, sums = np.bincount(person), np.bincount(person, values)
    counts, sums = counts[counts > 0], sums[counts > 0]
    return Estimate.of(values.mean() + (sums - values.mean() * counts) / counts.mean())
