"""The report, hiding, forgetting and exporting, through `Device` and the commands."""

import base64
import csv
import json
import shutil
import sqlite3
import struct
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from click.testing import CliRunner

from deckg import Device, wire
from deckg.cli import main
from deckg.errors import InputError, StoreError, UnknownPlaceError
from deckg.fleet import membership
from deckg.pack.catalogue import place_keys
from deckg.protocol.disclosures import SyncRequest
from deckg.protocol.noise import Budget
from harness.folders import gradient_of, opened
from harness.networking import Fleet
from tests.sdk.privacy.spending import confide, on_disk, ordinary, tally, utterances, visit

WHEN = datetime(2026, 3, 1, 12, 30, tzinfo=UTC)


def run(folder, *arguments, code=0, **options):
    result = CliRunner().invoke(main, ["--home", str(folder), *map(str, arguments)], **options)
    assert result.exit_code == code, result.output
    return " ".join(result.output.split())


@pytest.fixture
def deckg(device):
    return lambda *arguments, **options: run(device.home, *arguments, **options)


@pytest.fixture
def secret(pack):
    """A place whose id is not the start of another's."""
    return pack.catalogue.place(pack.catalogue.row(next(p for p in ordinary(pack, 500) if int(p[1:]) > 400)))


def traces(place):
    marks = [place.id.encode(), place.name.encode()]
    return [*marks, struct.pack(">d", place.lat), struct.pack(">d", WHEN.timestamp() + 0.5)]


def live_in(device, pack, secret, tmp_path):
    """Enough visits, by hand and imported, to split and rebalance the tables' pages."""
    others = [device.place(place) for place in ordinary(pack, 40)]
    with (tmp_path / "visits.csv").open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["name", "lat", "lon", "time"])
        for day in range(15):
            for hour, place in enumerate([secret, *others]):
                writer.writerow([place.name, place.lat, place.lon, WHEN + timedelta(days=day, minutes=hour)])
    device.import_history(tmp_path / "visits.csv")
    device.check_in(secret.id, at=WHEN + timedelta(seconds=0.5))
    device.refine()
    confide(device)
    assert all(trace in on_disk(device) for trace in traces(secret))


def test_the_report_lists_what_was_sent_and_to_whom(device, ledger, pack):
    places = ordinary(pack, 5)
    clinic = pack.catalogue.ids[np.flatnonzero(pack.catalogue.sensitive)[0]]
    visit(device, [*places[:3], clinic])
    device.hide(places[2])
    request = wire.decode(ledger.release_sync(pack, b"1", "guide.example", 1), SyncRequest)
    visit(device, places[3:4])
    tally(ledger, pack, b"1", one_district=True)
    confide(device)
    confide(device)

    report, budget = device.privacy(), Budget().without_vote()
    sync, masked = report.messages
    assert (sync.recipient, sync.places, sync.district) == ("guide.example", places[:2], "the whole city")
    assert np.array_equal(place_keys(sync.decoys), request.decoy_keys)
    assert (sync.epsilon, masked.epsilon) == pytest.approx((budget.vote + budget.decoys, budget.tally))
    assert masked.places == report.confidants[0].places == [*places[:2], places[3]]
    assert (report.confidants[0].name, report.confidants[0].gradients) == ("Kitchen", 2)
    assert (report.waiting, report.hidden, report.sensitive) == ([places[3]], [places[2]], [clinic])
    assert report.epsilon_spent == report.epsilon_limit == budget.total


def test_privacy_in_plain_words(device, ledger, pack, deckg, secret):
    assert "Nothing about your places has been sent" in deckg("privacy")
    visit(device, [secret.id])
    ledger.release_sync(pack, b"1", "guide\x1b[2J.example", 3)
    tally(ledger, pack, b"1")
    confide(device)
    text = deckg("privacy")
    for part in ("a noisy vote for an area of", "To a circle: a masked input", "Kitchen could read 1 place"):
        assert part in text
    assert "\x1b" not in text
    assert secret.name not in text
    assert f"Your places: {secret.name} ({secret.id})" in deckg("privacy", "--all")
    assert json.loads(deckg("privacy", "--json", "--epsilon", 1))["epsilon_limit"] == 1
    assert "between 0 and 4" in deckg("privacy", "--epsilon", 4.5, code=1)
    assert "cannot be called back. Paired devices have already seen it: Kitchen" in deckg("hide", secret.id)


