from dataclasses import replace

import numpy as np
import pytest

from deckg_server.catalogue import CheckIns
from deckg_server.federation.inputs.plan import ModelSettings, Part
from deckg_server.federation.inputs.visits import MemberVisits
from deckg_server.federation.spectral.blend import Blend
from deckg_server.federation.spectral.scores import NearnessScorer
from deckg_server.federation.spectral.spectrum import Spectrum
from deckg_server.federation.spectral.statistics import PlaceStatistics, exact_statistics
from deckg_server.federation.sums.contributions import alone


@pytest.fixture
def street(fields):
    """Places 400 m apart in a line, of which the last ten have no position."""
    points = np.outer(np.arange(len(fields)), [400.0, 0, 0])
    points[-10:] = np.nan
    return replace(fields, points=points, private=np.zeros(len(fields), bool))


def no_co_visits(visitors):
    return Spectrum(np.zeros((len(visitors), 1), np.float32), np.zeros(1, np.float32), visitors)


def one_visit(street, row):
    return MemberVisits.of(street, CheckIns(["u"], [street.ids[row]]))


def nearness(street, visitors, row):
    scorer = NearnessScorer(street, no_co_visits(visitors), visitors)
    return scorer.everywhere(scorer.profiles(one_visit(street, row)).vectors)[0]


def test_nearness_falls_with_distance_and_rises_with_visitors(street):
    visitors = np.zeros(len(street))
    visitors[49] = 31
    scores = nearness(street, visitors, 50)
    assert scores[[51, 52, 49]] / scores[50] == pytest.approx([1 / 2, 1 / 5, 8 / 2])


def test_places_without_a_position_are_near_each_other_only(street):
    assert np.flatnonzero(nearness(street, np.ones(len(street)), -1)).tolist() == list(range(190, 200))
    assert not nearness(street, np.ones(len(street)), 189)[190:].any()


def test_nearness_counts_more_where_the_spectrum_has_seen_fewer_people(street):
    visitors = np.arange(len(street), dtype=float)
    scorer = NearnessScorer(street, no_co_visits(visitors), visitors)
    quiet, busy = (scorer.profiles(one_visit(street, row)).weight[0] for row in (6, 30))
    assert quiet == pytest.approx(2 * busy)


@pytest.mark.parametrize(("without", "first"), [((), 51), ((Part.PLACE_GRAPH,), 120)])
def test_other_members_counts_choose_among_the_places_nearby(street, without, first):
    own, pooled = np.zeros((2, len(street)))
    pooled[[51, 120]] = 3, 20
    statistics = PlaceStatistics(pooled, own, own, no_co_visits(own))
    blend = Blend(street, statistics, ModelSettings(without=without))
    assert blend.shortlist(one_visit(street, 50), None, 1).places[0, 0] == first


def test_the_networks_first_signal_is_the_blend_of_the_shortlist(visits):
    own = alone(exact_statistics(visits, ModelSettings(), rated=False))
    crowd = np.random.default_rng(0).poisson(1, (len(visits.fields), 3)).astype(float)
    statistics = replace(own, visitors=own.visitors + crowd.sum(axis=1), crowd=crowd)
    blend = Blend(visits.fields, statistics, ModelSettings())
    shortlist = blend.shortlist(visits, None, 10)
    signals = blend.signals(shortlist, np.arange(len(visits.people)), shortlist.places)
    assert len(shortlist.profiles) == 3
    assert np.sinh(signals[..., 0]) / 2 == pytest.approx(shortlist.scores, abs=1e-3)
