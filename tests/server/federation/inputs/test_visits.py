from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from deckg.errors import InputError
from deckg_server.catalogue import CheckIns, read_check_ins
from deckg_server.federation.inputs.plan import Stars
from deckg_server.federation.inputs.visits import MemberVisits
from deckg_server.federation.network.relations import implicit_people, table


def test_repeat_visits_become_one_pair(fields):
    times, ratings = np.array([30.0, 10, 20, 5]), np.array([5, np.nan, 3, 1])
    check_ins = CheckIns(["a"] * 4, ["p1", "p1", "p1", "elsewhere"], times, None, ratings)
    pairs = MemberVisits.of(fields, check_ins, stars=Stars(1, 5)).pairs
    assert [*pairs.count, *pairs.first, *pairs.last, *pairs.rating] == [3, 10, 30, 0.5]


def test_a_time_without_a_zone_stays_on_the_citys_clock_whatever_other_rows_have(fields, tmp_path):
    times = []
    for other in ("", "b,p2,2030-06-01T12:00Z\n"):
        (path := tmp_path / "visits.csv").write_text(f"user_id,place_id,time\na,p1,2030-06-01 12:00\n{other}")
        times.append(MemberVisits.of(fields, read_check_ins(path)).time.tolist())
    (alone,), (beside, in_utc) = times
    assert alone == beside != in_utc


@pytest.mark.parametrize("timed", [True, False])
def test_held_out_places_are_not_in_the_past(fields, check_ins, timed):
    visits = MemberVisits.of(fields, check_ins if timed else replace(check_ins, times=None))
    past = visits.past(np.random.default_rng(0))
    later = visits.where(past.pair_rows(visits.person, visits.place) < 0)
    assert (past.visited + later.visited != visits.visited).nnz == 0
    assert len(later.pairs) == pytest.approx(len(visits.pairs) / 5, rel=0.05)
    assert past.time.max() <= later.time.min()


def test_ratings_on_another_scale_are_refused(fields, check_ins):
    with pytest.raises(InputError, match="outside the scale of 1 to 5"):
        MemberVisits.of(fields, replace(check_ins, ratings=check_ins.ratings * 2), stars=Stars(1, 5))


def test_friends_at_other_members_are_left_out(fields):
    friends = [("a", "b"), ("a", "b"), ("a", "stranger"), ("b", "b")]
    visits = MemberVisits.of(fields, CheckIns(["a", "b"], ["p1", "p2"]), friends)
    assert visits.follows.toarray().tolist() == [[0, 1], [0, 0]]


def test_implicit_people_share_two_followers():
    follows = np.zeros((5, 5))
    follows[3, [0, 1, 2]] = follows[4, [0, 1]] = 1
    assert implicit_people(sparse.csr_array(follows), 2).tolist() == [[1, -1], [0, -1], *[[-1, -1]] * 3]


def test_a_table_keeps_each_owners_best():
    rows = table(np.array([2, 0, 2, 2]), np.array([10, 11, 12, 13]), np.array([1.0, 0, 3, 2]), 3, 2)
    assert rows.tolist() == [[11, -1], [-1, -1], [12, 13]]