def test_the_commands_work_before_there_is_a_pack(tmp_path):
    assert "Spent: ε 0 of at most 2" in run(tmp_path, "privacy", "--epsilon", 2)
    assert json.loads(run(tmp_path, "export"))["check_ins"] == []
    assert "no pack is installed" in run(tmp_path, "hide", "p1", code=1)
    assert "Erased 0 check-ins" in run(tmp_path, "forget", "--everything", "--yes")


def test_a_copy_is_told_the_way_forward(device, secret, tmp_path):
    visit(device, [secret.id])
    device.close()
    copy = shutil.copytree(device.home, tmp_path / "copy")
    assert "deckg resume --restored" in run(copy, "privacy")
    assert "either" in run(copy, "resume", code=2)
    assert "written off" in run(copy, "resume", "--restored")
    assert "taken for a copy" not in run(copy, "privacy")


def test_a_place_can_be_hidden_before_a_visit_and_unhidden(device, ledger, pack, deckg, secret):
    deckg("hide", secret.id)
    visit(device, [secret.id])
    assert tally(ledger, pack, b"1") == []
    deckg("unhide", secret.id)
    assert tally(ledger, pack, b"2") == [secret.id]
    assert "is not hidden" in deckg("unhide", secret.id, code=1)


def test_a_name_must_be_exact(device, pack):
    names = list(pack.catalogue.names)
    row = next(row for row, name in enumerate(names) if names.count(name) == 1 and name.endswith("Bakery"))
    visit(device, [pack.catalogue.ids[row]])
    with pytest.raises(UnknownPlaceError):
        device.forget(names[row][:-1])
    assert device.forget(names[row].upper()).check_ins == 1


def test_a_forgotten_place_leaves_no_trace(device, pack, secret, tmp_path):
    live_in(device, pack, secret, tmp_path)
    gone = device.forget(secret.id)
    assert (gone.check_ins, gone.spent, gone.hidden, gone.shown_to) == (16, False, False, ["Kitchen"])
    assert [trace for trace in traces(secret) if trace in on_disk(device)] == []
    assert len(device.history()) == 15 * 40
    assert not device.status().refined


def test_forgetting_takes_doubtful_visits_and_the_place_as_a_candidate(device, secret):
    with opened(device).store.transaction() as db:
        for number, candidates in enumerate([[secret.id, "p1"], ["p1", secret.id]], 1):
            db.execute(
                "INSERT INTO sources (id, label, foreign_id, name, fixes, verdict, candidates)"
                " VALUES (?, '', '', '', 1, 'doubt', ?)",
                [number, json.dumps(candidates)],
            )
            db.execute("INSERT INTO check_ins (source, utc_offset) VALUES (?, 0)", [number])
    assert device.forget(secret.id).check_ins == 1
    assert [[c.place.id for c in doubt.candidates] for doubt in device.doubts()] == [["p1"]]


def test_a_forgotten_place_stays_spent_and_hidden_and_the_owner_is_told(device, ledger, pack, deckg, secret):
    visit(device, [secret.id])
    assert tally(ledger, pack, b"1") == [secret.id]
    device.hide(secret.id)
    text = deckg("forget", secret.id)
    assert "never be spent twice" in text
    assert "keeps it out of later imports and messages" in text
    device.unhide(secret.id)
    assert on_disk(device).count(secret.id.encode()) == 1
    visit(device, [secret.id])
    assert tally(ledger, pack, b"2") == []


