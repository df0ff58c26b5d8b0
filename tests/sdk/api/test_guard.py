import asyncio
import json
import time

import pytest

from deckg.api import bodies
from deckg.api.operations import MAX_JSON_BYTES, OPERATIONS
from deckg.net import limits
from tests.sdk.api.calling import admission, command

FOR_TRACKERS = {"add_positions", "owntracks", "overland", "gpslogger"}


@pytest.fixture
def patient(monkeypatch):
    monkeypatch.setattr(limits, "BURST", 10**6)


async def test_every_operation_needs_a_token(device, caller, patient):
    stranger, unused_code = await caller(), admission(device, "phone")["code"]
    for stranger.token in (None, "0" * 32, unused_code):
        for operation in OPERATIONS:
            assert (await stranger.post(operation.name)).problem == (401, "not_connected")


async def test_a_tracker_can_only_add_positions(caller):
    tracker = await caller("car", "--tracker")
    allowed = {one.name for one in OPERATIONS if (await tracker.post(one.name, data=b"?")).status != 403}
    assert allowed == FOR_TRACKERS
    assert (await tracker.post("connect", {"code": tracker.token})).problem == (401, "not_connected")


async def test_a_link_admits_one_caller_once(device, url, caller):
    link, stranger = admission(device, "phone")["link"], await caller()
    assert link.startswith(f"{url}#")
    replies = await asyncio.gather(
        *(stranger.post("connect", {"code": link.split("#")[1]}) for _ in range(5))
    )
    assert sorted(reply.status for reply in replies) == [200, 401, 401, 401, 401]


@pytest.mark.parametrize("seconds", [601, -601])
async def test_a_link_expires_even_if_the_clock_jumps_back(device, caller, monkeypatch, seconds):
    code, later = admission(device, "phone")["code"], time.time() + seconds
    monkeypatch.setattr(time, "time", lambda: later)
    assert (await (await caller()).post("connect", {"code": code})).problem == (401, "not_connected")
    assert "Nothing is connected" in command(device, "connections").output


async def test_connections_are_listed_and_revoked_at_once(device, caller):
    phone, tracker = await caller("my phone"), await caller("car", "--tracker")
    listed = json.loads(command(device, "connections", "--json").output)
    assert [(one["name"], one["tracker"]) for one in listed] == [("my phone", False), ("car", True)]
    assert "connected already" in command(device, "connect", "my phone").output
    await phone("status")
    assert command(device, "disconnect", "my", "phone").exit_code == 0
    assert (await phone.post("status")).problem == (401, "not_connected")
    assert await tracker("owntracks") == []
    assert "no connection 'my phone'" in command(device, "disconnect", "my phone").output


async def test_no_secret_is_stored(device, caller):
    secrets = [(await caller("phone")).token, (await caller("car", "--tracker")).token]
    secrets.append(admission(device, "tablet")["code"])
    stored = b"".join(file.read_bytes() for file in device.home.glob("device.db*")) + device.export()
    assert b"tablet" in stored
    assert not any(secret.encode() in stored or bytes.fromhex(secret) in stored for secret in secrets)


def test_there_is_no_link_before_there_is_an_address(device):
    assert "start `deckg serve` first" in command(device, "connect", "phone").output


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example"},
        {"Host": "localhost.rebound.example", "Sec-Fetch-Site": "same-origin"},
        {"Host": "[:"},
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
async def test_other_origins_and_names_are_refused_even_with_a_token(device, phone, headers):
    reply = await phone.post("check_in", {"place_id": "p1"}, headers=headers)
    assert reply.problem == (403, "forbidden")
    assert device.history() == []
    assert not any(name.startswith("Access-Control") for name in reply.headers)


async def test_its_own_origin_is_answered_through_a_tunnel_too(phone):
    reply = await phone.post("status", headers={"Host": "localhost:9", "Origin": "http://localhost:9"})
    assert (reply.status, reply.headers["Cache-Control"]) == (200, "no-store")


async def test_the_app_is_served_under_a_strict_policy_and_nothing_else_is(caller):
    stranger = await caller()
    page = await stranger.request("GET", "")
    assert (page.status, page.headers["Content-Type"]) == (200, "text/html")
    policy = page.headers["Content-Security-Policy"]
    assert policy.startswith("default-src 'none'; script-src 'self';")
    assert "unsafe" not in policy
    assert (await stranger.request("GET", "", {"If-None-Match": page.headers["ETag"]})).status == 304
    for path in ("device.db", "..%2Fdevice.py", "authority.crt"):
        assert (await stranger.request("GET", path)).problem == (404, "not_found")


async def test_sizes_are_limited_whether_or_not_they_are_stated(phone):
    async def endless():
        while True:
            yield b" " * 4096
            await asyncio.sleep(0)

    assert (await phone.post("status", data=b"{}".ljust(MAX_JSON_BYTES))).status == 200
    for body in (b"{}".ljust(MAX_JSON_BYTES + 1), endless()):
        assert (await phone.post("status", data=body)).problem == (413, "too_large")
    assert (await phone.post("owntracks", data='{"x":' + "[" * 500_000)).problem == (400, "input")


async def test_an_upload_is_limited_by_its_size_and_by_the_disk(device, phone, monkeypatch):
    stated = await phone.post(
        "install", data=b"", headers={"Content-Length": str(1 << 30), "Connection": "close"}
    )
    assert stated.problem == (413, "too_large")
    monkeypatch.setattr(bodies, "SPARE_BYTES", 1 << 60)
    assert (await phone.post("import_history", data=b"lat,lon")).problem == (507, "disk_full")


async def test_a_stalled_upload_gives_way(phone, monkeypatch):
    async def stalled():
        yield b"place_id"
        await asyncio.Event().wait()

    monkeypatch.setattr(bodies, "SILENCE_SECONDS", 0.05)
    assert (await phone.post("import_history", data=stalled())).problem == (408, "timeout")


async def test_a_flood_is_refused_and_keeps_nobody_else_out(caller, monkeypatch):
    phone, tracker, stranger = await caller("phone"), await caller("car", "--tracker"), await caller()
    monkeypatch.setattr(limits, "RATE", 0.001)
    monkeypatch.setattr(limits, "BURST", 60)
    for flooder in (stranger, tracker):
        replies = [await flooder.post("owntracks") for _ in range(62)]
        assert replies[0].status != 429
        assert replies[-1].problem == (429, "too_many")
    pages = [(await stranger.request("GET", "")).status for _ in range(62)]
    assert (pages[0], pages[-1]) == (200, 429)
    await phone("status")
