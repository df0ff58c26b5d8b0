"""The short version of matrix.py. It needs the package index, or uv's cache of it."""

import tarfile
import zipfile

import pytest

from deckg_server.service import serve
from tests.shipping.installing import LOCK, ROOT, SERVER_LIBRARIES, Environment, build_wheel, live_as_a_device

SOURCES = "sdk", "export", "server", "demo_app"


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    return build_wheel(tmp_path_factory.mktemp("dist"))


@pytest.fixture(scope="module")
def sdk(wheel, tmp_path_factory):
    environment = Environment(tmp_path_factory.mktemp("sdk"))
    assert not environment.install(wheel, "--constraint", LOCK) & SERVER_LIBRARIES
    return environment


def test_the_wheel_holds_every_source_and_data_file_and_nothing_else(wheel):
    wanted = {
        path.relative_to(ROOT / source).as_posix()
        for source in SOURCES
        for path in (ROOT / source).glob("deckg*/**/*")
        if path.is_file() and path.suffix != ".pyc" and not path.name.startswith(".")
    }
    assert {
        "deckg/store/device/1-history.sql",
        "deckg/models/discovery.json",
        "deckg/models/patterns.msgpack",
        "deckg/app/vendor/leaflet/LICENSE",
        "deckg_demo/static/town.js",
    } < wanted
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == wanted


def test_the_sdist_holds_what_the_readme_uses(wheel):
    with tarfile.open(next(wheel.parent.glob("*.tar.gz"))) as archive:
        names = {name.partition("/")[2] for name in archive.getnames()}
    assert {"LICENSE", "Makefile", "constraints.txt", "deploy/deckg.service", "docs/demo.md"} < names


def test_the_sdk_alone_does_its_job(sdk, city, tmp_path):
    with serve(city, port=0, mdns=False) as server:
        live_as_a_device(sdk, server.invite(), tmp_path)


@pytest.mark.parametrize(
    "line", ["deckg-server --help", "deckg-server build town --places places.csv", "deckg-demo --terminal"]
)
def test_the_other_commands_name_the_extra_that_they_need(sdk, tmp_path, line):
    (error,) = sdk.run(line, tmp_path, code=1).splitlines()
    assert "[server] extra" in error
