"""A member's whole algorithm, and the model that it ends with."""

import logging
from itertools import filterfalse

import numpy as np

from deckg.errors import StoreError
from deckg_server.federation.inputs.fields import lookup
from deckg_server.federation.inputs.plan import ModelKind, ModelSettings, Stars
from deckg_server.federation.inputs.visits import MemberVisits
from deckg_server.federation.model import MemberModel
from deckg_server.federation.network.export import TrainedNetwork
from deckg_server.federation.network.graph import Graph
from deckg_server.federation.network.training import federated_network
from deckg_server.federation.spectral.statistics import exact_statistics, with_others, with_withheld
from deckg_server.federation.sums.accounting import Noise
from deckg_server.federation.sums.contributions import Program, Total, alone
from deckg_server.federation.tally.totals import noised_totals

# Raise it whenever the meaning of an exact run's sums changes, so that sums of two meanings never mix.
EXACT_VERSION = 2

log = logging.getLogger(__name__)


def with_exact_totals(
    visits: MemberVisits, settings: ModelSettings, stars: Stars | None, *, shares_weights: bool = True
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
        training = federated_network(past, sent, early, settings)
        trained = (yield from training) if shares_weights else alone(training)
        network = trained if learns else None
    statistics = yield from exact_statistics(sent, settings, rated, early)
    graph = Graph(visits, with_withheld(visits, statistics), settings)
    if network:
        network.personal.extend(graph, network.shared.places, lookup(visits.people, sent.people))
    return MemberModel(graph, TrainedNetwork(network) if network else None, stars)


def from_earlier_totals(
    visits: MemberVisits, settings: ModelSettings, stars: Stars | None, totals: list[Total]
) -> MemberModel:
    """The model of an exact run of an earlier EXACT_VERSION, which must have finished.

    Its counts and its spectrum still hold. Its weights belong to another network, so they are left out.
    """
    program = with_exact_totals(visits, settings, stars, shares_weights=False)
    try:
        next(program)
        for total in filterfalse(_is_of_training, totals):
            program.send(total)
    except StopIteration as end:
        model: MemberModel = end.value
        trained = ", and its network was trained on this member's check-ins alone" if model.network else ""
        log.warning(
            "An earlier release made this run. The model comes from that run's totals%s."
            " A new plan gives this release's full model.",
            trained,
        )
        return model
    raise StoreError(
        "an earlier release began this exact run, and this one computes other sums, so it cannot go on;"
        " upgrade every member, and have the coordinator write a new plan"
    )


def _is_of_training(total: Total) -> bool:
    """The members' sizes are one number, and the weights are the only vector of float32."""
    return total.values.ndim == 1 and (total.values.size == 1 or total.values.dtype == np.float32)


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
