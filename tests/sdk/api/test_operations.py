import asyncio
import inspect
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import msgspec
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from openpyxl import Workbook

from deckg import Device
from deckg.api import Site, application, serve
from deckg.api.operations import LEFT_OUT, OPERATIONS
from deckg.api.problems import STATUSES, ProblemType
from deckg.store import receipts
from tests.manual import ROOT
from tests.sdk.api.calling import Caller

NOON = "2024-06-14T12:00:00+03:00"
VISITS = "place_id,time\np1,2024-06-01 12:00\np2,2024-06-02 12:00\n"


def key(text):
    return {"Idempotency-Key": text}


def test_every_method_is_an_operation_or_has_a_reason_not_to_be():
    methods = {name for name, _ in inspect.getmembers(Device, callable) if not name.startswith("_")}
    assert methods - {operation.name for operation in OPERATIONS} == set(LEFT_OUT)


def test_the_manual_names_every_error_and_all_that_is_left_out():
    page = (ROOT / "docs/owner/api.md").read_text()
    for kind in ProblemType:
        [row] = [line for line in page.splitlines() if line.startswith("|") and f"`{kind.value}`" in line]
        assert row.startswith(f"| {STATUSES[kind]} ")
    assert [name for name in LEFT_OUT if f"`{name}`" not in page] == []


async def test_replies_are_those_of_the_device(device, phone):
    visit = await phone("check_in", place_id="p1", at=NOON)
    near = device.place("p7").position
    picks = await phone("recommend", n=5, near=near, at=NOON)
    at = device.history()[0].at
    assert [visit] == json.loads(msgspec.json.encode(device.history()))
    assert picks == json.loads(msgspec.json.encode(device.recommend(5, near=near, at=at)))


@pytest.mark.parametrize(
    ("body", "problem", "words"),
    [
        ('{"place_id": "nowhere"}', (400, "unknown_place"), "nowhere"),
        ('{"place": "p1"}', (400, "input"), "unknown field `place`"),
        ('{"position": [60]}', (400, "input"), "$.position"),
        ('{"position": [124, 60]}', (400, "input"), "swapped"),
        ('{"place_id": "p1", "at": "noon"}', (400, "input"), "$.at"),
        ('{"place_id": "\\ud800"}', (400, "input"), "cannot be used"),
        (b'{"place_id": "\xff"}', (400, "input"), "cannot be used"),
        ("place_id=p1", (400, "input"), "malformed"),
    ],
)
async def test_an_error_has_a_type_and_names_its_cause(device, phone, body, problem, words):
    reply = await phone.post("check_in", data=body)
    assert reply.problem == problem
    assert words in reply.json["message"]
    assert device.history() == []


async def test_wrong_paths_and_methods_are_typed_too(phone):
    assert (await phone.post("close")).problem == (404, "not_found")
    assert (await phone.request("GET", "api/v1/history")).problem == (405, "method")


async def test_a_double_tap_counts_once_and_a_later_visit_counts_again(device, phone, monkeypatch):
    replies = await asyncio.gather(*(phone("check_in", place_id="p1") for _ in range(15)))
    assert replies == replies[:1] * 15
    assert len(device.history()) == 1
    monkeypatch.setattr(receipts, "DOUBLE_TAP_SECONDS", 0)
    await phone("check_in", place_id="p1")
    assert len(device.history()) == 2


async def test_a_change_of_mind_is_no_double_tap(device, phone):
    for operation in ("like", "dislike", "like"):
        await phone(operation, place_id="p1")
    assert device.opinion("p1").liked
    device.unrate("p1")
    await phone("like", place_id="p1")
    assert device.opinion("p1").liked


async def test_a_late_retry_does_not_overtake_a_later_choice(device, phone):
    first, again = [await phone.post("like", {"place_id": "p1"}, headers=key("a")) for _ in range(2)]
    assert (again.status, again.json) == (200, first.json)
    await phone("dislike", place_id="p1")
    assert (await phone.post("like", {"place_id": "p1"}, headers=key("a"))).problem == (409, "already_done")
    assert device.opinion("p1").liked is False


async def test_a_second_tap_on_undo_deletes_no_second_visit(device, phone):
    device.check_in("p1"), device.check_in("p2")
    assert (await phone("undo"))["place_id"] == "p2"
    assert (await phone.post("undo")).problem == (409, "already_done")
    assert [visit.place_id for visit in device.history()] == ["p1"]


async def test_a_retry_counts_once_after_other_writes_and_a_restart(device):
    async with serve(device, Site(port=0)) as url, Caller(url) as phone:
        await phone.connect(device, "phone")
        first = await phone.post("check_in", {"place_id": "p1"}, headers=key("a"))
        await phone.post("check_in", {"place_id": "p1"}, headers=key("b"))
    async with serve(device, Site(port=0)) as url, Caller(url, phone.token) as phone:
        assert (await phone.post("check_in", {"place_id": "p1"}, headers=key("a"))).json == first.json
        reused = await phone.post("check_in", {"place_id": "p2"}, headers=key("a"))
    assert reused.problem == (409, "key_reused")
    assert len(device.history()) == 2


