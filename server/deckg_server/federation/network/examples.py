"""What the network learns from: held-out check-ins, which its graph does not hold, and their losses."""

import numpy as np
from torch import Tensor
from torch.nn.functional import huber_loss, softplus

from deckg.arrays import Ints, Mask, offsets_of
from deckg_server.federation.inputs.visits import MemberVisits
from deckg_server.federation.network.graph import Graph
from deckg_server.federation.network.predictor import Network
from deckg_server.federation.network.relations import follow, table

TARGETS, RIVALS = 8, 24  # places for each person of a batch
RATING_WEIGHT = 5.0
STRAY_RATING = 1.5  # an error past this, three quarters of the scale, counts linearly


class Discoveries:
    """The new places that people found later, and how they rated them."""

    def __init__(self, graph: Graph, later: MemberVisits) -> None:
        self._graph, self._askers = graph, graph.everyone()
        pairs, candidates = later.pairs, self._askers.shortlist.places
        hits = candidates[pairs.person] == pairs.place[:, None]
        ranked = hits.any(axis=1)  # no place but a candidate can be recommended
        self._rivals = candidates.copy()
        self._rivals[pairs.person[ranked], hits[ranked].argmax(axis=1)] = -1
        ranked &= np.diff(graph.visits.visited.indptr)[pairs.person] > 0
        rows = table(pairs.person, np.arange(len(pairs)), ranked * 1.0, len(candidates), TARGETS)
        self._targets = follow(np.append(pairs.place, -1), rows)
        self._ranked = np.append(ranked, False)[rows]
        self._ratings = np.append(pairs.rating, np.nan)[rows].astype(np.float32)
        self.people = np.flatnonzero((self._ranked | ~np.isnan(self._ratings)).any(axis=1))

    def loss(self, network: Network, people: Ints, rng: np.random.Generator) -> Tensor:
        """The ranking loss, plus Eq. 11 on the ratings."""
        rivals = rng.permuted(self._rivals[people], axis=1)[:, :RIVALS]
        batch = self._graph.batch(self._askers, people, np.hstack([self._targets[people], rivals]))
        scores, _, ratings = network.predict(batch)
        given = network.tensor(self._ratings[people])
        rated = ~given.isnan()
        rating = huber_loss(ratings[:, :TARGETS][rated], given[rated], reduction="sum", delta=STRAY_RATING)
        ranking = _ranking_loss(network, scores, self._ranked[people], rivals)
        return ranking + RATING_WEIGHT * rating / rated.sum().clamp(min=1)


class NextCheckIns:
    """Each check-in after the graph's end, to be foreseen from its time and the person's earlier ones."""

    def __init__(self, graph: Graph, visits: MemberVisits) -> None:
        self._graph, self._visits = graph, visits
        later = (visits.time > graph.visits.time.max()) & (visits.time > visits.first_times[visits.person])
        self._rows = np.flatnonzero(later & ~visits.fields.private[visits.place])
        self._offsets = offsets_of(visits.person[self._rows], len(visits.people))

    def loss(self, network: Network, people: Ints, rng: np.random.Generator) -> Tensor | float:
        """The ranking loss on one check-in of each of `people` who has any."""
        people = people[self._offsets[people + 1] > self._offsets[people]]
        if not len(people):
            return 0.0
        rows = self._rows[rng.integers(self._offsets[people], self._offsets[people + 1])]
        at, targets = self._visits.time[rows], self._visits.place[rows, None]
        askers = self._graph.askers(self._visits.histories(people, at), people, at)
        candidates = askers.candidates
        others = np.where(candidates == targets, -1, candidates)
        drawn = np.argsort(rng.random(others.shape) + (others < 0), axis=1)[:, :RIVALS]
        rivals = np.take_along_axis(others, drawn, axis=1)
        batch = self._graph.batch(askers, np.arange(len(people)), np.hstack([targets, rivals]))
        ranked = (candidates == targets).any(axis=1, keepdims=True)
        return _ranking_loss(network, network.predict(batch)[1], ranked, rivals)


def _ranking_loss(network: Network, scores: Tensor, ranked: Mask, rivals: Ints) -> Tensor:
    """A sampled softmax of each `ranked` target against its rivals. `scores` has the targets first."""
    targets, counts = ranked.shape[1], network.tensor(ranked)
    rival = (scores[:, targets:] - 1e4 * network.tensor(rivals < 0)).logsumexp(1, keepdim=True)
    losses = softplus(rival - scores[:, :targets]) * counts
    return (losses / counts.sum(1, keepdim=True).clamp(min=1).sqrt()).sum() / len(scores)
