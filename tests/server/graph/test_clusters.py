import numpy as np

from deckg_server.graph.clusters import SAMPLE, bisect


def test_cuts_from_a_sample_sort_every_row_of_a_large_layout():
    rng = np.random.default_rng(0)
    towns = rng.choice(4, 3 * SAMPLE + 7, p=[0.3, 0.3, 0.2, 0.2])
    layout = np.array([0, 10, 100, 110])[towns, None] + rng.normal(0, 0.5, (len(towns), 2))
    labels, splits = bisect(layout, 4)
    label_of = dict(zip(towns.tolist(), labels.tolist(), strict=True))
    assert (labels == np.array([label_of[town] for town in range(4)])[towns]).all()
    assert {label_of[0], label_of[1]} in ({0, 1}, {2, 3})  # the halves of a split stay side by side
    assert (splits[0], sorted(splits)) == (2, [1, 2, 3])


def test_rows_at_one_position_stay_together():
    labels, splits = bisect(np.repeat([[0.1, 7.0], [3.3, 1.0], [9.0, 2.0]], 30, axis=0), 8)
    assert (len(splits), np.bincount(labels).tolist()) == (2, [30, 30, 30])
