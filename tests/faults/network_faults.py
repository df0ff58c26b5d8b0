"""Every kind of network fault, one upon another. The test runs it on a few devices, the benchmark on many."""

import math
import random
import time

from deckg.peers import membership
from deckg.peers.circles.choices import own_rounds
from deckg.peers.circles.seat import stored_seat
from deckg.protocol import wire
from deckg.protocol.schedule import DAY
from tests.circles import held, ordinary_places, spent
from tests.faults.network import PATIENCE, Lan
from tests.faults.network_fleet import LanFleet

CLOCKS = (None, 60, 120 * 365 * DAY)  # right, 1970 and 2089
VISITED = 8
ANNOUNCING_SECONDS = 16  # for which zeroconf speaks unasked on a new address


def weather(city, folder, *, devices, loss, intervals, seed, patience=PATIENCE, tell=lambda news: None):
    """Asserts that all ends well. The seed fixes all but keys, timing and lost frames."""
    rng, places = random.Random(seed), ordinary_places(city.load().pack)[:60]
    with Lan(folder) as lan:
        fleet = LanFleet(lan, city)
        clocks = {}
        for number in range(devices):
            host = lan.host(f"device{number}")
            host.set_clock(CLOCKS[number % 3])
            fleet.add(rng.sample(places, VISITED), host)
            clocks[host] = number
        hosts = rng.sample(list(fleet.devices), devices)
        east, west = hosts[::2], hosts[1::2]

        def until_all(what, condition, among=None):
            fleet.until_all(what, condition, among, seconds=patience)
            tell(what)

        def unsettle(some):
            """Each of these clocks jumps by decades, and a third of the hosts take new addresses."""
            for host in some:
                clocks[host] += rng.choice((1, 2))
                host.set_clock(CLOCKS[clocks[host] % 3])
            for host in rng.sample(some, math.ceil(len(some) / 3)):
                host.move()

        def visit_of_the_server(reaching):
            """It has a new address and a newer pack, and goes away again once `reaching` has that."""
            version = fleet.publish()
            fleet.server.move()
            others = [host for host in hosts if host is not reaching]
            lan.disturb(loss, (east, west), ([fleet.server], others))
            fleet.start_server()
            until_all(f"one device has pack {version} from the server", has_pack(version), [reaching])
            fleet.server.cut_power()
            return version

        # The halves come online apart, so neither has heard the other's announcements.
        fleet.server.cut_power()
        lan.disturb(loss, (east, west))
        for host in hosts:
            fleet.run(host, **intervals)
        for half in (east, west):
            fleet.until_acquainted(half, seconds=patience)
        tell("the halves have each found their own by mDNS, and the server is away")
        fleet.approve(minimum=max(3, math.ceil(devices / 3)))

        calm = [east, west]

        def unsettle_circles():
            for half in [half for half in calm if any(in_circle(fleet.devices[host]) for host in half)]:
                unsettle(half)
                calm.remove(half)
            return not calm

        lan.until("each half forms a circle", unsettle_circles, patience)
        tell("each half has formed a circle, whereupon clocks have jumped and addresses changed")
        until_all("every device holds a tally", held)

        version = visit_of_the_server(east[0])
        until_all(f"its half has pack {version}", has_pack(version), east)
        assert not any(has_pack(version)(fleet.devices[host]) for host in west), "the partition leaks"
        assert not held(fleet.devices[east[0]]).keys() & held(fleet.devices[west[0]]).keys()

        for host in rng.sample(hosts, math.ceil(devices / 6)):
            host.cut_power()
            host.set_clock(CLOCKS[1])
            clocks[host] = 1
            fleet.run(host, **intervals)
            fleet.until_acquainted(east if host in east else west, [host], seconds=patience)
        unsettle(hosts)
        version = visit_of_the_server(west[0])
        time.sleep(ANNOUNCING_SECONDS)
        lan.disturb(loss)
        tell("some devices have restarted in 1970, the server has gone for good, and the partition heals")

        def rounds():
            return {tag for device in fleet.devices.values() for tag in own_rounds(device._home.store)}

        until_all(f"every device has pack {version}", has_pack(version))
        until_all(
            "every device holds the tally of every round", lambda device: held(device).keys() == rounds()
        )
        fleet.until_acquainted(hosts, seconds=patience)
        tell("every device has found every other")
        check_the_end(fleet)
        return len(rounds()), sum(bool(spent(device)) for device in fleet.devices.values())


def has_pack(version):
    return lambda device: device._home.pack().version == version


def in_circle(device):
    seat = stored_seat(device._home.store, "lan")
    return (seat and seat.in_circle) or own_rounds(device._home.store)


def check_the_end(fleet):
    devices = fleet.devices.values()
    assert len({wire.encode(sorted(held(device).items())) for device in devices}) == 1, "the counts differ"
    assert {device._home.pack_bytes() for device in devices} == {fleet.city.pack_bytes()}
    for host, device in fleet.devices.items():
        assert len(own_rounds(device._home.store)) <= 1, f"{host.name} did not rest after its round"
        assert not membership.synced(device._home).count, f"{host.name} took a jump for an hour's wait"
    for log in fleet.lan.folder.glob("*.log"):
        assert "Traceback" not in log.read_text(), log.read_text()
