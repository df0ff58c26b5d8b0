"""The messages are shaped as the apps' own documentation shows them."""

import asyncio
import base64
import json
import math
import random
import re
import sys
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime, timedelta, timezone
from urllib.parse import parse_qs, urlsplit

import aiohttp
import numpy as np
import pytest

from deckg.geography import METRES_A_DEGREE, metres_from
from tests.sdk.api.calling import Caller, admission

MONDAY = datetime(2024, 6, 10, tzinfo=UTC).timestamp()
MINUTE, HOUR, DAY = 60, 3_600, 86_400


@pytest.fixture
def lone_places(pack):
    """Places with no other within 100 m, so that a position leaves no doubt."""
    catalogue = pack.catalogue
    apart = [
        np.sort(metres_from(*at, catalogue.lat, catalogue.lon))[1]
        for at in zip(catalogue.lat, catalogue.lon, strict=True)
    ]
    rows = np.flatnonzero((np.array(apart) > 100) & ~catalogue.sensitive)
    return [catalogue.place(row) for row in rows.tolist()]


@pytest.fixture
def lunch(lone_places):
    """A place, and a fix there every two minutes for half an hour."""
    place = lone_places[0]
    return place, [(int(MONDAY + 10 * HOUR + minute * MINUTE), *place.position) for minute in range(0, 31, 2)]


def location(at, lat, lon):
    said = {
        "batt": 71,
        "bs": 1,
        "conn": "m",
        "t": "t",
        "tid": "ph",
        "topic": "owntracks/deckg/phone",
        "vel": 0,
    }
    return {"_type": "location", "acc": 12, "lat": lat, "lon": lon, "tst": int(at), **said}


def feature(at, lat, lon, **properties):
    when = datetime.fromtimestamp(at, timezone(timedelta(hours=-7))).strftime("%Y-%m-%dT%H:%M:%S%z")
    said = {"timestamp": when, "horizontal_accuracy": 30, "motion": ["stationary"], "wifi": ""} | properties
    return {"type": "Feature", "geometry": {"type": "Point", "coordinates": [lon, lat]}, "properties": said}


def visits(device):
    return [(visit.place_id, visit.at.timestamp()) for visit in device.history()][::-1]


def as_owntracks(link):
    """The URL and the headers that the app would use, once it has opened the link."""
    settings = json.loads(base64.b64decode(parse_qs(urlsplit(link).query)["inline"][0]))
    assert (settings["_type"], settings["mode"], settings["auth"]) == ("configuration", 3, True)
    login = base64.b64encode(f"{settings['username']}:{settings['password']}".encode()).decode()
    return settings["url"], {"Authorization": f"Basic {login}", "X-Limit-U": "deckg", "X-Limit-D": "phone"}


async def test_owntracks(device, caller, lunch):
    (place, fixes), app = lunch, await caller()
    url, headers = as_owntracks(admission(device, "phone", "--tracker")["link"])
    waypoints = [location(at + DAY, lat, lon) | {"_type": "waypoint"} for at, lat, lon in fixes]
    others = [None, {"_type": "lwt", "tst": 1}, {"_type": "location"}, location(MONDAY, 91, 0), *waypoints]
    for message in [*others, *(location(*fix) for fix in fixes)]:
        reply = await app.request("POST", url, headers, json=message)
        assert (reply.status, reply.json) == (200, [])
    assert visits(device) == [(place.id, fixes[0][0])]
    sealed = await app.request("POST", url, headers, json={"_type": "encrypted", "data": "AAAA"})
    assert "remove the encryption key" in sealed.json["message"]


async def test_overland(device, caller, lunch):
    (place, fixes), app = lunch, await caller()
    link = urlsplit(admission(device, "phone", "--app", "overland")["link"])
    assert (link.scheme, link.netloc) == ("overland", "setup")
    [url], [app.token] = parse_qs(link.query).values()
    unusable = [
        {
            "type": "Feature",
            "properties": {"timestamp": "2024-06-10T10:00:00Z", "action": "did_enter_background"},
        },
        feature(MONDAY, *place.position, timestamp="yesterday"),
        *(feature(at + DAY, lat, lon, action="visit") for at, lat, lon in fixes),
        *(feature(at + 2 * DAY, lat, lon, horizontal_accuracy=-1) for at, lat, lon in fixes),
    ]
    early, late = ([feature(*fix) for fix in half] for half in (fixes[:8], fixes[8:]))
    for batch in (late, unusable + early, late):
        reply = await app.request("POST", url, json={"locations": batch, "current": late[-1]})
        assert (reply.status, reply.json) == (200, {"result": "ok"})
    assert visits(device) == [(place.id, fixes[0][0])]


