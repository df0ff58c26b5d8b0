import struct
from datetime import timedelta

import pytest
from click.testing import CliRunner

from deckg import Device
from deckg.cli import main
from tests.operators import Entry, history_file, spot
from tests.sdk.history.street import export, stay, swarm, track
from tests.sdk.privacy.spending import confide, on_disk, round_input

CLINIC, CAFE = Entry("clinic", "Rehab Clinic", 0, "Health > Clinic"), Entry("cafe", "Busy Café", 4)
STAMM, FAR = Entry("stamm", "Stamm", 1_000), Entry("far", "Far", 5_000)
NOON, NEXT_DAY = "2026-05-04T12:00+03:00", "2026-05-05T12:00+03:00"


@pytest.fixture
def device(operator, tmp_path):
    with Device(tmp_path / "home") as device:
        operator.publish([CLINIC, CAFE, STAMM, FAR], device)
        yield device


@pytest.mark.parametrize("minutes", [30, 20 * 60])
def test_a_nameless_visit_on_the_pin_goes_whatever_it_was_taken_for(device, tmp_path, minutes):
    file = export(tmp_path, stay(0, minutes=minutes), stay(1_000, "2024-07-01T12:00+03:00"))
    device.import_history(file)
    lon = device.history()[1].position[1]
    assert device.forget("Rehab Clinic").check_ins == 1
    assert struct.pack(">d", lon) not in on_disk(device)
    assert (device.import_history(file).forgotten, len(device.history())) == (1, 1)


def test_a_home_above_a_forgotten_cafe_stays(device, tmp_path):
    device.import_history(export(tmp_path, stay(1_000, kind="HOME")))
    assert (device.forget("Stamm").check_ins, len(device.history())) == (0, 1)


def test_no_import_and_no_new_id_brings_a_forgotten_place_back(device, operator, tmp_path):
    device.import_history(history_file(tmp_path, ("Stamm", 1_000, NOON)))
    device.forget("Stamm")
    operator.publish([STAMM._replace(id="far", east=1_002), FAR._replace(id="stamm")], device)
    later = [
        ("Stamm", 1_000, NOON),
        ("Café Stamm", 1_020, NEXT_DAY),
        ("", 1_003, NOON),
        ("Far", 5_000, NOON),
    ]
    done = device.import_history(history_file(tmp_path, *later))
    assert (done.added, done.forgotten, [visit.name for visit in device.history()]) == (1, 3, ["Far"])
    device.check_in("Stamm")
    assert round_input(device, b"1") == ["stamm"]  # which is Far's id now
    device.unhide("Stamm")
    assert round_input(device, b"2") == ["far"]


def test_a_closed_place_is_forgotten_by_its_name_and_stays_so_when_it_returns(device, operator, tmp_path):
    device.check_in("Stamm")
    operator.publish([CAFE, FAR], device)
    assert device.forget("stamm ").check_ins == 1
    assert b"Stamm" not in on_disk(device)
    assert device.import_history(history_file(tmp_path, ("Stamm", 1_000, NOON), ("", 1_000, NOON))).added == 0
    operator.publish([STAMM._replace(id="back"), FAR], device)
    device.check_in("Stamm")
    assert round_input(device, b"1") == []


def test_an_unlisted_place_is_forgotten_by_its_name(device, tmp_path):
    name = "Dr Unlisted Psychiatry"
    file = history_file(tmp_path, (name, 3_000, NOON), (name, 3_005, NEXT_DAY), ("Other", 3_000, NOON))
    device.import_history(file)
    said = (
        CliRunner().invoke(main, ["--home", str(tmp_path / "home"), "forget", *name.lower().split()]).output
    )
    assert "Erased 2 check-ins at dr unlisted psychiatry" in said
    assert b"nlisted" not in on_disk(device)
    assert (device.import_history(file).forgotten, len(device.history())) == (2, 1)
    device.unhide(name)
    assert device.import_history(file).added == 2


def test_a_trackers_stays_and_fixes_go_with_an_unlisted_place(device, tmp_path):
    device.import_history(history_file(tmp_path, ("Dr Unlisted", 3_000, NOON)))
    fixes = track((30, 3_002))
    device.add_positions(fixes)
    device.add_positions(track((2, 3_002), start=fixes[-1].at + timedelta(minutes=1)))
    assert (device.forget("Dr Unlisted").check_ins, device.history()) == (2, [])
    assert struct.pack(">d", fixes[0].lon) not in on_disk(device)


def test_todays_stay_down_the_street_outlasts_the_forgetting(device):
    fixes = track((30, 1_000), (4, 1_000, 1_200), (30, 1_200), (20, 1_200, 2_800))
    device.add_positions(fixes[:-1])
    other = device.history()[0]
    assert device.forget("Stamm").check_ins == 1
    device.add_positions(fixes[-1:])
    assert [(visit.id, visit.at) for visit in device.history()] == [(other.id, other.at)]


@pytest.mark.parametrize("forget", [lambda device: device.forget("Stamm"), Device.forget_everything])
def test_what_a_paired_device_got_stays_on_record(device, tmp_path, forget):
    device.check_in("Stamm")
    confide(device)
    forget(device)
    (peer,) = device.privacy().confidants
    assert (peer.places, peer.forgotten) == ([], 1)
    assert (
        "could read 1 place" in CliRunner().invoke(main, ["--home", str(tmp_path / "home"), "privacy"]).output
    )


@pytest.mark.parametrize("first", ["by hand", "the same visit", "another visit"])
def test_a_place_that_an_import_later_calls_home_is_kept_back(device, tmp_path, first):
    if first == "by hand":
        device.check_in("Stamm")
    else:
        start = "2024-06-14T12:00+03:00" if first == "the same visit" else NOON
        device.import_history(export(tmp_path, stay(1_000, start, place_id="stamm")))
    assert device.privacy().waiting == ["stamm"]
    device.import_history(export(tmp_path, stay(1_000, place_id="stamm", kind="HOME")))
    assert (round_input(device, b"1"), device.privacy().sensitive) == ([], ["stamm"])


def test_so_is_one_that_another_app_knows_as_a_clinic(device, tmp_path):
    device.check_in("Stamm", position=spot(1_000))
    device.import_history(export(tmp_path, swarm("Stamm", 1_000, category="Doctor's Office")))
    assert round_input(device, b"1") == []
