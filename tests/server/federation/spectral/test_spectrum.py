from dataclasses import replace

import numpy as np
import pytest

from deckg_server.catalogue import CheckIns
from deckg_server.federation.inputs.plan import ModelKind, ModelSettings, Stars
from deckg_server.federation.inputs.visits import MemberVisits
from deckg_server.federation.simulation.scenario import FederationScenario, run_scenario
from deckg_server.federation.spectral.spectrum import Spectrum, normalised
from deckg_server.federation.spectral.statistics import exact_statistics
from deckg_server.federation.sums.contributions import alone
from deckg_server.federation.sums.decomposition import decompose


def test_six_rounds_find_the_leading_eigenvalues(visits):
    spectrum = alone(exact_statistics(visits, ModelSettings(rank=24), rated=False)).spectrum
    matrix = normalised(visits, spectrum.visitors).toarray()
    assert spectrum.eigenvalues[:8] == pytest.approx(
        np.linalg.eigvalsh(matrix.T @ matrix)[::-1][:8], rel=0.01
    )


def test_vectors_past_the_rank_are_zero():
    vectors, values = decompose(np.outer([3, 4, 0], [1, 0]).astype(np.float32))
    assert values.tolist() == [5, 0]
    assert np.abs(vectors) == pytest.approx(np.array([[0.6, 0], [0.8, 0], [0, 0]]))


def test_later_entries_fade_only_where_earlier_ones_describe_the_place():
    vectors = np.array([[0.5, 0.1], [0.0, 0.1]], np.float32)
    described, new = Spectrum(vectors, np.ones(2, np.float32), np.ones(2)).place_vectors()[:, 1]
    assert (described, new) == pytest.approx((0.1 * np.exp(-12 * 0.26), 0.1 * np.exp(-12 * 0.01)))


def test_members_reach_the_pooled_spectrum(fields, check_ins):
    settings, fields = (
        ModelSettings(ModelKind.SPECTRAL),
        replace(fields, withheld=np.zeros(len(fields), bool)),
    )
    federated, pooled = (
        run_scenario(fields, check_ins, (), FederationScenario(settings, None, method=method))
        .models[0]
        .graph.statistics
        for method in ("federated", "pooled")
    )
    assert federated.visitors.tolist() == pooled.visitors.tolist()
    assert federated.praise == pytest.approx(pooled.praise, abs=1e-5)
    assert np.abs(federated.spectrum.vectors) == pytest.approx(np.abs(pooled.spectrum.vectors), abs=1e-3)


def test_places_relate_by_how_many_rate_them_alike(fields):
    rows = [(f"u{n}", place, stars) for n in range(4) for place, stars in (("p1", 5), ("p2", 5), ("p3", 2))]
    rows += [("v", "p1", 5), ("v", "p4", 5), ("w", "p5", 5)]
    people, places, ratings = zip(*rows, strict=True)
    visits = MemberVisits.of(
        fields, CheckIns(people, places, ratings=np.array(ratings, float)), stars=Stars(1, 5)
    )
    related = alone(exact_statistics(visits, ModelSettings(), rated=True)).related[fields.ids.index("p1")]
    names = [fields.ids[row] for row in related[:3]]
    assert names[0] == "p2"
    assert set(names) == {"p2", "p3", "p4"}
