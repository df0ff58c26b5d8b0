"""A place keeps its visits, its name and its marks from pack to pack."""

import json
import shutil

import pytest

from deckg import Device
from deckg.errors import PackError
from tests.operators import Entry, history_file
from tests.sdk.privacy.spending import round_input

STAMM, GEHEIM, THIRD = Entry("1", "Stamm", 0), Entry("2", "Geheim", 400), Entry("3", "Third", 800)
FAR = Entry("9", "Far", 5_000)


@pytest.fixture
def device(operator, tmp_path):
    """It has been to Stamm, which is spent, and to Geheim, which is hidden."""
    with Device(tmp_path / "home") as device:
        operator.publish([STAMM, GEHEIM, THIRD, FAR], device)
        device.check_in("Stamm")
        device.check_in("Geheim")
        device.hide("Geheim")
        assert round_input(device, b"first") == ["1"]
        yield device


def shown(device):
    return sorted((visit.name, visit.place_id) for visit in device.history())


@pytest.mark.parametrize("ids", ["abc", "231", "213"])
def test_visits_and_marks_follow_their_places(device, operator, ids):
    moved = [e._replace(id=id_, east=e.east + 2) for e, id_ in zip((STAMM, GEHEIM, THIRD), ids, strict=True)]
    operator.publish([*moved, FAR], device)
    assert shown(device) == [("Geheim", ids[1]), ("Stamm", ids[0])]
    assert device.privacy().hidden == [ids[1]]
    for name in ("Stamm", "Geheim", "Third"):
        device.check_in(name)
    assert round_input(device, b"second") == [ids[2]]


def test_a_closed_place_keeps_its_name_gives_up_its_id_and_can_return(device, operator):
    operator.publish([THIRD._replace(id="1"), FAR], device)
    (_, geheim), (name, stamm) = shown(device)
    assert (name, geheim, device.place(stamm).category) == ("Stamm", "2", "Food > Café")
    assert b'"name":"Stamm"' in device.export()
    device.check_in("Third")
    assert round_input(device, b"second") == ["1"]

    operator.publish([STAMM._replace(id="s"), GEHEIM._replace(id="g"), THIRD, FAR], device)
    assert shown(device) == [("Geheim", "g"), ("Stamm", "s"), ("Third", "3")]
    assert round_input(device, b"third") == []


def test_a_closed_place_can_be_forgotten_when_only_a_like_that_was_taken_back_names_it(device, operator):
    operator.publish([STAMM, GEHEIM, THIRD, FAR], device)
    device.like("Third")
    device.unrate("Third")
    operator.publish([STAMM, GEHEIM, FAR], device)
    (record,) = json.loads(device.export())["records"]["taken_back"]
    device.forget(record["place_id"])
    assert json.loads(device.export())["records"]["taken_back"] == []


def test_visits_do_not_pass_to_the_next_tenant(device, operator, tmp_path):
    device.import_history(history_file(tmp_path, ("", FAR.east, "2026-05-04T12:00+03:00")))
    operator.publish([Entry("a", "Newcomer", 0), Entry("b", "Other", FAR.east), GEHEIM], device)
    assert shown(device) == [("Far", "9"), ("Geheim", "2"), ("Stamm", "1")]


def test_a_mark_that_is_led_away_in_small_steps_still_guards_its_place(device, operator):
    for east in (100, 200, 300):
        operator.publish([STAMM._replace(name=f"Decoy {east}", east=-east), FAR], device)
    operator.publish([STAMM._replace(name="Decoy", east=-300), STAMM._replace(id="again"), FAR], device)
    device.check_in("Stamm")
    assert round_input(device, b"second") == []


@pytest.mark.parametrize("erase", [lambda device: device.forget("Stamm"), lambda device: device.undo(1)])
def test_a_spent_place_that_returns_with_another_id_does_not_pay_again_once_unhidden(device, operator, erase):
    erase(device)
    operator.publish([THIRD, FAR], device)
    operator.publish([STAMM._replace(id="back"), THIRD, FAR], device)
    device.unhide("Stamm")
    device.check_in("Stamm")
    assert round_input(device, b"second") == []


def test_a_place_that_is_listed_twice_is_kept_back(device, operator):
    operator.publish([THIRD, THIRD._replace(id="copy", east=810), FAR], device)
    device.check_in("3")
    device.check_in("copy")
    assert (round_input(device, b"second"), device.privacy().unclear) == ([], ["3", "copy"])
    operator.publish([THIRD, THIRD._replace(id="copy", east=900), FAR], device)
    assert round_input(device, b"third") == []


def test_a_place_of_unknown_kind_is_recommended_and_kept_back(device, operator):
    operator.publish([THIRD._replace(category="Qzx"), FAR], device)
    assert "Third" in [pick.place.name for pick in device.recommend()]
    device.check_in("Third")
    assert (round_input(device, b"second"), device.privacy().unclear) == ([], ["3"])


def test_two_packs_cannot_share_a_version(device, operator):
    operator.version -= 1
    with pytest.raises(PackError, match="both are version 1"):
        operator.publish([THIRD, FAR], device)


@pytest.mark.parametrize("committed", [False, True])
def test_an_install_that_was_cut_short_is_whole_or_not_at_all(device, operator, tmp_path, committed):
    home, old = tmp_path / "home", shutil.copy(tmp_path / "offered.pack", tmp_path / "old.pack")
    new = operator.sign(operator.pack([STAMM._replace(id="2"), GEHEIM._replace(id="1"), FAR]))
    if committed:
        device.install(new)
    device.close()
    shutil.copy(old, home / "city.pack")
    shutil.copy(new, home / "next.pack")
    with Device(home) as again:
        assert shown(again) == [("Geheim", "21"[committed]), ("Stamm", "12"[committed])]
        assert again.status().pack_version == 1 + committed
    assert not (home / "next.pack").exists()
