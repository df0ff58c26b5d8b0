"""Real devices and a real collector, with calls made directly and a clock that the test turns."""

import dataclasses
import shutil
import sqlite3
import time
from contextlib import closing, nullcontext

import numpy as np
import pytest
from msgspec.structs import replace

from deckg import Device, wire
from deckg.circles.collector import DATABASE, Rounds, read_progress
from deckg.circles.member import CollectorLink, Participant, sign_up, take_turns
from deckg.errors import NetworkError, PrivacyError, ProtocolError
from deckg.fleet import membership
from deckg.fleet.membership import rest_left
from deckg.protocol import certificates
from deckg.protocol.calls import News, Versions
from deckg.protocol.circle import Surplus, Turn, dose, noise
from deckg.protocol.noise import noise_variance
from deckg.protocol.private_sum import Proof, Step
from deckg.protocol.private_sum.messages import Survivors
from deckg.protocol.schedule import DAY, Epoch, Schedule
from deckg.store import COLLECTOR_SCHEMA, Store
from deckg_server.build import build_city
from deckg_server.catalogue.tables import select
from harness.circles import count_of, ordinary_places, public, spent
from harness.folders import opened
from harness.networking import name, rebuild

KEY = bytes(32)


class Circle:
    """The collector's host, and its members."""

    def __init__(self, fleet, pack, size=6):
        self.fleet, self.current_pack, self.now = fleet, pack, 0.0
        self.results, self.revocations, self.meddle = [], set(), lambda request, ask: ask(request)
        self.place = [place for place in ordinary_places(pack) if int(place[1:]) < 400][-1]
        self.members = [fleet.device(self.place) for _ in range(size)]
        for device in self.members:
            device.set_minimum_circle(4)
        self.rounds = self.epoch = None
        self.restart()

    def pack(self):
        return self.current_pack

    def revoked(self):
        return self.revocations

    def devices(self):
        return len(self.members)

    def welcomes(self, device):
        return True

    def group(self, devices, smallest):
        return [list(devices)]

    def publish(self, result):
        self.results.append(result)

    def restart(self):
        if self.rounds:
            self.rounds.close()
        self.rounds = Rounds(self.fleet.folder, KEY, Schedule().server, self)
        self.rounds.resume(self.now)

    def wait(self, days):
        self.now += days * DAY
        self.rounds.tick(self.now, self.epoch)

    async def call(self, device, willing=True):
        member, participant = membership.joined(opened(device)), Participant(opened(device), "server")
        identity = certificates.identify(member.certificate, member.city_key)

        async def ask(request):
            return self.meddle(request, lambda request: self.rounds.answer(identity, request, self.now))

        line = CollectorLink("the server", KEY, ask)
        if part := participant.current():
            await take_turns(participant, part, line, willing=willing)
        elif willing and not self.results:
            await sign_up(participant, line)

    async def all_call(self, devices=None, times=1):
        for device in (devices or self.members) * times:
            await self.call(device)

    async def form(self):
        await self.all_call()
        self.wait(1)
        return self

    def left_over(self):
        return [
            self.rounds._store.query(f"SELECT 1 FROM {table}") for table in ("rounds", "records", "sign_ups")
        ]


def part_of(device):
    return Participant(opened(device), "server").current()


@pytest.fixture
def circle(fleet, pack, monkeypatch):
    monkeypatch.setattr("deckg.privacy.ledger.TICK", 1e-9)
    monkeypatch.setattr("deckg.protocol.circle.noise", lambda places, size, *rest: noise(0, size, *rest))
    circle = Circle(fleet, pack)
    yield circle
    circle.rounds.close()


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


async def test_below_the_minimum_nothing_is_spent_and_status_says_why(circle):
    few = circle.members[:3]
    for _ in range(3):
        await circle.all_call(few, times=2)
        circle.wait(11)
    assert not any(map(spent, few))
    said = few[0].status().circle
    assert "waiting for 4 devices" in said
    assert "3 signed up with the server" in said
    assert "deckg pair" in said


