"""Every kind of network fault, one upon another. The test runs it on a few devices, the benchmark on many."""

import math
import random
import time

from deckg import wire
from deckg.circles.member import stored_participation
from deckg.fleet import membership
from deckg.protocol.schedule import DAY
from deckg.store import messages
from harness.circles import held, ordinary_places, spent
from harness.folders import opened
from harness.lan.fleet import LanFleet
from harness.lan.hosts import PATIENCE, Lan

RIGHT, NINETEEN_SEVENTY, AHEAD = CLOCKS = None, 60, 120 * 365 * DAY
VISITED = 8
ANNOUNCING_SECONDS = 16  # for which zeroconf speaks unasked on a new address


def weather(city, folder, *, devices, loss, intervals, seed, patience=PATIENCE, tell=lambda news: None):
    """Asserts that all ends well, and gives the numbers of tallies and of inputs.

    The seed fixes all but keys, timing and which frames are lost.
    """
    with Lan(folder, patience) as lan:
        storm = Storm(LanFleet(lan, city), devices, loss, intervals, random.Random(seed), tell)
        storm.come_online_apart()
        storm.form_circles()
        storm.bring_a_pack_to_one_half()
        storm.restart_some()
        storm.heal()
        check_the_end(storm.fleet)
        return len(storm.rounds()), sum(bool(spent(device)) for device in storm.fleet.devices.values())


class Storm:
    def __init__(self, fleet, devices, loss, intervals, rng, tell):
        self.fleet, self.lan = fleet, fleet.lan
        self.loss, self.intervals, self.rng, self.tell = loss, intervals, rng, tell
        self.clocks, places = {}, ordinary_places(fleet.city.load().pack)[:60]
        for number in range(devices):
            host = self.lan.host(f"device{number}")
            self.set_clock(host, CLOCKS[number % 3])
            fleet.add(rng.sample(places, VISITED), host)
        self.hosts = rng.sample(list(fleet.devices), devices)
        self.halves = self.hosts[::2], self.hosts[1::2]

    def come_online_apart(self):
        """So that neither half hears the other's announcements."""
        self.fleet.server.cut_power()
        self.lan.disturb(self.loss, self.halves)
        for host in self.hosts:
            self.fleet.run(host, **self.intervals)
        for half in self.halves:
            self.fleet.until_acquainted(half)
        self.tell("the halves have each found their own by mDNS, and the server is away")

    def form_circles(self):
        calm = list(self.halves)

        def unsettle_those_formed():
            for half in [half for half in calm if any(in_circle(self.fleet.devices[host]) for host in half)]:
                self.unsettle(half)
                calm.remove(half)
            return not calm

        self.fleet.approve(minimum=max(3, math.ceil(len(self.hosts) / 3)))
        self.lan.until("each half forms a circle", unsettle_those_formed)
        self.tell("each half has formed a circle, whereupon clocks have jumped and addresses changed")
        self.until_all("every device holds a tally", held)

    def bring_a_pack_to_one_half(self):
        east, west = self.halves
        version = self.visit_of_the_server(east[0])
        self.until_all(f"its half has pack {version}", has_pack(version), east)
        assert not any(has_pack(version)(self.fleet.devices[host]) for host in west), "the partition leaks"

    def restart_some(self):
        for host in self.rng.sample(self.hosts, math.ceil(len(self.hosts) / 6)):
            host.cut_power()
            self.set_clock(host, NINETEEN_SEVENTY)
            self.fleet.run(host, **self.intervals)
            self.fleet.until_acquainted(next(half for half in self.halves if host in half), [host])
        self.unsettle(self.hosts)
        self.tell("some devices have restarted in 1970, and clocks and addresses have changed again")

    def heal(self):
        version = self.visit_of_the_server(self.halves[1][0])
        time.sleep(ANNOUNCING_SECONDS)
        self.lan.disturb(self.loss)
        self.tell("the server has gone for good, and the partition heals")
        self.until_all(f"every device has pack {version}", has_pack(version))
        self.until_all(
            "every device holds every round's tally", lambda one: held(one).keys() == self.rounds()
        )
        self.fleet.until_acquainted(self.hosts)
        self.tell("every device has found every other")

    def visit_of_the_server(self, reaching):
        """It has a new address and a newer pack, and goes away again once `reaching` has that."""
        version, server = self.fleet.publish(), self.fleet.server
        server.move()
        self.lan.disturb(self.loss, self.halves, ([server], set(self.hosts) - {reaching}))
        self.fleet.start_server()
        self.until_all(f"one device has pack {version} from the server", has_pack(version), [reaching])
        server.cut_power()
        return version

    def unsettle(self, hosts):
        """Each one's clock jumps by decades, and a third of them take new addresses."""
        for host in hosts:
            self.set_clock(host, self.rng.choice([clock for clock in CLOCKS if clock != self.clocks[host]]))
        for host in self.rng.sample(hosts, math.ceil(len(hosts) / 3)):
            host.move()

    def set_clock(self, host, clock):
        self.clocks[host] = clock
        host.set_clock(clock)

    def until_all(self, what, condition, among=None):
        self.fleet.until_all(what, condition, among)
        self.tell(what)

    def rounds(self):
        return {
            tag for device in self.fleet.devices.values() for tag in messages.rounds(opened(device).store)
        }


def has_pack(version):
    return lambda device: opened(device).pack().version == version


def in_circle(device):
    part = stored_participation(opened(device).store, "lan")
    return (part and part.in_circle) or messages.rounds(opened(device).store)


def check_the_end(fleet):
    devices = fleet.devices.values()
    assert len({wire.encode(sorted(held(device).items())) for device in devices}) == 1, "the counts differ"
    assert {opened(device).pack_bytes() for device in devices} == {fleet.city.pack_bytes()}
    for host, device in fleet.devices.items():
        assert len(messages.rounds(opened(device).store)) <= 1, f"{host.name} did not rest after its round"
        assert not membership.synced(opened(device)).count, f"{host.name} took a jump for an hour's wait"
    for log in fleet.lan.folder.glob("*.log"):
        assert "Traceback" not in log.read_text(), log.read_text()
