"""What users stored must open, whole, in every later release. Never rewrite these archives: add one.

1.zip is a generated town of 80 places, with a throwaway key, and one device that has joined it, fed a tally,
hidden a place, synced and refined.
"""

import shutil
from pathlib import Path

import pytest

from deckg import Device
from deckg_server.build import build_city
from deckg_server.city import City
from deckg_server.service import serve
from deckg_server.simulation.town import generate_town


@pytest.fixture
def stored(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("1.zip"), tmp_path)
    return tmp_path


def test_a_device_of_format_1_opens(stored):
    with Device(stored / "device") as device:
        status, privacy = device.status(), device.privacy()
        assert (status.name, status.check_ins, status.syncs, status.refined) == ("hibur-muloh", 14, 1, True)
        latest, outside = device.history(2)
        assert (latest.place_id, latest.at.isoformat()) == ("p7", "2026-05-04T08:30:00+03:00")
        assert (outside.place_id, outside.position) == (None, (58.9, 19.9))
        assert (privacy.epsilon_spent, [len(message.places) for message in privacy.messages]) == (4, [7, 7])
        assert any(pick.reason.startswith("Popular") for pick in device.recommend(60, new_only=True))
        device.check_in("p8")
        device.refine()


def test_a_city_of_format_1_is_rebuilt_and_served_to_its_device(stored):
    city = City(stored / "city")
    city.save(build_city("Generated Town", generate_town(80), previous=city.load()))
    with serve(city, port=0, mdns=False) as server, Device(stored / "device") as device:
        device.join(server.invite())
        device.sync()
        assert (device.status().name, device.status().pack_version, device.status().syncs) == (
            "hibur-muloh",
            2,
            2,
        )
