"""Federated training of the network (§4.3): local steps, weighted aggregation and early stopping."""

import logging
import math
from copy import deepcopy

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils import clip_grad_norm_, parameters_to_vector, vector_to_parameters

from deckg.arrays import Ints
from deckg_server.federation.inputs.plan import ModelKind, ModelSettings, Part
from deckg_server.federation.inputs.visits import MemberVisits
from deckg_server.federation.network.examples import Discoveries, NextCheckIns
from deckg_server.federation.network.graph import Graph
from deckg_server.federation.network.predictor import Network
from deckg_server.federation.spectral.statistics import PlaceStatistics
from deckg_server.federation.sums.contributions import Contribution, Program

BATCH = 32  # people
STEPS = 10, 40  # in a round: one pass over the people, within these bounds
VALIDATION, MAX_VALIDATION = 1 / 6, 384  # people
PATIENCE = 3
LEARNING_RATE, OUTPUT_RATE = 0.001, 0.015
EMBEDDING_RATES = {ModelKind.BOTH: 0.0002, ModelKind.NETWORK: 0.01}
# Without times, places are held out at random. They are then closer to a person's other places than later
# ones will be, so the network overrates what it has learned. This much of its correction is kept.
UNTIMED_CORRECTION = 0.75

log = logging.getLogger(__name__)


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def federated_network(
    past: MemberVisits, visits: MemberVisits, statistics: PlaceStatistics, settings: ModelSettings
) -> Program[Network | None]:
    """A network that finds the rest of `visits` from their `past`. None if no member holds anything out."""
    size = 1.0 if Part.PERSONALISATION in settings.without else float(len(past.pairs))
    size *= len(past.place) < len(visits.place)
    if (total := max((yield Contribution("sizes", np.array([size]))).values[0], size)) <= 0:
        return None
    network = yield from NetworkTrainer(Graph(past, statistics, settings), visits).federate(size / total)
    if settings.model is ModelKind.BOTH and not visits.timed:
        network.scale_correction(UNTIMED_CORRECTION)
    return network


class NetworkTrainer:
    def __init__(self, graph: Graph, visits: MemberVisits) -> None:
        """`graph` is of the past of `visits`, and the network learns to find the rest."""
        later = visits.where(graph.visits.pair_rows(visits.person, visits.place) < 0)
        self._graph, self._discoveries = graph, Discoveries(graph, later)
        self._next_check_ins = NextCheckIns(graph, visits)
        self.network = Network(graph).to(best_device())
        self._rng = np.random.default_rng(graph.settings.seed)
        people = self._rng.permutation(self._discoveries.people)
        self._validation, self._training = np.split(
            people, [min(int(VALIDATION * len(people)), MAX_VALIDATION)]
        )
        shared, personal = self.network.shared, self.network.personal
        embeddings = shared.places, shared.categories, shared.brands, personal.people
        rates = dict.fromkeys((shared.output, shared.next_visit.output), OUTPUT_RATE)
        rates |= dict.fromkeys(embeddings, EMBEDDING_RATES[graph.settings.model])
        groups = [{"params": [p], "lr": rate} for p, rate in rates.items()]
        groups.append({"params": [p for p in self.network.parameters() if p not in rates]})
        self._optimiser = torch.optim.Adam(groups, LEARNING_RATE, fused=True)

    def federate(self, weight: float) -> Program[Network]:
        """Algorithm 1, with this member's `weight` in each average. Returns the best round's network."""
        settings, shared = self._graph.settings, list(self.network.shared.parameters())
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

    def loss(self, people: Ints, rng: np.random.Generator) -> Tensor:
        network = self.network
        return self._discoveries.loss(network, people, rng) + self._next_check_ins.loss(network, people, rng)

    def _train(self) -> None:
        """Eq. 12."""
        if not len(self._training):
            return
        self.network.train()
        steps = int(np.clip(len(self._training) // BATCH, *STEPS))
        for people in np.resize(self._rng.permutation(self._training), (steps, BATCH)):
            self._optimiser.zero_grad()
            torch.autograd.backward(self.loss(people, self._rng))
            clip_grad_norm_(self.network.parameters(), 5.0)
            self._optimiser.step()

    @torch.no_grad()
    def _validate(self) -> float:
        self.network.eval()
        same_rivals, people, total = np.random.default_rng(0), self._validation, 0.0
        for start in range(0, len(people), BATCH):
            batch = people[start : start + BATCH]
            total += float(self.loss(batch, same_rivals)) * len(batch)
        return total / max(len(people), 1)
