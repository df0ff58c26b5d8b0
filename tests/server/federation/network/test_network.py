from dataclasses import replace

import numpy as np
import pytest
import torch

from deckg_server.federation.inputs.plan import HEADS, ModelSettings, Part
from deckg_server.federation.network import training
from deckg_server.federation.network.graph import Graph
from deckg_server.federation.network.layers import Attention
from deckg_server.federation.network.paths import PATHS
from deckg_server.federation.network.predictor import Network
from deckg_server.federation.network.training import NetworkTrainer, federated_network
from deckg_server.federation.spectral.statistics import exact_statistics
from deckg_server.federation.sums.contributions import Total, alone

PEOPLE = np.arange(16)


def graph_of(visits, **settings):
    past = visits.past(np.random.default_rng(0))
    chosen = ModelSettings(dimension=8, **settings)
    return Graph(past, alone(exact_statistics(past, chosen, rated=True)), chosen), visits


def stirred(graph):
    """A network with no parameter left at zero."""
    network, generator = Network(graph).eval(), torch.Generator().manual_seed(0)
    for parameter in network.parameters():
        parameter.data += 0.1 * torch.randn(parameter.shape, generator=generator)
    return network


def sample(graph):
    now = np.full(len(PEOPLE), graph.visits.time.max() + 3600)
    askers = graph.askers(graph.visits.histories(PEOPLE), PEOPLE, now)
    return graph.batch(askers, PEOPLE, askers.shortlist.places[:, :8])


def differ(first, second):
    return [bool((one - other).abs().max() > 1e-6) for one, other in zip(first, second, strict=True)]


@pytest.fixture(scope="module")
def whole(visits):
    return graph_of(visits)


def test_every_parameter_gets_gradient_and_changes_the_output(whole):
    trainer = NetworkTrainer(*whole)
    trainer.network = network = stirred(whole[0])
    trainer.loss(np.arange(40), np.random.default_rng(0)).backward()
    with torch.no_grad():
        before = network.predict(batch := sample(whole[0]))
        for name, parameter in network.named_parameters():
            assert parameter.grad.abs().max() > 0, name
            kept = parameter.clone()
            parameter += parameter.grad.sign()
            assert any(differ(network.predict(batch), before)), name
            parameter.copy_(kept)


@pytest.mark.parametrize("path", PATHS, ids=lambda path: path.name)
def test_every_meta_path_and_each_of_its_edge_features_changes_the_output(whole, path):
    network, batch = stirred(whole[0]), sample(whole[0])
    found, before = batch.neighbours[path], network.predict(batch)
    changes = [replace(found, nodes=np.minimum(found.nodes, 0))]
    for feature in range(path.features):
        changes.append(replace(found, edges=found.edges.copy()))
        changes[-1].edges[:, :, feature] = 0
    if path.name in ("history", "visitors"):
        changes.append(replace(found, slices=found.slices * 0))
    for changed in changes:
        outputs = network.predict(replace(batch, neighbours=batch.neighbours | {path: changed}))
        assert differ(outputs, before)[:2] == [True, True]


@pytest.mark.parametrize("part", [part for part in Part if part is not Part.PERSONALISATION])
def test_every_ablation_changes_the_output(visits, whole, part):
    ablated, _ = graph_of(visits, without=(part,))
    changed = differ(*(stirred(graph).predict(sample(graph)) for graph in (ablated, whole[0])))
    assert changed == [part is not Part.MOMENT, True, part is not Part.MOMENT]


def test_drop_node_acts_in_training_only(whole):
    network, batch = stirred(whole[0]), sample(whole[0])
    assert not any(differ(network.predict(batch), network.predict(batch)))
    assert all(differ(network.train().predict(batch), network.predict(batch)))


def test_an_untrained_network_ranks_as_the_spectral_model(whole):
    scores, *_ = Network(whole[0]).eval().predict(sample(whole[0]))
    assert (scores.diff() < 1e-3).all()


def test_every_input_follows_the_network_to_its_device(whole):
    assert all(output.is_meta for output in Network(whole[0]).to("meta").predict(sample(whole[0])))


def test_attention_matches_equation_6():
    torch.manual_seed(0)
    attention = Attention(4, 3)
    asking, nodes, edges = torch.randn(1, 2, 4), torch.randn(1, 5, 4), torch.randn(1, 2, 3, 5)
    output = attention(asking, nodes, edges, torch.tensor([[True] * 4 + [False]]))
    for candidate in range(2):
        neighbours = torch.cat([nodes[0], edges[0, candidate].T], 1)[:4]
        keys = torch.cat([attention.query(asking[0, candidate]).view(HEADS, 4), attention.edge_keys], 1)
        heads = [(neighbours @ keys[n]).softmax(0) @ (neighbours @ attention.values[n]) for n in range(HEADS)]
        assert torch.allclose(output[0, candidate], torch.nn.functional.elu(torch.cat(heads)), atol=1e-5)


def test_private_interactions_stay_out_of_other_peoples_graphs(visits):
    graph, _ = graph_of(visits.disclose(0.5, np.random.default_rng(0)))
    public, relations = graph.visits.pairs.public, graph.relations
    assert graph.statistics.visitors.sum() == public.sum()
    assert all(public[rows[rows >= 0]].all() for rows in (relations.visitors, relations.shown))
    steps = graph.everyone().steps
    assert not public[steps[steps >= 0]].all()


@pytest.fixture
def short_rounds(monkeypatch):
    monkeypatch.setattr(training, "STEPS", (1, 1))


@pytest.mark.parametrize("plain", [False, True])
def test_only_shared_weights_are_sent_and_in_proportion_to_size(visits, short_rounds, plain):
    graph, _ = graph_of(visits, without=(Part.PERSONALISATION,) * plain)
    sent = []
    for total in (1, 4):
        program = federated_network(graph.visits, visits, graph.statistics, graph.settings)
        size = next(program).values
        sent.append(program.send(Total(total * size)).values)
    assert (size[0] == 1) == plain
    assert sent[1] == pytest.approx(sent[0] / 4)

    trainer = NetworkTrainer(graph, visits)
    shared = trainer.network.shared.parameters
    start = torch.nn.utils.parameters_to_vector(shared()).detach()
    next(trainer.federate(1))
    assert sent[0][:-1] == pytest.approx(torch.nn.utils.parameters_to_vector(shared()).detach() - start)
    assert trainer.network.personal.output.any() != plain


def test_scaling_the_correction_moves_scores_towards_the_spectral_ones_and_leaves_the_rest(whole):
    network, batch = stirred(whole[0]), sample(whole[0])
    (start, *_), before = Network(whole[0]).eval().predict(batch), network.predict(batch)
    network.scale_correction(0.25)
    after = network.predict(batch)
    assert torch.allclose(after[0], start + (before[0] - start) / 4, atol=1e-4)
    assert differ(before, after) == [True, False, False]


def test_training_stops_early_and_goes_back_to_its_best_round(whole, short_rounds):
    trainer = NetworkTrainer(*whole)
    program = trainer.federate(1)
    length = len(next(program).values)
    start = trainer.network.shared.hidden.bias.detach().clone()
    with pytest.raises(StopIteration) as end:
        for validation in (3, 1, 2, 2, 2):
            program.send(Total(np.append(np.ones(length - 1), validation).astype(np.float32)))
    assert torch.allclose(end.value.value.shared.hidden.bias, start + 1, atol=0.01)