async def test_gpslogger(device, caller, lunch):
    (place, fixes), app = lunch, await caller()
    settings = admission(device, "phone", "--app", "gpslogger")["settings"]
    headers = dict([settings["HTTP Headers"].split(": ")])
    for at, lat, lon in fixes:
        body = settings["HTTP Body"]
        for name, value in {"%LAT": lat, "%LON": lon, "%TIMESTAMP": at, "%ACC": 0.0}.items():
            body = body.replace(name, str(value))
        assert (await app.request(settings["HTTP Method"], settings["URL"], headers, data=body)).status == 200
    assert visits(device) == [(place.id, fixes[0][0])]


def generated_week(home, places, rng):
    """Each day, a walk to two places and back home. Gives the messages, and each visit's place and start."""
    messages, truth = [], []

    def report(at, position):
        north, east = (rng.gauss(0, 8) / METRES_A_DEGREE for _ in range(2))
        messages.append(
            location(at, position[0] + north, position[1] + east / math.cos(math.radians(home[0])))
        )

    def stay(position, start, end, every):
        for at in [*range(int(start), int(end), every), end]:
            report(at, position)

    def walk(start, origin, goal):
        seconds = float(metres_from(*origin, *goal)) / 1.4
        for second in range(3 * MINUTE, int(seconds) - MINUTE, 3 * MINUTE):
            report(start + second, np.add(origin, np.subtract(goal, origin) * second / seconds).tolist())
        return start + seconds

    clock = MONDAY - 6 * HOUR
    for day in range(7):
        here, left = home, MONDAY + day * DAY + 9 * HOUR
        stay(home, clock, left, 2 * HOUR)
        for place in rng.sample(places, 2):
            arrived = walk(left, here, place.position)
            here, left = place.position, arrived + rng.randint(30, 60) * MINUTE
            stay(here, arrived, left, 5 * MINUTE)
            truth.append((place.id, arrived))
        clock = walk(left, here, home)
    return messages, truth


@asynccontextmanager
async def deckg_serve(device, port):
    """The process and its URL. It ends by a kill."""
    flags = ["--port", str(port), "--peer-host", "127.0.0.1", "--no-mdns"]
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-m", "deckg", "--home", device.home, "serve", *flags, stdout=asyncio.subprocess.PIPE
    )
    try:
        yield process, re.search(r"http\S+", (await process.stdout.readline()).decode())[0]
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()


async def test_a_week_posted_through_kills_becomes_its_visits_and_changes_the_picks(device, lone_places):
    rng, anchor = random.Random(0), lone_places[0]
    home = anchor.lat + 0.006, anchor.lon
    usual = sorted(lone_places, key=lambda place: metres_from(*anchor.position, *place.position))[:4]
    sent, truth = generated_week(home, usual, rng)
    queue = sent[:100] + sent[40:60] + sent[100:200] + sent[220:] + sent[200:220]  # some twice, some late
    asked = {"n": 4, "at": "2024-06-17T12:00:00"}

    async with deckg_serve(device, 0) as (_, url), Caller(url) as phone:
        await phone.connect(device, "phone")
        before = {pick["place"]["id"] for pick in await phone("recommend", **asked)}
        endpoint, headers = as_owntracks(admission(device, "tracker", "--tracker")["link"])

    kills = 0
    while queue:
        async with deckg_serve(device, urlsplit(url).port) as (process, _), Caller(url, phone.token) as phone:
            with suppress(aiohttp.ClientError):  # the app keeps a message until it is acknowledged
                for number in range(len(queue)):
                    if number == 130:
                        asyncio.get_running_loop().call_later(rng.uniform(0, 0.02), process.kill)
                        kills += 1
                    assert (await phone.request("POST", endpoint, headers, json=queue[0])).json == []
                    queue.pop(0)

    async with deckg_serve(device, 0) as (_, url), Caller(url, phone.token) as phone:
        history = await phone("history")
        after = {pick["place"]["id"] for pick in await phone("recommend", **asked)}
    assert kills >= 2
    found = [visit for visit in history[::-1] if visit["place_id"]]
    assert [visit["place_id"] for visit in found] == [place_id for place_id, _ in truth]
    starts = [datetime.fromisoformat(visit["at"]).timestamp() for visit in found]
    assert starts == pytest.approx([start for _, start in truth], abs=5 * MINUTE)
    assert len(history) - len(found) == 7  # the nights at home
    assert after == {place.id for place in usual} != before
