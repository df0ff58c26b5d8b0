"""Circles and tallies between online devices and their server."""

import asyncio
import dataclasses
from contextlib import AsyncExitStack, closing
from datetime import datetime

import pytest
from msgspec.structs import replace

from deckg.circles.collecting import Collecting
from deckg.circles.collector import Rounds
from deckg.circles.lan import by_precedence
from deckg.circles.member import Participant, stored_participation
from deckg.errors import NetworkError, ProtocolError
from deckg.fleet.updates import Tallies
from deckg.protocol.circle import CIRCLE
from deckg.protocol.private_sum import Step
from deckg.protocol.schedule import HOUR
from deckg.protocol.tally import GIVE_TALLY, TALLIES, TALLY, Offer, Wish
from deckg_server.service.circles import tallies_of
from harness.circles import LanRound, count_of, held, ordinary_places, public, schedule, spent
from harness.folders import opened
from harness.networking import call_peer, live, name, quick, server_of, until

LUNCH = datetime.fromisoformat("2026-03-04T13:00")


def options(*peers):
    return quick(
        *peers, schedule=schedule(gather=0.5), peer_interval=0.7, server_interval=0.2, refine_interval=60
    )


def gather(fleet, pack, count, minimum=3):
    devices = [fleet.device(*ordinary_places(pack)[:5]) for _ in range(count)]
    for device in devices:
        device.set_minimum_circle(minimum)
    return devices


async def one_lan(stack, devices):
    addresses = []
    for device in devices:
        addresses.append(await stack.enter_async_context(device.online(options(*addresses))))
    return addresses


def part(device, kind):
    return stored_participation(opened(device).store, kind)


async def test_a_lan_makes_a_tally_with_no_server_and_it_reaches_everyone(fleet, pack):
    members, (bystander, far) = gather(fleet, pack, 4, minimum=4), gather(fleet, pack, 2, minimum=4)
    strict, port = fleet.device(), fleet.server.address.port
    for device in members:
        device.approve_network("127.0.0.1")
    fleet.stop()
    async with AsyncExitStack() as stack:
        await one_lan(stack, [*members, bystander, strict])
        await until(lambda: all(map(held, [*members, bystander])))
    (tally_id,) = {tally_id for device in [*members, bystander] for tally_id in held(device)}
    assert held(bystander)[tally_id].members == 4
    assert [len(spent(device)) for device in (*members, bystander)] == [5, 5, 5, 5, 0]
    assert "resting" in members[0].status().circle
    assert not held(strict)

    fleet.start(port)
    bystander.sync()
    far.sync()
    assert list(held(far)) == [tally_id]


async def test_a_device_collects_only_on_an_approved_network(fleet, pack):
    member, collector = gather(fleet, pack, 2)
    participant, key = (
        Participant(opened(member), "lan"),
        public(Participant(opened(collector), "lan")._membership.key),
    )
    request = participant.request(participant.fresh("", key, 0), sign_up=True)

    async def step():
        return (await call_peer(member, collector, CIRCLE, request)).step

    async with collector.online(options()):
        assert await step() is Step.DONE
        collector.approve_network("127.0.0.1")
        await until(lambda: asyncio.run(step()) is Step.ADVERTISE)
        with pytest.raises(NetworkError, match="at most"):
            await call_peer(member, collector, CIRCLE, replace(request, answer=bytes(70_000)))


async def test_a_sign_up_outlasts_a_collector_that_is_briefly_out_of_reach(fleet, pack):
    joined = {name(device): device for device in gather(fleet, pack, 4, minimum=3)}
    collector, *members = (joined[one] for one in by_precedence(joined, pack.version))
    for device in joined.values():
        device.approve_network("127.0.0.1")
    waiting = dataclasses.replace(options(), schedule=schedule(quiet=HOUR))

    def collectors():
        return {now and now.collector for now in (part(device, "lan") for device in members)}

    async with AsyncExitStack() as stack:
        async with collector.online(waiting) as address:
            peers = [str(address)]
            for device in members:
                online = device.online(dataclasses.replace(waiting, peers=tuple(peers)))
                peers.append(str(await stack.enter_async_context(online)))
            await until(lambda: collectors() == {name(collector)} and all(len(live(d)) == 3 for d in members))
        await until(lambda: all(len(live(device)) == 2 for device in members))
        await asyncio.sleep(1)
        assert collectors() == {name(collector)}


async def test_a_jump_of_the_collectors_clock_does_not_reach_its_rounds(tmp_path, monkeypatch):
    times = []
    monkeypatch.setattr(Rounds, "answer", lambda self, device, request, now: times.append(now))
    with closing(Collecting(tmp_path, bytes(32), schedule().lan, None)) as collecting:
        await collecting.answer(None, None)
        monkeypatch.setattr("time.time", lambda: 0)
        await collecting.answer(None, None)
    assert 0 <= times[1] - times[0] < HOUR


