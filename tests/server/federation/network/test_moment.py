from datetime import UTC, datetime

import numpy as np
import pytest

from deckg_server.catalogue import CheckIns
from deckg_server.federation.inputs.visits import MemberVisits
from deckg_server.federation.network.moment import DAY, HOUR, BusyHours, rhythms

MONDAY = datetime(2024, 6, 3, tzinfo=UTC).timestamp()


@pytest.fixture
def routine(fields):
    """For four days, p1 at 8, p2 at 12 and p3 at 19. On the fifth, p1 at 8."""
    times = (MONDAY + DAY * np.arange(5)[:, None] + HOUR * np.array([8, 12, 19])).ravel()[:-2]
    return MemberVisits.of(fields, CheckIns(["a"] * 13, ["p1", "p2", "p3"] * 4 + ["p1"], times))


def test_rhythms_tell_the_last_place_its_usual_successor_and_the_place_of_this_hour(routine, fields):
    recent, *_, at_this_hour, followed, last = rhythms(routine, np.array([MONDAY + 4 * DAY + 19 * HOUR]))
    places = [fields.ids[row] for row in routine.pairs.place]
    strongest = [places[column.argmax()] for column in (recent, last, followed, at_this_hour)]
    assert strongest == ["p1", "p1", "p2", "p3"]
    assert sorted(followed) == pytest.approx([0, 0, np.log(9)])


def test_a_place_is_busiest_at_its_hour_and_an_unvisited_one_at_none(routine, fields):
    places = np.tile(fields.rows(["p1", "p2", "p3", "p4"]), (3, 1))
    lifts, _ = BusyHours(routine).at(MONDAY + HOUR * np.array([8, 12, 19]), places)
    assert lifts.argmax(axis=1).tolist() == [0, 1, 2]
    assert not lifts[:, 3].any()
