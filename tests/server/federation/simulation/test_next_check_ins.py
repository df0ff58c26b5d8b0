from datetime import UTC, datetime

import numpy as np
import pytest

from deckg_server.catalogue import CheckIns
from deckg_server.evaluation.splits import split
from deckg_server.federation.inputs.plan import ModelSettings
from deckg_server.federation.network import training
from deckg_server.federation.simulation.next_check_ins import NextVisitTrial
from deckg_server.federation.simulation.scenario import FederationScenario, run_scenario


def test_a_check_in_counts_if_its_person_has_an_earlier_one(fields):
    train = CheckIns(["a"], ["p1"], np.array([1.0]))
    test = CheckIns([*"aaaabb"], ["p1", "p2", "p2", "gone", "p1", "p3"], np.arange(2.0, 8))
    trial = NextVisitTrial.of(fields, train, test, None, 100)
    assert dict(zip(trial.at, trial.new, strict=True)) == {2: False, 3: True, 4: False, 7: True}


def test_the_figures_are_those_of_asking_the_models(fields, check_ins, monkeypatch):
    monkeypatch.setattr(training, "STEPS", (1, 1))
    train, test = split(CheckIns(check_ins.people, check_ins.places, check_ins.times))
    settings = ModelSettings(dimension=4, rounds=1)
    models = run_scenario(fields, train, (), FederationScenario(settings, None, 3, method="alone")).models
    trial, ranks = NextVisitTrial.of(fields, train, test, None, 30), []
    for person, place, at in zip(trial.person, trial.place, trial.at, strict=True):
        (model,) = (model for model in models if trial.visits.people[person] in model.people)
        own = trial.visits.histories(np.array([person]))
        history = CheckIns([""] * len(own.place), [fields.ids[row] for row in own.place], own.time)
        picks = model.recommend(128, history=history, at=datetime.fromtimestamp(at, UTC).replace(tzinfo=None))
        ranks.append(
            next((n for n, pick in enumerate(picks, 1) if pick.place_id == fields.ids[place]), np.inf)
        )
    figures = trial.figures(models)
    assert 0.1 < figures["mrr"].mean() == pytest.approx(np.mean(1 / np.array(ranks)))
    assert figures["new mrr"].mean() == pytest.approx(np.mean(1 / np.array(ranks)[trial.new]))
