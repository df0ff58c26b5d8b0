from dataclasses import replace
from datetime import datetime, timedelta

import numpy as np
import pytest

from deckg import Device
from deckg.geography import metres_from
from deckg.pack.catalogue import Edge
from deckg.pack.format import seal
from deckg.pack.hours import hour_of_week
from deckg.pack.texts import Texts
from deckg.ranking.weights import read_weights
from deckg_server.usual_hours import usual_hours
from tests.operators import KEY

TUESDAY = datetime.fromisoformat("2026-03-03")


def at(hours):
    return TUESDAY + timedelta(hours=hours)


def kinds(picks):
    return [pick.place.category.split(" > ")[1] for pick in picks]


def device_with(pack, folder, hours):
    catalogue = replace(pack.catalogue, opening_hours=Texts.of(hours))
    (folder / "city.pack").write_bytes(
        seal(replace(pack, catalogue=catalogue, usual_hours=usual_hours(catalogue)), KEY)
    )
    device = Device(folder / "home")
    device.install(folder / "city.pack")
    return device


def test_a_week_starts_on_monday_at_four():
    monday = (datetime.fromisoformat("2026-03-02") - datetime.fromisoformat("1970-01-01")).total_seconds()
    assert hour_of_week(monday + 3600 * np.array([4, 3, 24 + 13])).tolist() == [0, 167, 33]


@pytest.mark.parametrize(
    ("path", "busy", "quiet"),
    [
        ("Food > Café", 8, 22),
        ("Nightlife > Pub", 22, 8),
        ("Food > Restaurant > Georgian", 13, 7),
        ("Shop > Optician", 13, 23),
        ("Eat and drink > Cafe > Coffee shop", 8, 22),
        ("Eat and drink > Bar > Sake bar", 22, 8),
        ("Arts and entertainment > Dance club", 24, 13),
    ],
)
def test_the_kinds_of_openstreetmap_and_overture_have_their_hours(path, busy, quiet):
    patterns = read_weights().patterns
    kind = patterns.kinds({0: path}, 1)
    assert patterns.at(24 + busy - 4)[kind] > patterns.at(24 + quiet - 4)[kind] + 0.5


def test_an_unknown_kind_has_no_patterns():
    patterns = read_weights().patterns
    kind = patterns.kinds({0: "17 > 1703"}, 1)
    assert patterns.at(50)[kind] == patterns.pull[kind] == 0


def test_an_empty_device_follows_the_hour_in_a_town_that_lists_no_hours(pack, tmp_path):
    with device_with(pack, tmp_path, [""] * 600) as device:
        morning, night = (kinds(device.recommend(5, at=at(hour))) for hour in (8, 22))
    assert "Café" in morning and "Pub" not in morning
    assert "Pub" in night and "Café" not in night


@pytest.mark.parametrize("unknown", ["", "ask at the door"])
def test_a_place_without_hours_is_taken_to_close_when_its_kind_does(pack, tmp_path, unknown):
    catalogue = pack.catalogue
    pubs = [row for row in range(600) if catalogue.label(Edge.CATEGORY, row).endswith("Pub")]
    hours = [
        "24/7" if row not in pubs else "06:00-12:00" if row in pubs[::2] else unknown for row in range(600)
    ]
    with device_with(pack, tmp_path, hours) as device:
        assert "Pub" not in kinds(device.recommend(5, at=at(22)))


def test_picks_follow_the_last_visit_for_some_hours(device, town):
    south, north = np.argsort(town.lat)[[range(8), range(-8, 0)]]
    for day, row in enumerate([*south, north[0]]):
        device.check_in(town.ids[row], at=at(12 + 24 * (day - 8)))

    def metres(hours, **more):
        lat, lon = np.array(
            [pick.place.position for pick in device.recommend(10, at=at(hours), new_only=True, **more)]
        ).T
        return np.median(metres_from(town.lat[north[0]], town.lon[north[0]], lat, lon))

    assert metres(12.5) < 700 < metres(12 + 24 * 7)
    assert metres(11.5) > 700  # the visit is still to come
    assert metres(12.5, near=(town.lat[south[0]], town.lon[south[0]])) > 700
    assert "close_to_last" in {pick.because.kind for pick in device.recommend(10, at=at(12.5), new_only=True)}


def test_what_was_asked_before_changes_no_answer(device, town):
    for hour, place in enumerate(["p1", "p2", "p3", "p1", "p2"]):
        device.check_in(place, at=at(9 + hour))
        for later in (0.1, 0.9, 2, 30):
            device.recommend(10, at=at(9 + hour + later))
    with Device(device.home) as fresh:
        for hour in (13.2, 14, 20, 44):
            assert device.recommend(10, at=at(hour)) == fresh.recommend(10, at=at(hour))


def test_a_long_history_ranks_alike_in_every_process_between_sweeps(device, town):
    for day, place in enumerate(town.ids[:50]):
        device.check_in(place, at=at(12 + 24 * day))
        if day == 42:
            device.refine()
        picks = device.recommend(10, at=at(13 + 24 * day), new_only=True)
        assert not {pick.place.id for pick in picks} & set(town.ids[: day + 1])
        if day > 30:
            with Device(device.home) as fresh:
                assert fresh.recommend(10, at=at(13 + 24 * day), new_only=True) == picks
