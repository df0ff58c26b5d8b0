"""Federated training of the network (§4.3): local steps, weighted aggregation and early stopping."""

import logging
import math
from copy import deepcopy
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import huber_loss, softplus
from torch.nn.utils import clip_grad_norm_, parameters_to_vector, vector_to_parameters

from deckg.arrays import Floats, Ints, Mask
from deckg_server.federation.inputs.plan import ModelKind, Part
from deckg_server.federation.inputs.visits import MemberVisits
from deckg_server.federation.network.graph import Graph
from deckg_server.federation.network.predictor import Network
from deckg_server.federation.network.relations import follow, table
from deckg_server.federation.sums.contributions import Contribution, Program

BATCH = 32  # people
TARGETS, RIVALS = 8, 24  # places for each of them
STEPS = 10, 40  # in a round: one pass over the people, within these bounds
VALIDATION, MAX_VALIDATION = 1 / 6, 384  # people
PATIENCE = 3
LEARNING_RATE, OUTPUT_RATE = 0.001, 0.015
EMBEDDING_RATES = {ModelKind.BOTH: 0.0002, ModelKind.NETWORK: 0.01}
RATING_WEIGHT = 5.0
STRAY_RATING = 1.5  # an error past this, three quarters of the scale, counts linearly

log = logging.getLogger(__name__)


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@dataclass(frozen=True, eq=False)
class TrainingExamples:
    """What the network learns from: places that people found, and that its graph does not hold."""

    targets: Ints  # (U, TARGETS), -1 past the last
    ranked: Mask  # (U, TARGETS) whether the target is a candidate; no other can be recommended
    ratings: Floats  # (U, TARGETS), NaN where there is none
    rivals: Ints  # (U, C) the candidates, -1 for those that were found

    @classmethod
    def of(cls, graph: Graph, later: MemberVisits) -> "TrainingExamples":
        pairs, candidates = later.pairs, graph.candidates
        hits = candidates[pairs.person] == pairs.place[:, None]
        ranked, rivals = hits.any(axis=1), candidates.copy()
        rivals[pairs.person[ranked], hits[ranked].argmax(axis=1)] = -1
        ranked &= np.diff(graph.visits.visited.indptr)[pairs.person] > 0
        rows = table(pairs.person, np.arange(len(pairs)), ranked * 1.0, len(candidates), TARGETS)
        targets = follow(np.append(pairs.place, -1), rows)
        return cls(targets, np.append(ranked, False)[rows], np.append(pairs.rating, np.nan)[rows], rivals)

    @property
    def people(self) -> Ints:
        return np.flatnonzero((self.ranked | ~np.isnan(self.ratings)).any(axis=1))


def loss(
    network: Network, graph: Graph, examples: TrainingExamples, people: Ints, rng: np.random.Generator
) -> Tensor:
    """A sampled softmax of each target against its rivals, plus Eq. 11 on the ratings."""
    rivals = rng.permuted(examples.rivals[people], axis=1)[:, :RIVALS]
    scores, ratings = network(graph.batch(people, np.hstack([examples.targets[people], rivals])))
    rival = (scores[:, TARGETS:] - 1e4 * network.tensor(rivals < 0)).logsumexp(1, keepdim=True)
    ranked = network.tensor(examples.ranked[people])
    ranking = softplus(rival - scores[:, :TARGETS]) * ranked
    ranking = ranking / ranked.sum(1, keepdim=True).clamp(min=1).sqrt()
    given = network.tensor(examples.ratings[people].astype(np.float32))
    rated = ~given.isnan()
    rating = huber_loss(ratings[:, :TARGETS][rated], given[rated], reduction="sum", delta=STRAY_RATING)
    return ranking.sum() / len(people) + RATING_WEIGHT * rating / rated.sum().clamp(min=1)


class NetworkTrainer:
    def __init__(self, graph: Graph, later: MemberVisits) -> None:
        self._graph, self._examples = graph, TrainingExamples.of(graph, later)
        self.network = Network(graph).to(best_device())
        self._rng = np.random.default_rng(graph.settings.seed)
        people = self._rng.permutation(self._examples.people)
        self._validation, self._training = np.split(
            people, [min(int(VALIDATION * len(people)), MAX_VALIDATION)]
        )
        shared, personal = self.network.shared, self.network.personal
        embeddings = shared.places, shared.categories, shared.brands, personal.people
        rates = {shared.output: OUTPUT_RATE} | dict.fromkeys(
            embeddings, EMBEDDING_RATES[graph.settings.model]
        )
        groups = [{"params": [p], "lr": rate} for p, rate in rates.items()]
        groups.append({"params": [p for p in self.network.parameters() if p not in rates]})
        self._optimiser = torch.optim.Adam(groups, LEARNING_RATE, fused=True)

    def federate(self) -> Program[Network]:
        """Algorithm 1. Returns the network of the round with the lowest validation loss over all members."""
        settings, shared = self._graph.settings, list(self.network.shared.parameters())
        size = 1.0 if Part.PERSONALISATION in settings.without else float(len(self._graph.visits.pairs))
        weight = size / max((yield Contribution("sizes", np.array([size]))).values[0], size)
        lowest, best_round, best = math.inf, 0, self.network.state_dict()
        for number in range(settings.rounds):
            start, state = parameters_to_vector(shared).detach(), deepcopy(self.network.state_dict())
            validation = self._validate()
            self._train()
            update = (parameters_to_vector(shared).detach() - start).cpu().numpy()
            # Eq. 13, on updates. The loss is scaled down to share their fixed point.
            values = np.append(update, np.float32(validation / 100)) * np.float32(weight)
            total = (yield Contribution("weights", values)).values
            vector_to_parameters(start + self.network.tensor(total[:-1].copy()), shared)
            log.debug("round %d began with a validation loss of %.4f", number, 100 * total[-1])
            if total[-1] < lowest:
                lowest, best_round, best = total[-1], number, state
            elif number - best_round >= PATIENCE:
                break
        self.network.load_state_dict(best)
        return self.network.eval()

    def _train(self) -> None:
        """Eq. 12."""
        if not len(self._training):
            return
        self.network.train()
        steps = int(np.clip(len(self._training) // BATCH, *STEPS))
        for people in np.resize(self._rng.permutation(self._training), (steps, BATCH)):
            self._optimiser.zero_grad()
            torch.autograd.backward(loss(self.network, self._graph, self._examples, people, self._rng))
            clip_grad_norm_(self.network.parameters(), 5.0)
            self._optimiser.step()

    @torch.no_grad()
    def _validate(self) -> float:
        self.network.eval()
        same_rivals, people, total = np.random.default_rng(0), self._validation, 0.0
        for start in range(0, len(people), BATCH):
            batch = people[start : start + BATCH]
            total += float(loss(self.network, self._graph, self._examples, batch, same_rivals)) * len(batch)
        return total / max(len(people), 1)
