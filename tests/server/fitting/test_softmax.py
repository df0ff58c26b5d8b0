import numpy as np
import pytest

from deckg.ranking import discovery, habit
from deckg_export.heads import SHIPPED, heads_json, shipped_heads
from deckg_server.fitting import heads
from deckg_server.fitting.softmax import Examples, fit
from deckg_server.simulation.town import generate_residents


def test_the_fit_recovers_the_weights_behind_generated_choices():
    rng, truth = np.random.default_rng(0), np.array([[1.0, -0.5], [0.0, 1.0]])
    conditions = np.column_stack([np.ones(4000), rng.integers(2, size=4000)])
    signals, offsets = rng.normal(size=(4000, 8, 2)), rng.normal(size=(4000, 8))
    logits = Examples(conditions, signals, offsets, offsets).logits(truth)
    chosen = np.eye(8)[(logits + rng.gumbel(size=logits.shape)).argmax(axis=1)]
    found = fit([Examples(conditions, signals, offsets, chosen)], np.zeros((2, 2)), np.full((2, 1), 0.1))
    assert found == pytest.approx(truth, abs=0.1)


def test_the_shipped_weights_are_for_todays_signals():
    shipped = shipped_heads()
    assert set(shipped.discovery.signals) <= set(discovery.NAMES)
    assert set(shipped.habit.signals) == set(habit.NAMES)
    assert heads_json(shipped) == SHIPPED.read_bytes()


def test_fitting_finds_that_people_like_their_kind_of_place(town, monkeypatch):
    monkeypatch.setattr(heads, "SITUATIONS", ("private",))
    fitted = heads.fit_heads([heads.DataSet("town", town, generate_residents(town, 60))], print).discovery
    weights = dict(zip(fitted.signals, fitted.weights.sum(axis=0), strict=True))
    assert weights["category"] + weights["category_group"] > 0.2
    assert weights["everyone"] + weights["like_minded"] > 0.2
