"""A member's whole algorithm, and the model that it ends with."""

import numpy as np

from deckg_server.federation.inputs.fields import lookup
from deckg_server.federation.inputs.plan import ModelKind, ModelSettings, Stars
from deckg_server.federation.inputs.visits import MemberVisits
from deckg_server.federation.model import MemberModel
from deckg_server.federation.network.export import TrainedNetwork
from deckg_server.federation.network.graph import Graph
from deckg_server.federation.network.training import NetworkTrainer
from deckg_server.federation.spectral.statistics import exact_statistics, with_others, with_withheld
from deckg_server.federation.sums.accounting import Noise
from deckg_server.federation.sums.contributions import Program, alone
from deckg_server.federation.tally.totals import noised_totals


def with_exact_totals(
    visits: MemberVisits, settings: ModelSettings, stars: Stars | None
) -> Program[MemberModel]:
    """The network learns to find held-out places from the graph of the rest, then gets the whole graph."""
    rng, rated = np.random.default_rng(settings.seed), stars is not None
    visits, early, network = visits.disclose(settings.public, rng), None, None
    sent = visits.sendable.of_active_people()
    if settings.model is not ModelKind.SPECTRAL:
        past = sent.past(rng)
        early = yield from exact_statistics(past, settings, rated)
        network = yield from NetworkTrainer(Graph(past, early, settings), sent).federate()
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
    if settings.model is not ModelKind.SPECTRAL:
        past = visits.past(np.random.default_rng(settings.seed))
        network = alone(
            NetworkTrainer(Graph(past, with_others(past, others, settings), settings), visits).federate()
        )
    graph = Graph(visits, with_others(visits, others, settings), settings)
    return MemberModel(graph, TrainedNetwork(network) if network else None, stars)
