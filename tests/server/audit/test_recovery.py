import json
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from deckg.errors import InputError
from deckg_server.audit import inference, recovery
from deckg_server.audit.clues import Background
from deckg_server.audit.views import choose_insiders, private_views
from deckg_server.cli import main
from deckg_server.simulation.fleet import Fleet
from deckg_server.simulation.methods import METHODS
from deckg_server.simulation.people import histories
from deckg_server.simulation.town import write_check_ins, write_places


@pytest.fixture(autouse=True)
def _short_training(monkeypatch):
    monkeypatch.setattr(inference, "STEPS", 60)
    monkeypatch.setattr(inference, "BATCH", 512)


@pytest.fixture(scope="module")
def people(pack, residents):
    return histories(pack.catalogue, residents)


def test_the_command_sets_paper_and_private_beside_guessing(town, residents, tmp_path):
    write_places(town, tmp_path / "places.csv")
    write_check_ins(residents, tmp_path / "visits.csv")
    files = ["--places", str(tmp_path / "places.csv"), "--checkins", str(tmp_path / "visits.csv")]
    result = CliRunner().invoke(main, ["audit", *files, "--targets", "40", "--json"])
    assert result.exit_code == 0, result.output
    found = {(f["method"], f["attacker"]): f["stranger"] for f in json.loads(result.stdout)}

    guess = found["none", "no messages"]
    assert guess["low"] > 0.1  # naming places at random would get 0.05
    assert found["paper", "curious neighbour"]["mean"] > 0.95
    assert found["paper", "curious server"]["low"] > guess["high"]
    for attacker in ("curious server", "curious neighbour"):
        assert found["private", attacker]["high"] < found["paper", attacker]["low"]


def recovered_by_neighbour(built, people, method):
    fleet, rng = Fleet(built, people, method), np.random.default_rng(0)
    insiders = choose_insiders(fleet, rng)
    background = Background(built.pack, [fleet.eligible[device] for device in insiders])
    views = {view.attacker: view for view in private_views(fleet, background, insiders, rng)}
    places = {device: fleet.eligible[device] for device in range(len(people)) if device not in insiders}
    return recovery.recovered(views["curious neighbour"], background, places, 0, 0).mean()


def test_the_attacker_profits_from_small_circles_and_not_from_silent_ones(built, people):
    silent = replace(METHODS["lan"], budget=METHODS["lan"].budget.lowered(0))
    small, large, none = (
        recovered_by_neighbour(built, people, method)
        for method in (METHODS["lan"], METHODS["private"], silent)
    )
    assert small > large > none


def test_too_few_people_are_refused(built, people):
    with pytest.raises(InputError, match="needs a circle"):
        list(recovery.audit_fleet(built, dict(list(people.items())[:5])))