async def test_a_third_may_vanish(circle, pack):
    await circle.form()
    for staying in (circle.members[:5], circle.members[:4]):
        await circle.all_call(staying)
        circle.wait(10)
    await circle.all_call(circle.members[:4], times=3)
    assert count_of(circle.results[0].counts, pack, circle.place) == 4
    await circle.all_call()
    assert [bool(spent(device)) for device in circle.members] == [True] * 4 + [False] * 2


async def test_one_device_that_is_switched_off_holds_a_round_up_for_hours(circle):
    await circle.form()
    await circle.all_call(circle.members[:5])
    circle.wait(0.1)
    await circle.all_call(circle.members[:5], times=4)
    assert circle.results[0].counts.members == 5


async def test_circles_form_once_in_an_epoch_unless_one_fails(circle):
    def formed():
        return circle.rounds.is_summing()

    circle.epoch = Epoch(1, 0)
    await circle.form()
    circle.wait(20)
    await circle.all_call()
    assert not formed()
    await circle.form()
    await circle.all_call(times=5)
    assert circle.results.pop()
    await circle.form()
    assert not formed()
    circle.epoch = Epoch(2, 0)
    circle.wait(0)
    assert formed()


async def test_a_few_devices_on_other_terms_do_not_use_up_the_epoch(circle):
    circle.members += [circle.fleet.device() for _ in range(3)]
    for device in circle.members[6:]:
        device.set_minimum_circle(3)
        membership.note_news(opened(device), News(Versions(1, 0), 2, None, 0), 0)
    circle.epoch = Epoch(1, 13 * DAY)
    await circle.all_call(circle.members[6:])
    circle.wait(9)
    await circle.all_call(circle.members[:6])
    circle.wait(1)
    circle.wait(0)
    assert sorted(one.size for one in read_progress(circle.fleet.folder).rounds) == [3, 6]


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


async def test_the_surplus_noise_is_taken_off_the_tally(circle, pack, monkeypatch):
    added = []

    def spoiled(*arguments):
        """All of it is surplus."""
        added.append(jumps := noise(*arguments))
        return dataclasses.replace(jumps, lots=np.ones(len(jumps.lots)))

    monkeypatch.setattr("deckg.protocol.circle.noise", spoiled)
    await circle.form()
    await circle.all_call(times=5)
    counts = circle.results[0].counts
    assert sum(len(jumps.rows) for jumps in added) > 20
    assert count_of(counts, pack, circle.place) == counts.counts.sum() == counts.visits == 6
    assert counts.variance == pytest.approx(noise_variance(3.75, 6 * dose(6, 6)))


@pytest.mark.parametrize("lie", ["an unproved list", "a list that nobody signed"])
async def test_a_member_gives_up_no_noise_without_a_proof_of_the_survivors(circle, lie):
    await circle.form()
    await circle.all_call(times=2)
    sent = []

    def meddle(request, ask):
        sent.append(request.surplus)
        turn = ask(request)
        if lie == "an unproved list" or turn.step is not Step.CONFIRM:
            return turn
        return replace(
            turn, step=Step.UNMASK, question=wire.encode(Proof(wire.decode(turn.question, Survivors), {}))
        )

    circle.meddle = meddle
    with nullcontext() if lie == "an unproved list" else pytest.raises(ProtocolError, match="signed the"):
        await circle.call(circle.members[0])
    assert sent and not any(sent)


async def test_a_surplus_outside_the_catalogue_is_refused(circle):
    await circle.form()
    await circle.all_call(times=2)
    outside = wire.encode(Surplus(np.array([10**6], np.uint32), np.ones(1, np.int16)))
    circle.meddle = lambda request, ask: ask(replace(request, surplus=outside))
    with pytest.raises(ProtocolError, match="does not have"):
        await circle.all_call()


async def test_a_collector_cannot_mix_members_who_add_different_noise(circle):
    home = opened(circle.members[0])
    membership.note_news(home, News(Versions(1, 0), 2, None, 0), 0)
    await circle.form()
    circle.wait(10)
    await circle.all_call(times=5)
    assert circle.results[0].counts.members == 5
    assert not spent(circle.members[0])
    circle.meddle = lambda request, ask: ask(replace(request, one_district=True))
    circle.results = []
    Participant(home, "server").leave()
    with pytest.raises(ProtocolError, match="signature"):
        await circle.call(circle.members[0])


