import csv

import pytest

from deckg import Device
from deckg_server.catalogue import read_places
from deckg_server.city import City
from tests.sdk.history.street import LATER, PLACES, spot


@pytest.fixture(scope="package")
def packs(tmp_path_factory):
    """The street, and its next version: a museum has opened, and Kappeli has a new id."""
    from deckg_server.build import build_city

    city, built, paths = City(tmp_path_factory.mktemp("street")), None, []
    for places in (PLACES, [("renumbered", *PLACES[0][1:]), *PLACES[1:], LATER]):
        with (city.folder / "places.csv").open("w", encoding="utf-8") as file:
            rows = [(*names, *spot(east), hours) for *names, east, hours in places]
            csv.writer(file).writerows([("id", "name", "category", "lat", "lon", "hours"), *rows])
        built = build_city("Street", read_places(city.folder / "places.csv"), previous=built)
        city.save(built)
        paths.append(city.folder / f"{built.pack.version}.pack")
        paths[-1].write_bytes(city.pack_bytes())
    return paths


@pytest.fixture
def device(packs, tmp_path):
    with Device(tmp_path / "home") as device:
        device.install(packs[0])
        yield device
