"""How well the members' models foresee each test check-in, from its time and the person's earlier ones."""

from dataclasses import dataclass

import numpy as np

from deckg.arrays import Floats, Ints, Mask
from deckg.errors import InputError
from deckg_server.catalogue import CheckIns
from deckg_server.evaluation.next_visit import figures_of
from deckg_server.federation.inputs.fields import Fields, lookup
from deckg_server.federation.inputs.plan import Stars
from deckg_server.federation.inputs.visits import MemberVisits
from deckg_server.federation.model import MemberModel


@dataclass(frozen=True, eq=False)
class NextVisitTrial:
    """A sample of the test check-ins whose person has an earlier one. Columns are (n,)."""

    visits: MemberVisits  # everyone's check-ins, those of the test too
    person: Ints
    place: Ints
    at: Floats
    new: Mask  # the person had not been there

    @classmethod
    def of(
        cls, fields: Fields, train: CheckIns, test: CheckIns, stars: Stars | None, sample: int
    ) -> "NextVisitTrial":
        if train.times is None or test.times is None:
            raise InputError("next-visit accuracy needs times, in the check-ins and in the test file")
        times = [fields.local_times(train), fields.local_times(test)]
        ratings = [np.full(len(one), np.nan) if one.ratings is None else one.ratings for one in (train, test)]
        both = CheckIns(
            train.people + test.people, train.places + test.places, np.hstack(times), None, np.hstack(ratings)
        )
        visits = MemberVisits.of(fields, both, stars=stars)
        person, place, at = lookup(visits.people, test.people), fields.rows(test.places), times[1]
        rows = np.lexsort((place, at, person))  # so that the file's order does not decide the sample
        rows = rows[(place[rows] >= 0) & (at[rows] > visits.first_times[person[rows]])]
        if not len(rows):
            raise InputError("no check-in of the test file follows another of the same person")
        rows = np.random.default_rng(0).permutation(rows)[:sample]
        person, place, at = person[rows], place[rows], at[rows]
        return cls(visits, person, place, at, visits.pairs.first[visits.pair_rows(person, place)] == at)

    def figures(self, models: list[MemberModel]) -> dict[str, Floats]:
        """Acc@1, Acc@10 and MRR, overall and at new places. The first member serves the people of none."""
        known = np.array([lookup(model.people, self.visits.people)[self.person] for model in models])
        ranks = np.zeros(len(self.person), np.int64)
        for number, model in enumerate(models):
            if len(rows := np.flatnonzero(known.argmax(axis=0) == number)):
                histories = self.visits.histories(self.person[rows], self.at[rows])
                places, _ = model.rank(model.graph.askers(histories, known[number, rows], self.at[rows]))
                found = places == self.place[rows, None]
                ranks[rows] = found.any(axis=1) * (found.argmax(axis=1) + 1)
        return {
            prefix + name: _by_person(values, self.person[counted])
            for prefix, counted in (("", np.ones_like(self.new)), ("new ", self.new))
            for name, values in figures_of(ranks[counted]).items()
            if counted.any()
        }


def _by_person(values: Floats, person: Ints) -> Floats:
    """One entry a person, with the mean of `values`.

    A person's check-ins are not independent, so an interval has to come from how people differ.
    """
    _, person, counts = np.unique(person, return_inverse=True, return_counts=True)
    return np.asarray(values.mean() + np.bincount(person, values - values.mean()) / counts.mean())