def test_forgetting_says_when_a_reader_keeps_a_trace_alive(device, secret, monkeypatch):
    visit(device, [secret.id])
    device.close()
    monkeypatch.setattr("deckg.store.BUSY_SECONDS", 0)
    device, reader = Device(device.home), sqlite3.connect(device.home / "device.db")
    device.check_in(secret.id)
    reader.executescript("BEGIN; SELECT * FROM check_ins;")
    with pytest.raises(StoreError, match="repeat the command"):
        device.forget(secret.id)
    reader.close()
    device.forget(secret.id)
    assert secret.id.encode() not in on_disk(device)


def test_forgetting_everything_ends_contributions(device, twin, pack, secret, deckg, tmp_path):
    live_in(device, pack, secret, tmp_path)
    sync, _ = utterances(device)
    device.hide(secret.id)
    deckg("forget", "--everything", input="n\n", code=1)
    assert device.history()
    assert "never share again" in deckg("forget", "--everything", input="y\n")
    assert device.history() == []
    visit(device, ordinary(pack, 3))
    assert [trace for trace in [*traces(secret), sync] if trace in on_disk(device)] == []

    assert utterances(device, b"later") == utterances(twin, b"later")
    assert not len(gradient_of(device).keys)
    report = device.privacy()
    assert (report.ended, report.epsilon_spent, len(report.messages)) == (True, Budget().total, 4)
    assert opened(device).ledger.release_sync(pack, b"seeded", "s", 1) != sync
    assert device.recommend(3)


def test_the_export_holds_the_history_the_ledger_and_what_was_learned(device, pack, secret, tmp_path):
    live_in(device, pack, secret, tmp_path)
    utterances(device)
    device.export(tmp_path / "me.json")
    export = json.loads((tmp_path / "me.json").read_bytes())
    assert (tmp_path / "me.json").stat().st_mode & 0o777 == 0o600
    assert len(export["check_ins"]) == 15 * 41 + 1
    first = export["check_ins"][0]
    assert (first["place_id"], first["category"]) == (secret.id, secret.category)
    assert datetime.fromisoformat(first["time"]) == WHEN
    assert secret.id in export["privacy"]["messages"][0]["places"]
    assert len(export["records"]["sources"]) == 41
    assert any(export["learned"]["taste"]["user"])
    with pytest.raises(InputError, match="exists already"):
        device.export(tmp_path / "me.json")


def test_the_export_of_a_joined_device_holds_no_private_key(city, secret, tmp_path):
    with Fleet(city, tmp_path) as fleet:
        device = fleet.device(secret.id)
        device.sync()
        member, export = membership.joined(opened(device)), device.export()
    assert json.loads(export)["status"]["name"] == member.name
    assert json.loads(export)["privacy"]["messages"][0]["places"] == [secret.id]
    for key in (member.secret, member.fleet_key):
        # Base64 spells a key in one of three ways, depending on where in a larger value it lies.
        spellings = [key.hex().encode(), *(base64.b64encode(key[i : i + 27]) for i in range(3))]
        assert not any(spelling in export for spelling in spellings)


def test_an_exported_table_runs_no_formula_and_imports_again(device, twin, secret, deckg, tmp_path):
    names = ["=cmd|calc", "@SUM(A1)", "+cmd", "-run(x)"]
    rows = [f"{name},-{10 + i},-20,2026-01-0{i + 1}T10:00+02:00" for i, name in enumerate(names)]
    (tmp_path / "in.csv").write_text("\n".join(["name,lat,lon,time", *rows]))
    device.import_history(tmp_path / "in.csv")
    device.check_in(secret.id, at=WHEN)
    guess = device.check_in("p1", at=WHEN + timedelta(days=1))
    with opened(device).store.transaction() as db:
        db.execute("UPDATE check_ins SET confirmed = 0 WHERE id = ?", [guess.id])

    deckg("export", tmp_path / "out.CSV")
    with (tmp_path / "out.CSV").open(encoding="utf-8-sig", newline="") as file:
        table = list(csv.DictReader(file))
    assert [row["name"] for row in table] == [*(f"'{name}" for name in names), secret.name, ""]
    twin.import_history(tmp_path / "out.CSV")
    assert [(c.at, c.position) for c in twin.history()] == [(c.at, c.position) for c in device.history()]
    assert twin.privacy().waiting == [secret.id]
