import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from deckg.pack.catalogue import Edge
from deckg.pack.subgraph import read_subgraph
from deckg.protocol.disclosures import MAX_CIRCLE, MIN_CIRCLE, SLOTS, SyncRequest
from deckg_server.graph.neighbours import Evidence, Neighbourhood
from deckg_server.graph.subgraph import Cutter


def evidence(cell, decoys):
    return Evidence(np.array([[cell, cell + 1]]), np.array(decoys))


def test_neighbours_are_the_near_and_the_alike(pack):
    neighbourhood = Neighbourhood(pack)
    neighbourhood.observe(0, evidence(3, [1, 2]))
    assert neighbourhood.neighbours(0).geographic == []
    for device, seen in enumerate([(3, [50, 60]), (20, [70, 80]), (25, [1, 2])], 1):
        neighbourhood.observe(device, evidence(*seen))
    found = neighbourhood.neighbours(0, count=1)
    assert (found.geographic, found.semantic) == ([1], [3])
    neighbourhood.remove(3)
    assert neighbourhood.neighbours(0, count=1).semantic == [2]


def test_coarse_and_fine_votes_add_up():
    assert Evidence(np.array([[0, 16], [4, 8], [20, 24]]), np.zeros(0, int)).position() == 5.5


def test_a_vote_for_an_earlier_pack_is_read_from_its_decoys(pack):
    keys = np.resize(pack.catalogue.keys[pack.districts.cells == 7], SLOTS)
    keys[0], keys[1] = pack.catalogue.keys[pack.districts.cells == 20][0], 1  # a stray, and a closed place
    seen = Evidence.of(pack, [SyncRequest.of(pack.version - 1, 0, 1, keys)])
    assert (seen.position(), len(seen.decoys)) == (7, SLOTS - 1)


@given(st.integers(0, 800))
def test_circles_take_everyone_or_nobody(pack, count):
    neighbourhood = Neighbourhood(pack)
    for device in range(count):
        neighbourhood.observe(device, evidence(device % 7, [0]))
    circles = neighbourhood.circles(np.arange(count))
    assert sorted(device for circle in circles for device in circle) == list(
        range(count * (count >= MIN_CIRCLE))
    )
    assert all(MIN_CIRCLE <= len(circle) <= MAX_CIRCLE for circle in circles)


@pytest.mark.parametrize(
    ("devices", "smallest", "sizes"),
    [(191, 32, {191}), (192, 32, {64}), (384, 128, {128}), (4000, 32, {100}), (25_600, 32, {256})],
)
def test_circles_are_fine_until_there_are_enough_but_never_below_an_owners_minimum(
    pack, devices, smallest, sizes
):
    assert {len(circle) for circle in Neighbourhood(pack).circles(np.arange(devices), smallest)} == sizes


def test_districts_nest(pack):
    for count in range(1, pack.districts.most):
        coarse, fine = (pack.districts.of(slice(None), n) for n in (count, count + 1))
        assert len(set(zip(coarse.tolist(), fine.tolist(), strict=True))) == len(set(fine)) == count + 1


def test_a_subgraph_follows_meta_paths_within_its_budget(built):
    pack, cutter, decoys = built.pack, Cutter(built.pack, built.graph), np.array([3, 200])
    subgraph = read_subgraph(cutter.cut(decoys))
    entities = pack.catalogue.entities(subgraph.keys)
    triples = {(entities[h], r, entities[t]) for h, r, t in subgraph.triples.T}
    assert triples <= {*map(tuple, built.graph.triples.T)}
    assert {h for h, _, _ in triples} >= {*decoys, *(600 + pack.catalogue.edges[Edge.SEGMENT, decoys])}
    assert np.allclose(subgraph.embeddings, pack.vectors(entities))
    overhead = len(cutter.cut(decoys[:0])) + 16
    assert len(cutter.cut(decoys, budget=1000)) <= 1000 + overhead < len(cutter.cut(decoys))
