import numpy as np
import pytest

from deckg_server.catalogue import CheckIns
from deckg_server.evaluation.metrics import Estimate, score, wanted_places
from deckg_server.evaluation.splits import split


def test_recall_and_ndcg_by_hand():
    ranking = ["x", "a", *(f"y{i}" for i in range(12)), "b"]
    figures = score({"ranked": ranking}, {"ranked": {"a", "b", "c"}, "unranked": {"a"}})
    ideal = 1 + 1 / np.log2(3) + 1 / 2
    assert figures["recall@10"] == pytest.approx([1 / 3, 0])
    assert figures["recall@20"] == pytest.approx([2 / 3, 0])
    assert figures["ndcg@20"] == pytest.approx([(1 / np.log2(3) + 1 / 4) / ideal, 0])


def test_revisits_count_only_in_a_split_without_times():
    train, people, places = CheckIns(["u"], ["a"]), ["u", "u", "stranger"], ["a", "b", "a"]
    assert wanted_places(train, CheckIns(people, places)) == {"u": {"a", "b"}}
    assert wanted_places(train, CheckIns(people, places, np.zeros(3))) == {"u": {"b"}}


def test_intervals_cover_the_truth_about_95_times_in_100():
    estimates = map(Estimate.of, np.random.default_rng(0).normal(size=(2000, 200)))
    assert np.mean([estimate.low < 0 < estimate.high for estimate in estimates]) == pytest.approx(
        0.95, abs=0.015
    )


def test_splits_do_not_overlap(residents):
    early, late = split(residents)
    assert early.times.max() < late.times.min()
    kept, held = split(CheckIns(residents.people, residents.places))
    assert len(kept) + len(held) == len(residents)
    assert not {*zip(kept.people, kept.places, strict=True)} & {*zip(held.people, held.places, strict=True)}
