"""What an operator sees of a fleet: `status`, /health and /metrics."""

import json
import ssl
from datetime import UTC, datetime, timedelta

import aiohttp
import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

from deckg.errors import StoreError
from deckg.protocol import calls
from deckg.protocol.certificates import SERVER_NAME
from deckg.protocol.schedule import HOUR
from deckg_server import cli
from deckg_server.service import served_build, status
from deckg_server.service.served_build import ServedBuild
from deckg_server.service.status import read_status
from harness.circles import schedule
from harness.networking import Fleet, name, quick, rebuild, server_of, until
from tests.server.service.test_commands import invoke
from tests.server.service.test_serving import as_stranger


@pytest.fixture
def fleet(city, tmp_path):
    with Fleet(city, tmp_path, schedule=schedule()) as fleet:
        yield fleet


def packs_held(fleet):
    return read_status(fleet.server.registry).packs_held


async def test_status_says_what_a_stalled_fleet_waits_for(fleet):
    device, _ = fleet.device("p1"), fleet.device()
    device.sync()
    async with device.online(quick(schedule=schedule())):
        await until(lambda: (now := read_status(fleet.server.registry)).signed_up and now.seen_lately == 2)
    said = invoke(cli.main, "status", fleet.city.folder)
    assert "32 devices to sign up; 1 have, of 2 seen lately" in said
    assert "when enough devices have signed up" in said and "1 on 2" in said
    fleet.stop()
    assert "`deckg-server serve`, and then 32" in invoke(cli.main, "status", fleet.city.folder)


async def test_a_round_that_gathers_is_due_when_its_wait_ends(fleet):
    devices = [fleet.device() for _ in range(4)]
    for device in devices:
        device.set_minimum_circle(3)
        device.sync()
    await until(lambda: read_status(fleet.server.registry).seen_lately == 4)
    options = quick(schedule=schedule())
    async with devices[0].online(options), devices[1].online(options), devices[2].online(options):
        await until(lambda: read_status(fleet.server.registry).signed_up == 3)
    now = read_status(fleet.server.registry, schedule=schedule())
    assert (now.stage, now.waiting_for) == ("gathering", "4 of the 4 devices seen lately to sign up; 3 have")
    assert timedelta(seconds=HOUR / 2) < now.due - datetime.now(UTC) <= timedelta(seconds=HOUR)


async def test_status_counts_pack_versions_and_keeps_only_the_day(fleet, built, monkeypatch):
    behind, ahead, outcast = fleet.device(), fleet.device(), fleet.device()
    rebuild(fleet.city, built, 2)
    await until(lambda: b'"pack_version": 2' in as_stranger(fleet, "GET", "/health")[1])
    ahead.sync()
    await until(lambda: packs_held(fleet) == {"1": 2, "2": 1})
    with monkeypatch.context() as patched:
        patched.setattr(status, "VERSIONS_NAMED", 1)
        assert packs_held(fleet) == {"1": 2, "other": 1}
    fleet.server.registry.revoke([name(outcast)])
    async with server_of(behind) as server:
        await server.call(calls.NEWS, calls.Empty())  # as the first release asks
    await until(lambda: packs_held(fleet) == {"2": 1, "unknown": 1})
    seen = fleet.server.registry.store.records(())["seen"]
    assert {(*row, len(row["day"])) for row in seen} == {("name", "day", "pack", len("2026-05-04"))}


@pytest.mark.parametrize("guess", ["", "Bearer", "Bearer ", "Bearer wrong", "Bearer \xe9", "Basic {token}"])
def test_strangers_learn_nothing_of_the_fleet(fleet, guess):
    guess = guess.format(token=fleet.city.token_path.read_text().strip())
    assert as_stranger(fleet, "GET", "/metrics")[0] == 401
    for page in ("/metrics", "/health"):
        assert as_stranger(fleet, "GET", page, Authorization=guess)[0] == 401


async def test_the_token_opens_health_and_metrics_that_name_nobody(fleet):
    device = fleet.device("p1")
    device.sync()
    await until(lambda: packs_held(fleet))
    assert fleet.city.token_path.stat().st_mode & 0o777 == 0o600
    headers = {"Authorization": f"Bearer {fleet.city.token_path.read_text().strip()}"}
    trust = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    trust.load_verify_locations(fleet.city.authority_path)

    async def get(page):
        async with aiohttp.ClientSession(headers=headers, raise_for_status=True) as session:
            url = f"https://{fleet.server.address}/{page}"
            return await (await session.get(url, ssl=trust, server_hostname=SERVER_NAME)).text()

    text = await get("metrics")
    samples = (sample for family in text_string_to_metric_families(text) for sample in family.samples)
    values = {(sample.name, *sample.labels.values()): sample.value for sample in samples}
    expected = [("devices",), ("packs_held", "1"), ("stage", "too few"), ("calls_total", "sync", "200")]
    assert [values[f"deckg_{metric}", *labels] for metric, *labels in expected] == [1] * 4
    assert values["deckg_stage", "summing"] == values["deckg_tallies",] == 0
    assert name(device) not in text and "127.0.0.1" not in text
    fleet.stop()
    fleet.start()
    assert json.loads(await get("health")).items() >= {"status": "ok", "synced": 1}.items()


def test_an_emptied_token_opens_nothing(fleet):
    fleet.stop()
    fleet.city.token_path.write_text("\n")
    with pytest.raises(StoreError, match="delete it to get a new one"):
        fleet.start()


def test_a_server_answers_before_it_has_read_all_syncs_and_forms_circles_only_after(fleet, monkeypatch):
    for place in ("p1", "p200", "p400", "p599"):
        fleet.device(place).sync()
    registry, everyone = fleet.server.registry, np.arange(1, 5)
    whole = ServedBuild(registry)
    monkeypatch.setattr(served_build, "READ_AT_ONCE", 1)
    starting = ServedBuild(registry)
    assert starting.assign(1).geographic == registry.names([4])
    assert np.array_equal(starting.circles(everyone, 2, 2), whole.circles(everyone, 2, 2))
    assert starting.assign(1) == whole.assign(1)

    fleet.stop()
    fleet.start()
    newcomer = fleet.device()
    assert any(len(newcomer.sync().geographic) == 4 for _ in range(10))
