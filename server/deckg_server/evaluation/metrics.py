"""Recall and NDCG of new places, person by person, and intervals around their means."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from deckg.arrays import Floats
from deckg.errors import InputError
from deckg_server.catalogue import CheckIns

Rankings = Mapping[str, Collection[str]]  # each person's place ids, best first; a mapping gives their scores

CUTS = (10, 20)


@dataclass(frozen=True)
class Estimate:
    """A mean over people, with its 95% interval."""

    mean: float
    low: float
    high: float

    @classmethod
    def of(cls, values: Floats) -> "Estimate":
        """For a paired interval, pass the differences between two methods."""
        margin = 1.96 * values.std(ddof=1) / np.sqrt(len(values)) if len(values) > 1 else np.inf
        return cls(float(values.mean()), float(values.mean() - margin), float(values.mean() + margin))

    def __str__(self) -> str:
        return f"{self.mean:.4f} ({self.low:.4f} to {self.high:.4f})"


def places_by_person(check_ins: CheckIns) -> dict[str, set[str]]:
    places = defaultdict(set)
    for person, place in zip(check_ins.people, check_ins.places, strict=True):
        places[person].add(place)
    return dict(places)


def wanted_places(train: CheckIns, test: CheckIns) -> dict[str, set[str]]:
    """What each person should be offered. In a split by time, only places new to them count."""
    known = places_by_person(train)
    wanted = {
        person: places if test.times is None else places - known[person]
        for person, places in sorted(places_by_person(test).items())
        if person in known
    }
    if not any(wanted.values()):
        raise InputError(
            "nobody in the check-ins visits a new place in the test file, so there is nothing to score"
        )
    return {person: places for person, places in wanted.items() if places}


def without_visited(rankings: Rankings, train: CheckIns) -> Rankings:
    """A person's own places are no discovery, so the places below them move up."""
    visited = places_by_person(train)
    return {
        person: [place for place in places if place not in visited.get(person, ())]
        for person, places in rankings.items()
    }


def score(
    rankings: Rankings, wanted: Mapping[str, set[str]], cuts: Sequence[int] = CUTS
) -> dict[str, Floats]:
    """Recall and NDCG at each cut, with one entry for each person of `wanted`, in its order."""
    hits = np.zeros((len(wanted), max(cuts)))
    for row, (person, places) in zip(hits, wanted.items(), strict=True):
        found = [place in places for place in islice(rankings.get(person, ()), len(row))]
        row[: len(found)] = found
    counts = np.array([len(places) for places in wanted.values()])
    discounts = 1 / np.log2(np.arange(max(cuts)) + 2)
    figures = {}
    for cut in cuts:
        figures[f"recall@{cut}"] = hits[:, :cut].sum(axis=1) / counts
        figures[f"ndcg@{cut}"] = (
            hits[:, :cut] @ discounts[:cut] / discounts.cumsum()[np.minimum(counts, cut) - 1]
        )
    return figures
