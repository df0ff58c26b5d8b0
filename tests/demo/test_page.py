from datetime import UTC, datetime, timedelta

import pytest
from aiohttp import ClientSession

from deckg.errors import NetworkError
from deckg_demo.page import serve_page
from deckg_demo.stage import OwnStage

KEY = {"Authorization": "Bearer secret"}


@pytest.fixture
async def client(own_link):
    async with ClientSession(own_link.partition("#")[0]) as client:
        yield client


async def ask(client, question, body, headers=KEY):
    async with client.post(f"/api/devices/me/{question}", json=body, headers=headers) as response:
        return response.status, await response.json()


async def test_a_real_history_gets_the_true_time_whatever_the_page_shows(client, device):
    status, done = await ask(
        client, "check-in", {"place": "p1", "hour": (datetime.now().astimezone().hour + 12) % 24}
    )
    assert status == 200
    (visit,) = device.history()
    assert abs(visit.at - datetime.now(UTC)) < timedelta(minutes=10)
    assert (await ask(client, "view", {}))[1]["visits"] == {"p1": 1}
    await ask(client, "undo", {"id": done["id"]})
    assert device.history() == []


async def test_the_hour_changes_the_picks(client):
    (_, night), (_, noon) = [await ask(client, "view", {"hour": hour}) for hour in (4, 12)]
    assert {pick["place"]["opening_hours"] for pick in night["picks"]} == {None}
    assert any(pick["place"]["opening_hours"] for pick in noon["picks"])


async def test_the_atlas_holds_every_place(client, device):
    async with client.get("/api/atlas", headers=KEY) as response:
        atlas = await response.json()
    row, place = atlas["ids"].index("p7"), device.place("p7")
    assert len(atlas["ids"]) == 600
    assert (atlas["names"][row], atlas["categories"][atlas["category"][row]]) == (place.name, place.category)
    assert (atlas["lat"][row], atlas["lon"][row]) == pytest.approx((place.lat, place.lon), abs=1e-5)


@pytest.mark.parametrize(
    "headers",
    [
        {},
        {"Authorization": "Bearer guess"},
        KEY | {"Host": "rebound.invalid"},
        KEY | {"Host": "127.0.0.1.rebound.invalid"},
        KEY | {"Origin": "http://elsewhere.invalid"},
        KEY | {"Origin": "http://127.0.0.1"},
        KEY | {"Origin": "null"},
        KEY | {"Sec-Fetch-Site": "same-site"},
        KEY | {"Content-Type": "text/plain"},
    ],
)
async def test_strangers_can_neither_read_nor_write(client, device, headers):
    assert (await ask(client, "view", {}, headers))[0] == 403
    assert (await ask(client, "check-in", {"place": "p1"}, headers))[0] == 403
    assert device.history() == []


@pytest.mark.parametrize(
    ("question", "body", "cause"),
    [
        ("view", {"hour": 24}, "hour"),
        ("view", {"near": [91, 0]}, "91"),
        ("check-in", {"place": "qqqqqq"}, "qqqqqq"),
        ("check-in", [], "malformed"),
        ("undo", {"id": 5}, "5"),
    ],
)
async def test_a_bad_request_is_told_its_cause(client, question, body, cause):
    status, answer = await ask(client, question, body)
    assert status == 400
    assert cause in answer["error"]


async def test_a_port_in_use_is_named(own_link, device, tmp_path):
    port = int(own_link.split(":")[2].partition("/")[0])
    with pytest.raises(NetworkError, match=f"port {port}: address already in use"):
        async with serve_page(OwnStage(device, tmp_path / "home"), port):
            pass
