"""A round outlasts restarts, changes of clock, upgrades and new packs."""

import shutil
import sqlite3
from contextlib import closing

import numpy as np
import pytest

from deckg import Device, wire
from deckg.circles.collector import DATABASE
from deckg.circles.member import Participant
from deckg.errors import NetworkError
from deckg.fleet import membership
from deckg.fleet.membership import rest_left
from deckg.protocol.calls import News, Versions
from deckg.protocol.circle import dose
from deckg.protocol.noise import noise_variance
from deckg.protocol.schedule import DAY, Schedule
from deckg.store import COLLECTOR_SCHEMA, Store
from deckg_server.build import build_city
from deckg_server.catalogue.tables import select
from harness.circles import count_of, ordinary_places, public, spent
from harness.folders import opened
from harness.networking import rebuild
from tests.sdk.circles.rounds import part_of


async def test_a_round_survives_a_restart_of_the_collector_after_every_call(circle, pack):
    await circle.form()
    for device in circle.members * 5:
        await circle.call(device)
        circle.restart()
    (result,) = circle.results
    assert count_of(result.counts, pack, circle.place) == result.counts.counts.sum() == 6
    assert not any(circle.left_over())
    for device in circle.members:
        assert part_of(device) is None
        assert opened(device).store.query("SELECT tag, body FROM ledger") == [
            (result.proof.survivors.scope, None)
        ]


@pytest.mark.parametrize("years", [-57, 60])
async def test_a_collector_that_restarts_with_another_clock_keeps_its_round_and_its_deadlines(circle, years):
    await circle.form()
    await circle.all_call()
    await circle.call(circle.members[0])
    assert spent(circle.members[0])
    circle.now += years * 365 * DAY
    circle.restart()
    circle.wait(59)
    assert all(circle.left_over())
    circle.wait(1)
    assert not any(circle.left_over())


@pytest.mark.parametrize("now", [60, 120 * 365 * DAY])
async def test_a_member_whose_clock_jumps_keeps_its_part_and_its_rest(circle, monkeypatch, now):
    await circle.form()
    await circle.all_call(times=2)
    home, schedule = opened(circle.members[0]), Schedule()
    monkeypatch.setattr("time.time", lambda: now)
    assert not Participant(home, "server").is_overdue(part_of(circle.members[0]), schedule.server)
    assert rest_left(home.store, schedule, now) == schedule.epoch


async def test_a_round_that_the_first_release_began_is_finished(circle, pack, tmp_path):
    """Its rounds were at ε 3, and its members kept no note of their noise."""
    for device in circle.members:
        membership.note_news(opened(device), News(Versions(1, 0), 2, None, 0), 0)
    await circle.form()
    await circle.all_call(times=2)
    for device in circle.members:
        fields = wire.decode(wire.encode(part_of(device)), dict)
        body = wire.encode({name: fields[name] for name in fields.keys() - {"noise", "surplus"}})
        opened(device).store.query("UPDATE participations SET body = ?", [body])
    circle.rounds.close()
    (schema := tmp_path / "first").mkdir()
    shutil.copy(COLLECTOR_SCHEMA / "1-rounds.sql", schema)
    later = (circle.fleet.folder / DATABASE).rename(tmp_path / "later.db")
    Store(circle.fleet.folder / DATABASE, schema).close()
    with closing(sqlite3.connect(circle.fleet.folder / DATABASE)) as db, db:
        db.execute("ATTACH ? AS later", [str(later)])
        for table in ("rounds", "records", "sign_ups", "places"):
            columns = ", ".join(row[1] for row in db.execute(f"PRAGMA main.table_info({table})"))
            db.execute(f"INSERT INTO {table} SELECT {columns} FROM later.{table}")
    circle.restart()
    await circle.all_call(times=3)
    counts = circle.results[0].counts
    assert count_of(counts, pack, circle.place) == 6
    assert counts.variance == pytest.approx(noise_variance(3, 6 * dose(6)))


async def test_the_collector_knows_whom_it_is_waiting_for_even_after_a_restart(circle):
    keys = [public(membership.joined(opened(device)).key) for device in circle.members[:2]]
    await circle.form()
    await circle.call(circle.members[0])
    for _ in range(2):
        assert [circle.rounds.has_question_for(key) for key in keys] == [False, True]
        circle.restart()


async def test_a_lost_input_is_sent_again_unchanged_whatever_was_visited_since(circle, pack):
    await circle.form()
    await circle.all_call()
    device, sent = circle.members[0], []

    def lose_the_first(request, ask):
        if request.answer:
            sent.append(request.answer)
            if len(sent) == 1:
                raise NetworkError("lost")
        return ask(request)

    circle.meddle = lose_the_first
    with pytest.raises(NetworkError):
        await circle.call(device)
    assert spent(device) == {circle.place}
    device.check_in(ordinary_places(pack)[1])
    await circle.call(device)
    assert sent[0] == sent[1]
    assert spent(device) == {circle.place}


async def test_a_round_outlasts_its_pack(circle, pack, city, town):
    await circle.form()
    fewer = select(town, (np.arange(len(town)) < 400) | (np.array(town.ids) == circle.place))
    rebuild(city, build_city("Generated Town", fewer), pack.version + 1)
    for device in circle.members[:3]:
        device.install(city.pack_path)
    assert opened(circle.members[0]).pack().catalogue.row(circle.place) != pack.catalogue.row(circle.place)
    await circle.all_call(times=5)
    assert (
        count_of(circle.results[0].counts, pack, circle.place) == circle.results[0].counts.counts.sum() == 6
    )


async def test_a_sign_up_moves_to_a_new_pack_and_keeps_its_turn(circle, pack, city, built):
    circle.members.append(None)  # a device that never calls, so that the full wait applies
    await circle.all_call(circle.members[:6])
    circle.wait(9)
    rebuild(city, built, pack.version + 1)
    for device in circle.members[:6]:
        device.install(city.pack_path)
    circle.current_pack = opened(circle.members[0]).pack()
    await circle.all_call(circle.members[:6])
    circle.wait(1)
    await circle.all_call(circle.members[:6], times=5)
    assert circle.results[0].pack_version == pack.version + 1


async def test_a_copy_taken_during_a_round_leaves_it(circle, tmp_path):
    await circle.form()
    await circle.all_call()
    with Device(shutil.copytree(circle.members[0].home, tmp_path / "copy")) as copy:
        await circle.call(copy, willing=False)
        assert part_of(copy) is None
        assert not opened(copy).store.query("SELECT 1 FROM ledger")
