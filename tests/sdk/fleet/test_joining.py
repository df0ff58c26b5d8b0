import dataclasses
import time

import pytest

from deckg.errors import LinkError, NetworkError, NotReadyError, PackError, StoreError
from deckg.fleet import client, membership
from deckg.fleet.membership import Synced
from deckg.net.dialler import Dialler
from deckg.protocol import calls
from deckg.protocol.link import Link, fingerprint
from deckg_server.city import City
from harness.folders import opened
from harness.networking import Fleet, name, quick, until


def settings(device):
    return opened(device).store.query("SELECT * FROM settings")


def lose_the_answer(monkeypatch, lost):
    """The server acts on the call, and the device fails before it has stored the answer."""
    real, sent = Dialler.call, []

    async def call(self, address, context, host_name, call, request):
        reply = await real(self, address, context, host_name, call, request)
        if call is lost:
            sent.append(request)
            if len(sent) == 1:
                raise StoreError("power cut")
        return reply

    monkeypatch.setattr(Dialler, "call", call)
    return sent


async def test_joining_and_syncing_work_inside_a_running_loop(fleet):
    first, second = fleet.device("p1", "p2"), fleet.device()
    assert opened(first).store.query("SELECT * FROM ledger") == []  # joining says nothing
    first.sync()
    assert second.sync().geographic == (name(first),)
    status = second.status()
    assert (status.places, status.syncs, status.neighbours, status.refined) == (600, 1, 1, False)
    second.refine()
    assert len(second.recommend(5)) == 5


def test_a_place_visited_after_an_empty_sync_feeds_the_next_one_only(fleet, pack):
    device = fleet.device()
    device.sync()
    device.check_in(pack.catalogue.ids[int(pack.catalogue.sensitive.argmin())])
    device.sync()
    device.sync()
    assert opened(device).store.query("SELECT message FROM spent") == [(2,)]


def test_an_invite_is_counted(fleet):
    link = fleet.server.invite(uses=2)
    fleet.blank().join(link)
    fleet.blank().join(link)
    with pytest.raises(LinkError, match="used up"):
        fleet.blank().join(link)


def test_a_join_retried_after_a_crash_uses_one_invite(fleet, monkeypatch):
    device, link = fleet.blank(), fleet.server.invite(uses=2)
    lose_the_answer(monkeypatch, calls.ENROL)
    with pytest.raises(StoreError):
        device.join(link)
    device.join(link)
    device.join(link)
    fleet.blank().join(link)
    assert len(fleet.server.registry.devices()) == 2


@pytest.mark.parametrize(
    "cause", ["not a join link", "cut short", "is unknown", "has expired", "does not have the key"]
)
def test_a_bad_link_changes_nothing(fleet, monkeypatch, cause):
    monkeypatch.setattr("deckg.net.mdns.SEARCH_SECONDS", 0.1)
    good = Link.parse(fleet.server.invite())
    link = {
        "not a join link": "https://example.invalid/join",
        "cut short": str(good)[:-1],
        "is unknown": str(Link(good.address, good.fingerprint, "a" * 32)),
        "has expired": fleet.server.invite(days=1e-9),
        "does not have the key": str(Link(good.address, fingerprint(b"another"), good.token)),
    }[cause]
    device = fleet.blank()
    before = settings(device)
    with pytest.raises(LinkError, match=cause):
        device.join(link)
    assert settings(device) == before
    assert not opened(device).has_pack
    device.join(str(good))


def test_a_device_stays_with_its_city(fleet, built, tmp_path):
    City(tmp_path / "other").save(built)
    with Fleet(City(tmp_path / "other"), tmp_path) as other, pytest.raises(LinkError, match="another city"):
        fleet.device().join(other.server.invite())


def test_syncing_needs_joining(device):
    with pytest.raises(NotReadyError, match="deckg join"):
        device.sync()


def test_a_retried_sync_sends_the_stored_message(fleet, monkeypatch):
    device = fleet.device("p1")
    sent = lose_the_answer(monkeypatch, calls.SYNC)
    with pytest.raises(StoreError):
        device.sync()
    device.check_in("p2")
    assert device.sync().count == 1
    assert sent[0] == sent[1]
    assert fleet.server.registry.devices()[0].syncs == 1
    assert opened(device).ledger.copy_reason() is None


def test_a_sync_without_a_server_spends_nothing(fleet, monkeypatch):
    monkeypatch.setattr("deckg.net.mdns.SEARCH_SECONDS", 0.1)
    device = fleet.device("p1")
    fleet.stop()
    with pytest.raises(NetworkError, match=r"cannot reach 127\.0\.0\.1:\d+: connection refused"):
        device.sync()
    assert opened(device).store.query("SELECT * FROM ledger") == []


def test_the_server_tells_a_restored_device_that_it_is_behind(fleet):
    device = fleet.device("p1")
    device.sync()
    with opened(device).store.transaction() as db:
        db.execute("DELETE FROM spent")
        db.execute("DELETE FROM ledger")
    device.sync()
    assert opened(device).ledger.copy_reason() is not None
    assert opened(device).store.query("SELECT * FROM spent") == []


def test_a_moved_server_is_found_by_mdns(fleet, monkeypatch):
    monkeypatch.setattr("deckg.net.mdns.SEARCH_SECONDS", 30)
    device, old_link = fleet.device(), fleet.server.invite()
    fleet.stop()
    fleet.start(mdns=True)
    device.sync()
    assert device.status().server == str(fleet.server.address)
    fleet.blank().join(old_link)


def test_automatic_syncs_slow_down_to_monthly(fleet):
    home, hours = opened(fleet.device()), []
    assert not client.sync_is_due(home, 3600, time.time())
    for hour in range(1, 2100):
        now = membership.joined(home).since + 3600 * hour + 1
        if client.sync_is_due(home, 3599.999, now):
            hours.append(hour)
            home.store.set("synced", Synced(len(hours), now))
    assert hours == [1, 9, 73, 585, 1305, 2025]
    assert not client.sync_is_due(home, 3600, 0)  # the clock was lost


async def test_a_device_that_joins_while_online_starts_to_sync(fleet):
    device = fleet.blank()
    async with device.online(dataclasses.replace(quick(), sync_interval=0.1)) as address:
        assert address is None
        device.join(fleet.server.invite())
        await until(lambda: device.status().syncs and device.status().refined)


def test_a_damaged_pack_is_fetched_again(fleet):
    device = fleet.device("p1")
    opened(device).pack_path.write_bytes(opened(device).pack_bytes()[:-100])
    with pytest.raises(PackError):
        device.recommend()
    device.sync()
    assert device.recommend(1)[0].place.id == "p1"
