import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from deckg.arrays import best, offsets_of, positions, runs_of, spans


@given(st.lists(st.sampled_from([-np.inf, -1.0, 0.0, 0.5, 2.0, 7.0]), max_size=300), st.integers(0, 40))
def test_best_is_a_stable_sort_cut_short(values, count):
    wanted = sorted((i for i, value in enumerate(values) if value > -np.inf), key=lambda i: -values[i])
    assert best(np.array(values), count).tolist() == wanted[:count]


@given(st.integers(1, 400), st.sampled_from([0, 5]), st.integers(0, 2))
def test_best_is_not_misled_by_its_sample(count, lift, decimals):
    scores = np.random.default_rng(count).normal(size=120_000).round(decimals)
    scores[::64] += lift
    assert best(scores, count).tolist() == np.argsort(-scores, kind="stable")[:count].tolist()


@given(st.sets(st.integers(0, 30)), st.lists(st.integers(0, 30)))
def test_positions(values, wanted):
    values = sorted(values)
    found = positions(np.array(values, int), np.array(wanted, int))
    assert found.tolist() == [values.index(v) if v in values else -1 for v in wanted]


@given(st.lists(st.integers(0, 5)), st.lists(st.integers(0, 5)))
def test_spans_expand_rows(entries, rows):
    entries = sorted(entries)
    owners, found = spans(offsets_of(np.array(entries, int), 6), np.array(rows, int))
    wanted = [(i, at) for i, row in enumerate(rows) for at, entry in enumerate(entries) if entry == row]
    assert list(zip(owners.tolist(), found.tolist(), strict=True)) == wanted


@given(st.lists(st.integers(-3, 9)))
def test_runs_group_values_as_numpy_does(numbers):
    values = np.array(numbers, int)
    order, starts, of = runs_of(values)
    _, firsts, inverse = np.unique(values, return_index=True, return_inverse=True)
    assert (order[starts].tolist(), of.tolist()) == (firsts.tolist(), inverse.tolist())
