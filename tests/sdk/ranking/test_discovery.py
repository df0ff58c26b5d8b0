from dataclasses import replace

import numpy as np
import pytest

from deckg.arrays import best
from deckg.pack.texts import Texts
from deckg.ranking import signals
from deckg.ranking.batch import PlaceBatch
from deckg.ranking.crowd import Crowd
from deckg.ranking.embeddings import Scores
from deckg.ranking.indexed_pack import IndexedPack
from deckg.ranking.moment import Routine
from deckg.ranking.new_places import CANDIDATES, NewPlaces, Reused
from deckg.ranking.options import Near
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

PLACES = 10_000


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
    places = PlaceBatch(inputs.indexed.catalogue, rows)
    assert inputs.crowd.strength > 0.9
    assert head.at(places) @ weights + head.offsets(places) == pytest.approx(expected, abs=2e-3)

    rough = head.sweep(weights)[rows]
    assert set(best(expected, 50)) <= set(best(rough, CANDIDATES))
    assert np.std(rough - expected) < 0.2 * np.std(expected)


def missed(inputs, learned, hours_later, near=None):
    """How many of the 20 best of all places are not among the candidates."""
    time, offset = inputs.visits.times[-1] + 3600 * hours_later, int(inputs.visits.offsets[-1])
    moment = Routine.of(inputs.visits, inputs.disliked).moment(time, offset, follows_on=not near)
    new_places = NewPlaces(inputs, learned, Reused())
    everything, few = (new_places.options(count, moment, near=near) for count in (PLACES, 1))
    assert len(few.rows) == CANDIDATES
    return len(np.setdiff1d(everything.rows[best(everything.scores, 20)], few.rows))


@pytest.mark.parametrize(("device", "hours_later"), [(0, 0.2), (1, 3), (2, 11), (3, 100)])
def test_the_candidates_hold_the_best_of_all_places(fleet, device, hours_later):
    inputs, learned = fleet.inputs(device), fleet.learned(device)
    assert missed(inputs, learned, hours_later) == 0
    assert missed(inputs, learned, hours_later, Near(fleet.pack.catalogue.place(device).position)) == 0


def test_candidates_that_are_three_visits_behind_miss_few_of_the_best(fleet):
    behind = (replace(inputs, visits=inputs.visits[:35]) for inputs in map(fleet.inputs, range(20)))
    assert np.mean([missed(inputs, None, 11) for inputs in behind]) < 0.5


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
