"""A server and devices on a `Lan`, run by their commands and watched through their folders."""

from dataclasses import replace

from deckg import Device
from deckg.peers import presence
from deckg.protocol.link import SERVER_PORT, Address
from deckg_server.service import Registry


class LanFleet:
    def __init__(self, lan, city):
        self.lan, self.city, self.server = lan, city, lan.host("server")
        self.devices = {}  # by host: its folder, open in this process
        with Registry(city) as registry:
            self.link = registry.invite(250, address=Address(self.server.address, SERVER_PORT))
        self.start_server()

    def start_server(self):
        self.server.log.write_text("")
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
        host.serve("deckg", "run", *(f"--{name}-interval={seconds}" for name, seconds in intervals.items()))
        self.lan.until(f"{host.name} is online", lambda: presence.is_online(host.folder))

    def until_all(self, what, condition, hosts=None, **patience):
        """Wait until `condition` has held for each device, or for those on `hosts`."""
        waiting = list(hosts or self.devices)

        def done():
            waiting[:] = [host for host in waiting if not condition(self.devices[host])]
            return not waiting

        try:
            self.lan.until(what, done, **patience)
        except AssertionError as error:
            raise AssertionError(f"{error}: not so on {', '.join(host.name for host in waiting)}") from None
