"""A member's whole algorithm, and the recommender that it ends with."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from deckg.arrays import Floats, Ints
from deckg_server.federation.inputs.fields import lookup
from deckg_server.federation.inputs.plan import ModelKind, ModelSettings, Stars
from deckg_server.federation.inputs.visits import MemberVisits
from deckg_server.federation.network.graph import CANDIDATES, Graph
from deckg_server.federation.network.predictor import Network
from deckg_server.federation.network.relations import table
from deckg_server.federation.network.training import BATCH, NetworkTrainer
from deckg_server.federation.spectral.statistics import exact_statistics, with_others, with_withheld
from deckg_server.federation.sums.accounting import Noise
from deckg_server.federation.sums.contributions import Program, alone
from deckg_server.federation.tally.totals import noised_totals


@dataclass(frozen=True, eq=False)
class MemberRecommender:
    graph: Graph
    network: Network | None
    stars: Stars | None

    def recommend(self, count: int = 20) -> dict[str, list[str]]:
        """For each of the member's people, up to `count` of the CANDIDATES new places, best first."""
        visits, places = self.graph.visits, self.graph.candidates
        if self.network:
            scores, _ = self._predict(np.arange(len(places)), places)
            order = np.argsort(np.where(places < 0, np.inf, -scores), axis=1, kind="stable")
            places = np.take_along_axis(places, order, axis=1)
        rows = zip(visits.people, places[:, : min(count, CANDIDATES)].tolist(), strict=True)
        return {person: [visits.fields.ids[place] for place in row if place >= 0] for person, row in rows}

    def rate(self, people: Sequence[str], places: Sequence[str]) -> Floats:
        """The rating that each person would give each place; NaN for strangers and without a scale."""
        visits, ratings = self.graph.visits, np.full(len(people), np.nan)
        if self.stars is None:
            return ratings
        person, place = lookup(visits.people, people), visits.fields.rows(places)
        left = np.flatnonzero((person >= 0) & (place >= 0))
        while len(left):  # a few of each person's places at a time
            asking, owner = np.unique(person[left], return_inverse=True)
            rows = table(owner, left, np.zeros(len(left)), len(asking), 16)
            ratings[rows[rows >= 0]] = self._predict(asking, place[rows])[1][rows >= 0]
            left = np.setdiff1d(left, rows)
        lowest, highest = np.fmin.reduce(visits.rating, initial=-1), np.fmax.reduce(visits.rating, initial=1)
        return np.asarray(self.stars.middle + self.stars.reach * ratings.clip(lowest, highest))

    @torch.no_grad()
    def _predict(self, people: Ints, places: Ints) -> Floats:
        """Scores and ratings, (2, B, C)."""
        if self.network is None:
            return np.stack([np.zeros(places.shape), self.graph.biases.expected(people[:, None], places)])
        batches = (slice(start, start + BATCH) for start in range(0, len(people), BATCH))
        outputs = [torch.stack(self.network(self.graph.batch(people[b], places[b]))) for b in batches]
        return torch.cat(outputs, 1).cpu().numpy()


def with_exact_totals(
    visits: MemberVisits, settings: ModelSettings, stars: Stars | None
) -> Program[MemberRecommender]:
    """The network learns to find held-out places from the graph of the rest, then gets the whole graph."""
    rng, rated = np.random.default_rng(settings.seed), stars is not None
    visits, early, network = visits.disclose(settings.public, rng), None, None
    sent = visits.sendable.of_active_people()
    if settings.model is not ModelKind.SPECTRAL:
        past, later = sent.hold_out(rng)
        early = yield from exact_statistics(past, settings, rated)
        network = yield from NetworkTrainer(Graph(past, early, settings), later).federate()
    statistics = yield from exact_statistics(sent, settings, rated, early)
    graph = Graph(visits, with_withheld(visits, statistics), settings)
    if network:
        network.personal.extend(graph, network.shared.places, lookup(visits.people, sent.people))
    return MemberRecommender(graph, network, stars)


def with_noise(
    visits: MemberVisits, settings: ModelSettings, stars: Stars | None, noise: Noise, secret: bytes
) -> Program[MemberRecommender]:
    """One place can move a whole weight update, so here the weights stay with their member."""
    others, network = (yield from noised_totals(visits, stars is not None, noise, secret)), None
    if settings.model is not ModelKind.SPECTRAL:
        past, later = visits.hold_out(np.random.default_rng(settings.seed))
        network = alone(
            NetworkTrainer(Graph(past, with_others(past, others, settings), settings), later).federate()
        )
    return MemberRecommender(Graph(visits, with_others(visits, others, settings), settings), network, stars)
