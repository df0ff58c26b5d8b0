import json

import numpy as np
import pytest
from click.testing import CliRunner

from deckg.protocol import circle
from deckg.protocol.noise import polya_noise
from deckg_server.cli import main
from deckg_server.service.circles import tallies_of
from deckg_server.service.insights import Visitors
from deckg_server.service.registry import Registry
from harness.circles import LanRound, ordinary_places


def estimate(truth, tallies):
    keys, rng = np.arange(len(truth), dtype=np.uint64), np.random.default_rng(0)
    found = Visitors(keys)
    for _ in range(tallies):
        found.add(
            circle.counts_of(keys, truth + polya_noise(len(keys), 3, circle.doses(64, 60), rng), 64, 60)
        )
    return found


@pytest.mark.parametrize("tallies", [1, 5, 60])
@pytest.mark.parametrize("visitors", [0, 1, 4])
def test_the_error_bars_hold_the_truth(tallies, visitors):
    truth = np.repeat([visitors, 0], 5000)
    found = estimate(truth, tallies)
    low, high = (bound[:5000] for bound in found.interval())
    assert np.mean((low <= tallies * visitors) & (tallies * visitors <= high)) > 0.93
    assert found.visitors[:5000].mean() == pytest.approx(tallies * visitors, rel=0.03, abs=0.15)


def test_they_allow_for_the_low_counts_that_a_large_citys_tally_omits():
    truth = np.repeat([1, 0], [5000, 400_000])
    low, high = (bound[:5000] for bound in estimate(truth, 10).interval())
    assert np.mean((low <= 10) & (high >= 10)) > 0.93


def test_noise_alone_stays_under_the_ceiling_and_near_it():
    found = estimate(np.zeros(100_000, int), 5)
    assert found.noise_ceiling() - 3 < found.visitors.max() < found.noise_ceiling() + 0.5


def test_the_command(city, pack):
    def run(*words):
        return CliRunner().invoke(main, ["insights", str(city.folder), *words]).output

    assert "No circle has made a tally" in run()
    assert run("--json") == "[]\n"
    place, clinic = ordinary_places(pack)[0], np.flatnonzero(pack.catalogue.sensitive)[0]
    with Registry(city) as registry:
        tally = LanRound(city.key(), pack, 12, [pack.catalogue.row(place), clinic]).tally
        tallies_of(registry).add(tally, tally.verify(registry.city_key, ()))
    assert "Left out: 1" in run()
    (only,) = json.loads(run("--minimum", "12", "--json"))
    assert (only["place"]["id"], only["visitors"], only["clear"]) == (place, 12, True)
    assert "11 to 13" in run("--minimum", "12")
    assert "no category" in run("--category", "moon bases")
