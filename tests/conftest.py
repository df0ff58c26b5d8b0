import logging
import os
import shutil

for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(name, "1")

import pytest  # noqa: E402
from hypothesis import settings  # noqa: E402

from deckg import Device  # noqa: E402
from deckg_server.city import City  # noqa: E402
from deckg_server.simulation.people import histories  # noqa: E402
from deckg_server.simulation.town import generate_residents, generate_town  # noqa: E402

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def _log_level():
    """A command that a test runs in this process sets the level, which would hide later tests' warnings."""
    yield
    logging.getLogger("deckg").setLevel(logging.NOTSET)


@pytest.fixture(scope="session")
def town():
    """600 generated places, with the ids p0 to p599."""
    return generate_town()


@pytest.fixture(scope="session")
def residents(town):
    return generate_residents(town, people=120)


@pytest.fixture(scope="session")
def built(town):
    from deckg_server.build import build_city

    return build_city("Generated Town", town)


@pytest.fixture(scope="session")
def pack(built):
    return built.pack


@pytest.fixture(scope="session")
def _city_folder(built, tmp_path_factory):
    folder = tmp_path_factory.mktemp("city")
    City(folder).save(built)
    return folder


@pytest.fixture
def city(_city_folder, tmp_path):
    """The test's own copy of the operator's folder."""
    return City(shutil.copytree(_city_folder, tmp_path / "city"))


@pytest.fixture
def device(city, tmp_path):
    """An empty device with the town's pack."""
    with Device(tmp_path / "home") as device:
        device.install(city.pack_path)
        yield device


@pytest.fixture(scope="session")
def people(pack, residents):
    """Each generated resident's visits."""
    return histories(pack.catalogue, residents)
