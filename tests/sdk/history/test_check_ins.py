from datetime import datetime

import pytest

from deckg import Device
from deckg.errors import InputError, UnknownPlaceError
from tests.sdk.history.street import spot

NOON = datetime.fromisoformat("2024-06-14T12:00+03:00")


def test_by_id_or_name(device):
    assert device.check_in("lone").name == "Café Yksin"
    assert device.check_in("CAFE yksin").place_id == "lone"
    assert device.check_in("kamp").place_id == "hotel"


def test_a_name_that_leaves_doubt_is_refused_with_the_choices(device):
    with pytest.raises(UnknownPlaceError, match=r"several places.*kiosk-"):
        device.check_in("R-kioski")
    with pytest.raises(UnknownPlaceError, match=r"did you mean twin-a \(Red Shoes\)"):
        device.check_in("Red")
    with pytest.raises(UnknownPlaceError, match="nowhere"):
        device.check_in("nowhere")
    assert device.history() == []
    assert device.check_in("R-kioski", position=spot(3_050)).place_id == "kiosk-b"


def test_by_position(device):
    clear, unclear, open_country = (
        device.check_in(position=spot(east), at=NOON) for east in (1_003, 3_030, 9_000)
    )
    assert (clear.place_id, clear.confirmed) == ("lone", False)
    assert unclear.place_id is open_country.place_id is None
    assert open_country.position == spot(9_000)


def test_a_position_needs_no_pack_and_is_matched_when_one_arrives(tmp_path, packs):
    with Device(tmp_path) as device:
        device.check_in(position=spot(1_000), at=NOON)
        device.install(packs[0])
        assert device.history()[0].place_id == "lone"


def test_listed_latest_first_at_local_time_and_undone(device):
    now, earlier = device.check_in("lone"), device.check_in("kappeli", at=NOON)
    assert [visit.id for visit in device.history()] == [now.id, earlier.id]
    assert device.history()[1].at.isoformat() == NOON.isoformat()
    assert device.undo() == earlier
    assert device.undo(now.id).place_id == "lone"
    for check_in_id in (None, now.id, 10**30):
        with pytest.raises(InputError, match="no check-in"):
            device.undo(check_in_id)
