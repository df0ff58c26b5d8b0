"""What ratings say before any learning: who rates high, and which places are rated high."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from deckg.arrays import Floats, Ints
from deckg_server.federation.inputs.visits import MemberVisits
from deckg_server.federation.spectral.statistics import PlaceStatistics

PERSON_PRIOR = 12  # ratings at the mean that each estimate starts with
PLACE_PRIOR = 5


@dataclass(frozen=True, eq=False)
class Biases:
    person: Floats  # (U,) includes the member's mean
    place: Floats  # (N,)
    spread: Floats  # (U,) how widely a person rates
    surprise: Floats  # (E,) each pair's rating less its expectation; 0 where there is none

    @classmethod
    def of(cls, visits: MemberVisits, statistics: PlaceStatistics) -> Self:
        pairs, people = visits.pairs, len(visits.people)
        place = statistics.praise / (statistics.raters + PLACE_PRIOR)
        rated = ~np.isnan(pairs.rating)
        evidence = np.bincount(pairs.person, rated, people) + PERSON_PRIOR

        def per_person(values: Floats) -> Floats:
            mean = values[rated].sum() / max(rated.sum(), 1)
            return np.asarray(
                mean + np.bincount(pairs.person[rated], values[rated] - mean, people) / evidence
            )

        person = per_person(pairs.rating - place[pairs.place])
        surprise = np.nan_to_num(pairs.rating - place[pairs.place] - person[pairs.person])
        return cls(
            person, place, per_person(np.abs(surprise).clip(0, 1)), surprise.clip(-1, 1).astype(np.float32)
        )

    def expected(self, people: Ints, places: Ints) -> Floats:
        return self.person[people] + self.place[places]