async def test_no_server_gets_inputs_more_often_than_a_device_rests(circle):
    await circle.form()
    await circle.all_call(times=5)
    home, schedule, now = opened(circle.members[0]), Schedule(), time.time()

    def days_left(later, number, age):
        membership.note_news(
            home, News(Versions(1, 0), 1, None, 0, Epoch(number, age * DAY)), now + later * DAY
        )
        return round(rest_left(home.store, schedule, now + later * DAY) / DAY, 2)

    assert [days_left(1, 1, 5), days_left(1, 2, 0), days_left(3, 3, 0)] == [9, 2, 0]
    assert [days_left(1, 4, age) for age in (-5, 1e9, float("nan"))] == [13] * 3


async def test_a_round_that_fails_before_the_mask_step_costs_nothing(circle):
    await circle.form()
    await circle.all_call(circle.members[:3])
    circle.wait(20)
    assert not any(circle.left_over())
    await circle.call(circle.members[0])
    assert part_of(circle.members[0]) is None
    assert not any(map(spent, circle.members))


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


async def test_a_place_is_counted_in_one_round_only(circle, pack):
    later = ordinary_places(pack)[1]
    for _ in range(2):
        circle.results = []
        await circle.form()
        await circle.all_call(times=5)
        circle.members[0].check_in(later)
    assert [count_of(circle.results[0].counts, pack, place) for place in (circle.place, later)] == [0, 1]


async def test_a_refused_question_spends_nothing(circle):
    await circle.form()
    await circle.all_call()
    circle.meddle = lambda request, ask: replace(turn := ask(request), question=turn.question[:-1] + b"?" * 2)
    with pytest.raises(ProtocolError, match="left the circle"):
        await circle.call(circle.members[0])
    assert not spent(circle.members[0])
    assert part_of(circle.members[0]) is None


async def test_a_collector_cannot_lower_a_members_minimum(circle):
    circle.members[0].set_minimum_circle(7)
    circle.meddle = lambda request, ask: ask(replace(request, minimum=3))
    await circle.form()
    with pytest.raises(ProtocolError, match="below our minimum of 7"):
        await circle.call(circle.members[0])


async def test_a_minimum_raised_during_a_round_holds(circle):
    await circle.form()
    await circle.all_call()
    circle.members[0].set_minimum_circle(7)
    with pytest.raises(PrivacyError, match="no longer accepts"):
        await circle.call(circle.members[0])
    assert not spent(circle.members[0])


async def test_a_collector_cannot_ask_for_the_input_first(circle):
    await circle.form()
    circle.meddle = lambda request, ask: Turn(Step.MASK, 6, b"")
    with pytest.raises(ProtocolError, match="not sent the roster"):
        await circle.call(circle.members[0])
    assert not spent(circle.members[0])


async def test_a_member_refuses_a_roster_with_a_revoked_device(circle):
    await circle.form()
    circle.fleet.server.registry.revoke([name(circle.members[5])])
    circle.members[0].sync()
    with pytest.raises(ProtocolError, match="do not trust"):
        await circle.call(circle.members[0])


async def test_the_collector_starts_afresh_without_a_revoked_device(circle):
    await circle.form()
    await circle.call(circle.members[0])
    circle.revocations = {name(circle.members.pop())}
    circle.wait(0)
    await circle.all_call()
    await circle.form()
    await circle.all_call(times=5)
    assert circle.results[0].proof.survivors.size == 5


async def test_a_device_signs_up_with_its_own_advert_only(circle):
    await circle.call(circle.members[0])
    borrowed = Participant(opened(circle.members[0]), "server").request(
        part_of(circle.members[0]), sign_up=True
    )
    circle.meddle = lambda request, ask: ask(borrowed)
    with pytest.raises(ProtocolError, match="own advert"):
        await circle.call(circle.members[1])


async def test_a_sign_up_can_be_taken_back(circle):
    await circle.call(circle.members[0])
    await circle.call(circle.members[0], willing=False)
    assert not any(circle.left_over())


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
