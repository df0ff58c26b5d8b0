"""A server and devices on a `Lan`, run by their commands and watched through their folders."""

import re
from dataclasses import replace

from deckg import Device
from deckg.fleet import membership
from deckg.protocol.link import SERVER_PORT, Address
from deckg_server.service import Registry
from harness.folders import opened
from harness.networking import name


class LanFleet:
    def __init__(self, lan, city):
        self.lan, self.city, self.server = lan, city, lan.host("server")
        self.devices = {}  # by host: its folder, open in this process
        with Registry(city) as registry:
            self.link = registry.invite(250, address=Address(self.server.address, SERVER_PORT))
        self.start_server()

    def start_server(self):
        self.server.serve("deckg-server", "serve", self.city.folder, "--host", "0.0.0.0")
        self.lan.until("the server listens", lambda: "serving" in self.server.log.read_text())

    def publish(self):
        """A newer pack. Gives its version."""
        built, version = self.city.load(), self.city.next_version()
        self.city.save(replace(built, pack=replace(built.pack, version=version)))
        return version

    def add(self, places=(), host=None):
        """A host whose device has joined, and has visited `places`."""
        host = host or self.lan.host(f"device{len(self.devices)}")
        host.deckg("join", self.link)
        self.devices[host] = self.lan.enter_context(Device(host.folder))
        for place in places:
            self.devices[host].check_in(place)
        return host

    def run(self, host, **intervals):
        host.serve("deckg", "run", *(f"--{job}-interval={seconds}" for job, seconds in intervals.items()))

    def approve(self, minimum):
        """Allow circles on all devices at once."""
        first = next(iter(self.devices))
        first.deckg("circles", "approve")
        (network,) = self.devices[first].circles().networks
        for device in self.devices.values():
            device.set_minimum_circle(minimum)
            membership.approve(opened(device).store, network)

    def pair(self, one, other):
        offer = other.deckg("pair", "--no-wait", "--json")
        one.deckg("pair", offer["name"], offer["code"])
        gradients = "SELECT 1 FROM gradients"
        self.until_all(
            "they have exchanged", lambda device: opened(device).store.query(gradients), [one, other]
        )

    def until_acquainted(self, hosts, among=None):
        """Wait until each device on `hosts`, or those `among` them, has all the others within reach."""
        names = {name(self.devices[host]) for host in hosts}
        logs = {self.devices[host]: host.log for host in hosts}

        def knows_all(device):
            return _within_reach(logs[device].read_text()) >= names - {name(device)}

        self.until_all("they have found each other", knows_all, among or hosts)

    def until_all(self, what, condition, hosts=None):
        """Wait until `condition` has held for each device, or for those on `hosts`."""
        waiting = list(hosts or self.devices)

        def done():
            waiting[:] = [host for host in waiting if not condition(self.devices[host])]
            return not waiting

        try:
            self.lan.until(what, done)
        except AssertionError as error:
            raise AssertionError(f"{error}: not so on {', '.join(host.name for host in waiting)}") from None


def _within_reach(log):
    """By its log, since `deckg peers` would cost a process at each look."""
    latest = {found or gone: bool(found) for found, gone in re.findall(r"found (\S+)|(\S+) has gone", log)}
    return {peer for peer, is_there in latest.items() if is_there}
