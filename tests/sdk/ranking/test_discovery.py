from dataclasses import replace

import numpy as np
import pytest

from deckg.arrays import best
from deckg.pack.texts import Texts
from deckg.ranking import signals
from deckg.ranking.candidates import CANDIDATES, NewPlaces
from deckg.ranking.crowd import Crowd
from deckg.ranking.embeddings import Scores
from deckg.ranking.indexed_pack import IndexedPack
from deckg.ranking.moment import Routine
from deckg.ranking.recommender import Query, Recommender
from deckg.ranking.refinement import Inputs, refine
from deckg_server.build import build_city
from deckg_server.evaluation.metrics import score, wanted_places
from deckg_server.evaluation.splits import split
from deckg_server.simulation.fleet import Fleet
from deckg_server.simulation.methods import METHODS
from deckg_server.simulation.people import histories
from deckg_server.simulation.town import generate_residents, generate_town
from tests.manual import ROOT, blocks
from tests.sdk.ranking.reference import Reference

PLACES = 25 * CANDIDATES


@pytest.fixture(scope="module")
def large():
    """A generated city's build, its residents' earlier visits, and the new places of their later ones."""
    town = generate_town(PLACES)
    build, (earlier, later) = build_city("Generated City", town), split(generate_residents(town, 600, 60))
    return build, histories(build.pack.catalogue, earlier), wanted_places(earlier, later)


@pytest.fixture(scope="module")
def fleet(large):
    return Fleet(*large[:2], METHODS["private"])


@pytest.mark.parametrize("device", range(3))
def test_the_fast_paths_agree_with_the_plain_scorer(fleet, device):
    inputs, scores = fleet.inputs(device), Scores(fleet.indexed, fleet.taste(device))
    head, plain = inputs.discovery(scores), Reference(inputs, scores)
    weights, rows = head.starting_weights(), np.setdiff1d(np.arange(PLACES), inputs.visits.own)
    by_name = dict(zip(head.names, weights.tolist(), strict=True))
    expected = np.array([plain.score(row, by_name) for row in rows.tolist()])
    assert inputs.crowd.strength > 0.9
    assert head.at(rows) @ weights + head.offsets(rows) == pytest.approx(expected, abs=2e-3)

    rough = head.sweep(weights)[rows]
    assert set(best(expected, 50)) <= set(best(rough, CANDIDATES))
    assert np.std(rough - expected) < 0.2 * np.std(expected)


@pytest.mark.parametrize(("device", "hours_later"), [(0, 0.2), (1, 3), (2, 11), (3, 100)])
def test_the_candidates_of_a_moment_hold_the_best_of_all_places(fleet, device, hours_later):
    inputs = fleet.inputs(device)
    time, offset = inputs.visits.times[-1] + 3600 * hours_later, int(inputs.visits.offsets[-1])
    moment, new_places = (
        Routine.of(inputs.visits, inputs.disliked).moment(time, offset),
        NewPlaces(inputs, None),
    )
    everything = new_places.options(PLACES, moment)
    assert set(everything.rows[best(everything.scores, 20)]) <= set(new_places.options(1, moment).rows)


@pytest.mark.parametrize(("method", "floor"), [("alone", 0.05), ("private", 0.105)])
def test_accuracy_in_a_generated_city_keeps_its_floor(large, method, floor):
    rankings = Fleet(*large[:2], METHODS[method]).rankings(range(80))
    wanted = {name: places for name, places in large[2].items() if name in rankings}
    assert score(rankings, wanted)["recall@20"].mean() > floor


def test_the_manuals_new_signal_moves_picks_and_gives_its_reason(pack, people, monkeypatch):
    (example,) = blocks((ROOT / "docs/researcher/ranking.md").read_text(), "python")
    exec(example, names := {})
    websites = Texts.of("https://example.org" if row % 10 == 0 else "" for row in range(600))
    pack = replace(pack, catalogue=replace(pack.catalogue, websites=websites))
    inputs = Inputs(IndexedPack(pack), next(iter(people.values())), Crowd.of(pack, []))

    def with_a_website():
        picks = Recommender(inputs, refine(inputs)).recommend(Query(20, time=0, new_only=True))
        return [pick.reason for pick in picks if pick.place.website]

    before = with_a_website()
    monkeypatch.setattr(signals, "SIGNALS", (*signals.SIGNALS, names["Website"]))
    assert len(after := with_a_website()) > 2 * len(before)
    assert "You can look it up first" in after
