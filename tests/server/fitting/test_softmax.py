import numpy as np
import pytest

from deckg.ranking import habit
from deckg.ranking.weights import read_weights
from deckg_server.fitting import discovery, moment
from deckg_server.fitting.softmax import Examples, fit
from deckg_server.simulation.town import generate_residents


def test_the_fit_recovers_the_weights_behind_generated_choices():
    rng, truth = np.random.default_rng(0), np.array([[1.0, -0.5], [0.0, 1.0]])
    conditions = np.column_stack([np.ones(4000), rng.integers(2, size=4000)])
    signals, offsets = rng.normal(size=(4000, 8, 2)), rng.normal(size=(4000, 8))
    logits = Examples(conditions, signals, offsets, offsets).logits(truth)
    chosen = np.eye(8)[(logits + rng.gumbel(size=logits.shape)).argmax(axis=1)]
    found = fit([Examples(conditions, signals, offsets, chosen)], np.array([[0.1, 0.1], [np.inf, 0.1]]))
    assert found == pytest.approx(truth, abs=0.1)
    assert found[1, 0] == 0


def test_the_shipped_weights_are_for_todays_signals():
    shipped = read_weights()
    assert list(shipped.discovery.rows) == list(discovery.RIDGES)
    assert all(set(row) == set(discovery.NAMES) for row in shipped.discovery.rows.values())
    assert {condition: tuple(row) for condition, row in shipped.moment.rows.items()} == moment.TERMS
    assert set(shipped.habit.rows["always"]) == set(habit.NAMES)


def test_fitting_finds_that_people_like_their_kind_of_place(town, monkeypatch):
    monkeypatch.setattr(discovery, "SITUATIONS", ("private",))
    fitted = discovery.fit_discovery([discovery.DataSet("town", town, generate_residents(town, 60))], print)
    names = tuple(discovery.NAMES)
    weights = dict(zip(names, fitted.under(dict.fromkeys(fitted.rows, 1), names), strict=True))
    assert weights["category"] + weights["category_group"] > 0.2
    assert weights["everyone"] + weights["like_minded"] > 0.2
