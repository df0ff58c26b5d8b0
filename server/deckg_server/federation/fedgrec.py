"""A member's whole algorithm, and the model that it ends with."""

import logging

import numpy as np

from deckg_server.federation.inputs.fields import lookup
from deckg_server.federation.inputs.plan import ModelKind, ModelSettings, Stars
from deckg_server.federation.inputs.visits import MemberVisits
from deckg_server.federation.model import MemberModel
from deckg_server.federation.network.export import TrainedNetwork
from deckg_server.federation.network.graph import Graph
from deckg_server.federation.network.training import federated_network
from deckg_server.federation.spectral.statistics import exact_statistics, with_others, with_withheld
from deckg_server.federation.sums.accounting import Noise
from deckg_server.federation.sums.contributions import Program, alone
from deckg_server.federation.tally.totals import noised_totals

log = logging.getLogger(__name__)


def with_exact_totals(
    visits: MemberVisits, settings: ModelSettings, stars: Stars | None
) -> Program[MemberModel]:
    """The network learns to find held-out places from the graph of the rest, then gets the whole graph."""
    rng, rated = np.random.default_rng(settings.seed), stars is not None
    visits, early, network = visits.disclose(settings.public, rng), None, None
    sent = visits.sendable.of_active_people()
    if settings.model is not ModelKind.SPECTRAL:
        # A member with nothing to learn holds nothing out. It still answers, since others may be learning.
        learns = _learns(sent, settings)
        past = sent.past(rng) if learns else sent
        early = yield from exact_statistics(past, settings, rated)
        trained = yield from federated_network(past, sent, early, settings)
        network = trained if learns else None
    statistics = yield from exact_statistics(sent, settings, rated, early)
    graph = Graph(visits, with_withheld(visits, statistics), settings)
    if network:
        network.personal.extend(graph, network.shared.places, lookup(visits.people, sent.people))
    return MemberModel(graph, TrainedNetwork(network) if network else None, stars)


def with_noise(
    visits: MemberVisits, settings: ModelSettings, stars: Stars | None, noise: Noise, secret: bytes
) -> Program[MemberModel]:
    """One place can move a whole weight update, so here the weights stay with their member."""
    others, network = (yield from noised_totals(visits, stars is not None, noise, secret)), None
    if settings.model is not ModelKind.SPECTRAL and _learns(visits, settings):
        past = visits.past(np.random.default_rng(settings.seed))
        network = alone(federated_network(past, visits, with_others(past, others, settings), settings))
    graph = Graph(visits, with_others(visits, others, settings), settings)
    return MemberModel(graph, TrainedNetwork(network) if network else None, stars)


def _learns(visits: MemberVisits, settings: ModelSettings) -> bool:
    """Whether the network has anything to add to the spectral model.

    From ids alone it learns only that held-out places lie very close to a person's others. That holds for
    places which were held out at random, since they come from the same outings, and not for later ones.
    """
    if settings.model is ModelKind.BOTH and visits.only_ids:
        log.info("The check-ins and the catalogue have only ids, so the spectral model ranks by itself.")
        return False
    return True