async def test_a_write_is_not_kept_without_its_receipt(device, phone):
    with closing(sqlite3.connect(device.home / "device.db")) as db:
        db.execute("CREATE TRIGGER broken BEFORE INSERT ON receipts BEGIN SELECT raise(FAIL, 'worn'); END")
        assert (await phone.post("check_in", {"place_id": "p1"}, headers=key("a"))).problem == (500, "store")
        assert device.history() == []
        db.execute("DROP TRIGGER broken")
    assert (await phone.post("check_in", {"place_id": "p1"}, headers=key("a"))).status == 200


async def test_a_forgotten_place_stays_in_no_receipt_and_no_retry_brings_it_back(device, phone):
    name = "The Secret Garden"
    place = await phone("add_place", name=name, position=device.place("p1").position)
    await phone.post("check_in", {"place_id": place["id"]}, headers=key("a"))
    assert (await phone("forget", place=name))["check_ins"] == 1
    late = await phone.post("check_in", {"place_id": place["id"]}, headers=key("a"))
    assert late.problem == (409, "already_done")
    assert not any(name.encode() in file.read_bytes() for file in device.home.glob("device.db*"))


async def test_a_place_that_was_removed_elsewhere_can_be_added_again_at_once(device, phone):
    place = {"name": "The Secret Garden", "position": device.place("p1").position}
    device.remove_place((await phone("add_place", **place))["id"])
    again = await phone("add_place", **place)
    assert [added.id for added in device.added_places()] == [again["id"]]


async def test_a_deleted_note_stays_in_no_receipt(device, phone):
    await phone.post("save", {"place_id": "p1", "note": "with Alex"}, headers=key("a"))
    assert (await phone("unsave", place_id="p1"))["note"] is None
    with closing(sqlite3.connect(device.home / "device.db")) as db:
        assert not any(b"Alex" in (reply or b"") for (reply,) in db.execute("SELECT reply FROM receipts"))


async def test_an_upload_is_imported_and_never_has_a_name_that_a_kill_could_leave(device, phone):
    files = set(device.home.rglob("*"))

    async def in_pieces():
        for line in VISITS.replace("time", "Arrived").splitlines(keepends=True):
            yield line.encode()
            await phone("now")  # by when the device has begun to keep the upload
            assert set(device.home.rglob("*")) == files

    options = {"name": "../../visits.csv", "column": "time=Arrived", "time_zone": "UTC"}
    assert (await phone.post("import_history", data=in_pieces(), params=options)).json["by_id"] == 2
    assert [visit.at.timestamp() % 86_400 for visit in device.history()] == [12 * 3600] * 2
    assert list(device.home.parent.rglob("visits.csv")) == []


@pytest.mark.parametrize("kind", ["zip", "gztar", "xlsx"])
async def test_an_upload_may_be_an_archive_or_a_workbook(phone, tmp_path, kind):
    (tmp_path / "visits.csv").write_text(VISITS)
    if kind == "xlsx":
        book = Workbook()
        for line in VISITS.splitlines():
            book.active.append(line.split(","))
        book.save(file := tmp_path / "visits.xlsx")
    else:
        file = Path(shutil.make_archive(tmp_path / "packed", kind, tmp_path, "visits.csv"))
    reply = await phone.post("import_history", data=file.read_bytes(), params={"name": file.name})
    assert reply.json["by_id"] == 2


async def test_a_bad_upload_is_refused_under_its_own_name(device, phone):
    reply = await phone.post(
        "import_history", data=b'{"semanticSegments": [', params={"name": "Timeline.json"}
    )
    assert reply.problem == (400, "input")
    assert "Timeline.json" in reply.json["message"]
    assert str(device.home) not in reply.json["message"]


async def test_reads_go_on_while_writes_wait_for_another_process(device, phone):
    await phone("recommend")
    with closing(sqlite3.connect(device.home / "device.db")) as importer:
        importer.execute("BEGIN IMMEDIATE")
        waiting = asyncio.gather(*(phone("check_in", place_id=f"p{n}") for n in range(40)), phone("privacy"))
        async with asyncio.timeout(30):
            for operation in ("recommend", "history", "status", "doubts", "opinions", "saved", "peers"):
                await phone(operation)
            await phone("opinion", place_id="p1")
        assert device.history() == []
    await waiting
    assert len(device.history()) == 40


async def test_a_pack_is_installed_and_the_history_exported(city, tmp_path):
    with Device(tmp_path / "empty") as device:
        async with serve(device, Site(port=0)) as url, Caller(url) as phone:
            await phone.connect(device, "phone")
            assert (await phone.post("recommend")).problem == (409, "not_ready")
            assert (await phone.post("install", data=b"no pack")).problem == (400, "pack")
            assert (await phone.post("install", data=city.pack_path.read_bytes())).status == 200
            await phone("check_in", place_id="p1")
            exported, table = await phone("export"), await phone.post("export", {"format": "csv"})
    assert [visit["place_id"] for visit in exported["check_ins"]] == ["p1"]
    assert table.body.decode("utf-8-sig").splitlines()[1].startswith("p1,")


async def test_devices_are_mounted_side_by_side(device, tmp_path):
    with Device(tmp_path / "other") as other:
        town = web.Application()
        town.add_subapp("/one/", application(device, tokens=False))
        town.add_subapp("/two/", application(other))
        async with TestServer(town) as server, Caller(server.make_url("/")) as caller:
            assert (await caller.request("POST", "one/api/v1/status")).json["places"] == 600
            assert (await caller.request("POST", "two/api/v1/status")).problem == (401, "not_connected")
            assert (await caller.request("GET", "two/api/v1/openapi.json")).json["servers"] == [{"url": "."}]