async def test_a_server_round_goes_on_across_restarts_with_one_device_online_at_a_time(fleet, pack):
    devices, port = gather(fleet, pack, 3), fleet.server.address.port

    def progress(device):
        now = part(device, "server")
        return Step.DONE if held(device) else now.step if now else -1

    async def visit(device, step):
        fleet.stop()
        fleet.start(port, schedule=schedule())
        async with device.online(options()):
            await until(lambda: progress(device) >= step and has_arrived(device, step))

    def has_arrived(device, step):
        """Going offline earlier is safe too, but then the next device would wait for this one."""
        participant = Participant(opened(device), "server")

        async def ask():
            async with server_of(device) as server:
                return await server.call(CIRCLE, participant.request(now, sign_up=True))

        if step is Step.ADVERTISE or (now := participant.current()) is None:
            return True
        turn = asyncio.run(ask())
        return turn.step > step or turn.question is None

    for device in devices:
        device.sync()
    first, second, third = devices
    for step, order in [
        (Step.ADVERTISE, devices),
        (Step.SHARE, devices),
        (Step.MASK, devices),
        (Step.CONFIRM, [third, first]),
        (Step.UNMASK, [first, second]),
        (Step.DONE, devices),
    ]:
        for device in order:
            await visit(device, step)
    newcomer = fleet.device()
    (counts,) = held(newcomer).values()
    assert counts.members == 3
    assert sum(count_of(counts, pack, place) for place in spent(first)) >= 7
    assert all(held(device).keys() == held(newcomer).keys() for device in devices)


async def test_a_device_signs_up_only_once_it_has_synced(fleet, pack):
    (device,) = gather(fleet, pack, 1)
    async with device.online(options()):
        await asyncio.sleep(0.5)
        assert "need a sync first" in device.status().circle
        assert part(device, "server") is None
        await asyncio.to_thread(device.sync)
        await until(lambda: part(device, "server"))


async def test_a_newcomer_with_no_history_recommends_what_was_tallied(fleet, pack):
    before = [pick.place.id for pick in fleet.device().recommend(200, at=LUNCH)]
    rows = [pack.catalogue.row(place) for place in before[-3:]]
    async with server_of(fleet.device()) as server:
        await server.call(GIVE_TALLY, LanRound(fleet.city.key(), pack, 32, rows).tally)
    after = [pick.place.id for pick in fleet.device().recommend(200, at=LUNCH)]
    best, _, worst = sorted(map(after.index, before[-3:]))
    assert best < 10 and worst < 120  # one may not suit the hour


async def test_revoking_a_collector_takes_its_tally_off_the_server_and_devices(fleet, pack):
    (device,), registry = gather(fleet, pack, 1), fleet.server.registry
    lan = LanRound(fleet.city.key(), pack)
    Tallies(opened(device)).take(lan.tally)
    device.sync()
    registry.store.query("INSERT INTO devices (name, key) VALUES ('d0', ?)", [public(lan.keys[0])])
    assert registry.store.query("SELECT id FROM tallies") == [(lan.tally.id,)]
    registry.revoke(["d0"])
    await until(lambda: not registry.store.query("SELECT id FROM tallies"))
    device.sync()
    assert not held(device)
    async with server_of(device) as server:
        with pytest.raises(NetworkError, match="revoked"):
            await server.call(GIVE_TALLY, lan.tally)


async def test_a_tally_that_names_its_circle_goes_no_further_until_it_is_endorsed(fleet, pack):
    holder, stranger = gather(fleet, pack, 2)
    lan = LanRound(fleet.city.key(), pack)
    Tallies(opened(holder)).take(lan.tally)
    port = fleet.server.address.port
    fleet.stop()
    async with holder.online(options()):
        assert not (await call_peer(stranger, holder, TALLIES, Offer())).listings
        with pytest.raises(NetworkError, match="no such tally"):
            await call_peer(stranger, holder, TALLY, Wish(lan.tally.id))
    fleet.start(port)
    holder.sync()
    holder.sync()
    async with server_of(stranger) as server:
        assert await server.call(TALLY, Wish(lan.tally.id)) == lan.endorsed
    fleet.stop()
    async with AsyncExitStack() as stack:
        await one_lan(stack, [holder, stranger])
        await until(lambda: held(stranger))
    assert Tallies(opened(stranger)).held.get(lan.tally.id) == lan.endorsed
    assert Tallies(opened(holder)).held.get(lan.tally.id) == lan.tally
    assert len(held(holder)) == 1


def test_a_revocation_voids_endorsements_and_the_server_renews_the_sound_ones(fleet, pack):
    (device,), registry = gather(fleet, pack, 1), fleet.server.registry
    sound = LanRound(fleet.city.key(), pack)
    tallies_of(registry).add(sound.tally, sound.tally.verify(registry.city_key, ()))
    unknown = LanRound(fleet.city.key(), pack).endorsed
    device.sync()
    Tallies(opened(device)).take(unknown)
    registry.revoke([name(fleet.device())])
    device.sync()
    assert list(held(device)) == [sound.tally.id]
    with pytest.raises(ProtocolError, match="before the latest revocations"):
        Tallies(opened(device)).take(unknown)


async def test_a_forged_or_mislabelled_tally_does_not_spread(fleet, pack):
    liar, honest = gather(fleet, pack, 2)
    forged, inflated, true = (LanRound(fleet.city.key(), pack).endorsed for _ in range(3))
    theirs, city_key = Tallies(opened(liar)).held, public(fleet.city.key())
    theirs.add(replace(forged, endorsement=true.endorsement), replace(forged.verify(city_key, ()), signal=9))
    theirs.add(inflated, replace(inflated.verify(city_key, ()), signal=10**6))
    Tallies(opened(liar)).take(true)
    fleet.stop()
    async with AsyncExitStack() as stack:
        await one_lan(stack, [liar, honest])
        await until(lambda: live(honest) and held(honest))
        assert len((await call_peer(honest, liar, TALLIES, Offer())).listings) == 3
    assert list(held(honest)) == [true.id]
