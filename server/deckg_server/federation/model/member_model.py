"""A member's model: it ranks places for the member's people, and for any other history."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from os import PathLike
from pathlib import Path
from typing import Protocol, Self

import numpy as np

from deckg.arrays import Array, Floats, Ints
from deckg.errors import InputError
from deckg_server.federation.inputs.fields import lookup
from deckg_server.federation.inputs.plan import Stars
from deckg_server.federation.inputs.visits import MemberVisits
from deckg_server.federation.model.history import GivenHistory, local_time, visits_of
from deckg_server.federation.model.storage import StoredModel, read_model, write_model
from deckg_server.federation.model.stored_network import StoredNetwork
from deckg_server.federation.network.graph import CANDIDATES, Askers, Batch, Graph
from deckg_server.federation.network.relations import table

BATCH = 8  # people, whose sub-graphs then fit in the processor's cache

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ScoredPlace:
    place_id: str
    name: str
    category: str
    score: float  # higher is better; only the scores of one list can be compared
    visited: bool  # it is in the history


class Predictor(Protocol):
    """The network, just trained or read from a file."""

    def __call__(self, batch: Batch) -> list[Array]:
        """The scores of a new place and of the next visit, and ratings; (B, CANDIDATES) each."""

    def to_onnx(self, example: Batch) -> bytes: ...


class MemberModel:
    """Get one from `MemberModel.open`, and call `recommend` as often as you like."""

    def __init__(self, graph: Graph, network: Predictor | None, stars: Stars | None) -> None:
        self.graph, self.network, self._stars = graph, network, stars
        self._row_of = {person: row for row, person in enumerate(graph.visits.people)}

    @classmethod
    def open(cls, folder: str | PathLike[str]) -> Self:
        """Read the model in a member's folder. The path of its file will do too."""
        stored, onnx = read_model(Path(folder))
        graph = Graph(stored.visits, stored.statistics, stored.settings, stored.relations)
        return cls(graph, StoredNetwork(onnx) if onnx else None, stored.stars)

    def save(self, folder: str | PathLike[str]) -> None:
        graph, first, onnx = self.graph, np.zeros(1, np.int64), None
        if self.network:
            askers = graph.askers(graph.visits.histories(first), first)
            onnx = self.network.to_onnx(graph.batch(askers, first, askers.shortlist.places))
        parts = graph.settings, self._stars, graph.visits, graph.statistics, graph.relations
        write_model(Path(folder), StoredModel(*parts, has_network=bool(onnx)), onnx)

    @property
    def people(self) -> list[str]:
        """The ids of the member's own people."""
        return list(self._row_of)

    @property
    def uses_time(self) -> bool:
        """Whether `recommend` takes `at`. That needs a network, trained on check-ins with times."""
        return self.network is not None and self.graph.visits.timed

    def recommend(
        self,
        count: int = 20,
        *,
        person: str | None = None,
        history: GivenHistory | None = None,
        at: datetime | None = None,
        new_only: bool = False,
        report: Callable[[str], None] = log.warning,
    ) -> list[ScoredPlace]:
        """The best places, for one of the member's people or for anyone's history.

        Without `at`, they are places that the person has not been to. With it, they are the likeliest next
        visit at that time, given the check-ins before it, and unless `new_only` they may be the person's own.
        `report` is told of places in `history` that the catalogue lacks, which are left out.
        """
        if not 1 <= count <= CANDIDATES:
            raise InputError(f"the count must be from 1 to {CANDIDATES}, not {count}")
        askers, fields = self._asker(person, history, at, report), self.graph.visits.fields
        (places,), (scores,) = self.rank(askers, new_only=new_only)
        own = set(askers.visits.place.tolist())
        return [
            ScoredPlace(fields.ids[row], fields.names[row], fields.category_of(row), score, row in own)
            for row, score in zip(places[:count].tolist(), scores.tolist(), strict=False)
            if row >= 0
        ]

    def rankings(self, count: int = 20) -> dict[str, dict[str, float]]:
        """For each of the member's people, the ids and scores of their best new places, best first."""
        places, scores = (ranked[:, :count].tolist() for ranked in self.rank(self.graph.everyone()))
        ids = self.graph.visits.fields.ids
        return {
            person: {ids[row]: score for row, score in zip(*best, strict=True) if row >= 0}
            for person, *best in zip(self.people, places, scores, strict=True)
        }

    def rate(self, people: Sequence[str], places: Sequence[str]) -> Floats:
        """The rating that each person would give each place; NaN for strangers and without a scale."""
        visits, ratings = self.graph.visits, np.full(len(people), np.nan)
        if self._stars is None:
            return ratings
        person, place = lookup(visits.people, people), visits.fields.rows(places)
        left = np.flatnonzero((person >= 0) & (place >= 0))
        while len(left):  # as many of each person's places at a time as the network takes
            asking, owner = np.unique(person[left], return_inverse=True)
            rows = table(owner, left, np.zeros(len(left)), len(asking), CANDIDATES)
            askers = self.graph.askers(visits.histories(asking), asking)
            ratings[rows[rows >= 0]] = self._ratings(askers, place[rows])[rows >= 0]
            left = np.setdiff1d(left, rows)
        lowest, highest = np.fmin.reduce(visits.rating, initial=-1), np.fmax.reduce(visits.rating, initial=1)
        return np.asarray(self._stars.middle + self._stars.reach * ratings.clip(lowest, highest))

    def rank(self, askers: Askers, *, new_only: bool = False) -> tuple[Ints, Floats]:
        """(A, CANDIDATES) rows of places, best first and -1 past the last, and their scores."""
        places, scores = askers.shortlist.places, askers.shortlist.scores
        if self.network:
            places = places if new_only else askers.candidates
            discovery, next_visit, _ = self._predict(self.network, askers, places)
            scores = discovery if askers.at is None else next_visit
        order = np.argsort(np.where(places < 0, np.inf, -scores), axis=1, kind="stable")
        return np.take_along_axis(places, order, axis=1), np.take_along_axis(scores, order, axis=1)

    def _asker(
        self,
        person: str | None,
        history: GivenHistory | None,
        at: datetime | None,
        report: Callable[[str], None],
    ) -> Askers:
        own, only = self.graph.visits, np.zeros(1, np.int64)
        if history is not None and person is None:
            visits, row = visits_of(history, own.fields, self._stars, report), only - 1
        elif person is not None and history is None:
            row = only + self._row(person)
            visits = own.histories(row)
        else:
            raise InputError("give either a person or a history")
        if at is None:
            return self.graph.askers(visits, row)
        if not isinstance(at, datetime):
            raise InputError(f"`at` must be a datetime, not {at!r}")
        now = np.array([local_time(own.fields, at)])
        self._check_time(visits, now[0])
        return self.graph.askers(visits.histories(only, now), row, now)

    def _row(self, person: str) -> int:
        if not isinstance(person, str):
            raise InputError(f"a person's id is text, so give {str(person)!r}")
        if person not in self._row_of:
            raise InputError(
                f"the member has no person {person!r}; its {len(self._row_of):,} people have ids such as"
                f" {self.people[0]!r}, and anyone else needs a history"
            )
        return self._row_of[person]

    def _check_time(self, visits: MemberVisits, now: float) -> None:
        if not self.uses_time:
            cause = "its check-ins had no times" if self.network else "it is the spectral model alone"
            raise InputError(f"this model cannot rank for a time, since {cause}")
        if not visits.timed:
            raise InputError("ranking for a time needs a history with times")
        if visits.time.min() >= now:
            raise InputError("the history has no check-in before the time to rank for")

    def _ratings(self, askers: Askers, places: Ints) -> Floats:
        if self.network:
            return self._predict(self.network, askers, places)[2]
        return self.graph.expected_ratings(askers, np.arange(len(places)), places)

    def _predict(self, network: Predictor, askers: Askers, places: Ints) -> list[Floats]:
        batches = np.split(np.arange(len(places)), range(BATCH, len(places), BATCH))
        outputs = [network(self.graph.batch(askers, rows, places[rows])) for rows in batches]
        return [np.concatenate(parts) for parts in zip(*outputs, strict=True)]
