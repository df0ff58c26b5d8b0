"""Every way to install, on every supported Python. Too slow for CI, so pytest runs it only by name:

    pytest tests/shipping/matrix.py [-k 3.13]

uv must find python3.11 to python3.14. The git URL is this checkout's, so it installs the last commit.
With UV_TORCH_BACKEND=cpu, uv takes torch from PyTorch's own index, which saves several GB on Linux.
"""

import json
import re
import socket
import time
from contextlib import contextmanager

import pytest

from deckg_server.simulation.town import generate_residents, write_check_ins, write_places
from tests.shipping.installing import (
    LOCK,
    ROOT,
    SERVER_LIBRARIES,
    Environment,
    build_wheel,
    live_as_a_device,
    uv,
)
from tests.shipping.lock import PLATFORMS, PYTHONS, locked_versions

DATA = "--places places.csv --checkins check-ins.csv"


@pytest.fixture(scope="module", params=PYTHONS)
def environments(request, tmp_path_factory):
    names = "sdk", "server", "member"
    return [Environment(tmp_path_factory.mktemp(name), request.param) for name in names]


@pytest.fixture(scope="module")
def sources(tmp_path_factory):
    """A URL and uv's options. The wheel gets the locked libraries, and git the newest of all but torch."""
    folder = tmp_path_factory.mktemp("dist")
    (torch := folder / "torch.txt").write_text(re.search(r"(?m)^torch==.*", LOCK.read_text())[0])
    return {
        "wheel": (build_wheel(folder).as_uri(), ["--constraint", LOCK]),
        "git": (f"git+{ROOT.as_uri()}", ["--constraint", torch, "--upgrade"]),
    }


@contextmanager
def serving(environment, folder):
    """Gives a link."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with environment.start(f"deckg-server serve town --port {port} --no-mdns", folder) as server:
        try:
            while f":{port}/" not in (link := environment.run("deckg-server invite town", folder)):
                assert server.poll() is None, server.stderr.read()
                time.sleep(1)
            yield link
        finally:
            server.terminate()


@pytest.mark.parametrize("platform", PLATFORMS)
@pytest.mark.parametrize("python", PYTHONS)
def test_all_that_is_installed_is_locked_and_has_a_wheel(python, platform, monkeypatch):
    monkeypatch.setenv("MACOSX_DEPLOYMENT_TARGET", "14.0")
    monkeypatch.delenv("UV_TORCH_BACKEND", raising=False)
    system = f"--python-version={python}", f"--python-platform={platform}", "--only-binary=:all:"
    output = "--no-header", "--no-annotate", "--no-emit-package=pip"
    pins = uv(
        "pip", "compile", ROOT / "pyproject.toml", "--extra=dev", "--constraint", LOCK, *system, *output
    )
    assert dict(pin.split("==") for pin in pins.split()).items() <= locked_versions(python, platform).items()


@pytest.mark.timeout(3600)  # torch is a download of several GB
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_each_kind_of_install_does_its_job(environments, sources, source, town, tmp_path):
    sdk, server, member = environments
    url, options = sources[source]
    assert not sdk.install(f"deckg @ {url}", *options) & SERVER_LIBRARIES
    assert not server.install(f"deckg[server] @ {url}", *options) & {"flwr", "torch"}
    assert member.install(f"deckg[federation] @ {url}", *options) > SERVER_LIBRARIES
    write_places(town, tmp_path / "places.csv")
    write_check_ins(generate_residents(town, people=36, visits=20), tmp_path / "check-ins.csv")

    server.run("deckg-server build town --places places.csv", tmp_path)
    with serving(server, tmp_path) as link:
        live_as_a_device(sdk, link, tmp_path)
    assert json.loads(server.run("deckg-server status town --json", tmp_path))["devices"] == 1
    assert "with the tally:" in server.run("deckg-demo --terminal --devices 4", tmp_path)

    server.run(f"deckg-server simulate {DATA} --rankings fleet.csv", tmp_path)
    federation = "--members 3 --rounds 1 --rankings federation.csv --folders members"
    member.run(f"deckg-server federate simulate {DATA} {federation}", tmp_path)
    for rankings in ("fleet.csv", "federation.csv"):
        assert len((tmp_path / rankings).read_text().splitlines()) == 1 + 36 * 20

    (tmp_path / "history.csv").write_text("place_id\np3\np4\n")
    folder = min((tmp_path / "members").iterdir())
    picks = member.run(f"deckg-server federate recommend {folder} --history history.csv --json", tmp_path)
    assert len({pick["place_id"] for pick in json.loads(picks)} - {"p3", "p4"}) == 20
