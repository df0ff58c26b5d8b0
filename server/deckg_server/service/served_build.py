"""One build of the city, ready to serve."""

import threading
import time

import numpy as np

from deckg.arrays import Ints
from deckg.errors import PackError, ProtocolError
from deckg.pack.format import unseal
from deckg.protocol.calls import Assignment
from deckg.protocol.disclosures import SLOTS
from deckg_server.graph.neighbours import Evidence, Neighbourhood, district_count
from deckg_server.graph.subgraph import Cutter
from deckg_server.service.registry import Registry

READ_AT_ONCE = 256  # devices


class ServedBuild:
    """Its neighbourhood follows the registry's syncs and revocations, whoever wrote them.

    Reading a large fleet's earlier syncs takes long, so that goes on while it serves. Until it is done, a
    device's neighbours come from those read so far. Circles wait for all.
    """

    def __init__(self, registry: Registry) -> None:
        self.pack_bytes = registry.city.pack_bytes()
        if unseal(self.pack_bytes).signer != registry.city_key:
            raise PackError(f"{registry.city.pack_path} is not signed by {registry.city.key_path}")
        build = registry.city.load(self.pack_bytes)
        self.pack = build.pack
        self._registry = registry
        self._cutter = Cutter(build.pack, build.graph)
        self._neighbourhood = Neighbourhood(build.pack)
        self._lock = threading.Lock()
        self._seen_sync, self._seen_revocations = registry.latest_sync(), 0
        self.unread = range(registry.size(), 0, -1)  # devices; the newest are the likeliest to be about
        self.read_more()

    def read_more(self) -> None:
        with self._lock:
            for number in self.unread[:READ_AT_ONCE]:
                self._observe(number)
            self.unread = self.unread[READ_AT_ONCE:]

    def read_all(self) -> None:
        while self.unread:
            self.read_more()
            time.sleep(0.001)  # a lock has no queue, so a waiting sync would never get it

    def assign(self, number: int) -> Assignment:
        """For a device that has synced."""
        if not (syncs := self._registry.syncs(number)):
            raise ProtocolError("the operator has revoked this device")
        with self._lock:
            self._catch_up()
            if number in self.unread:  # its sync may be a retry, which is no news
                self._observe(number)
            neighbours = self._neighbourhood.neighbours(number)
        names = self._registry.names
        subgraph = self._cutter.cut(_thinned(Evidence.of(self.pack, syncs).decoys))
        return Assignment(subgraph, names(neighbours.geographic), names(neighbours.semantic))

    def circles(self, numbers: Ints, smallest: int, largest: int) -> list[Ints]:
        """Share out devices among circles."""
        self.read_all()
        with self._lock:
            self._catch_up()
            return self._neighbourhood.circles(numbers, smallest, largest)

    def district(self, circle: Ints) -> int | None:
        with self._lock:
            return self._neighbourhood.district(circle, district_count(self.pack, self._registry.size()))

    def _observe(self, number: int) -> None:
        if syncs := self._registry.syncs(number):
            self._neighbourhood.observe(number, Evidence.of(self.pack, syncs))

    def _catch_up(self) -> None:
        registry = self._registry
        if fresh := registry.synced_after(self._seen_sync):
            for _, number in fresh:
                self._observe(number)
            self._seen_sync = fresh[-1][0]
        if (version := registry.revocations().version) != self._seen_revocations:
            for number in registry.revoked_numbers():
                self._neighbourhood.remove(number)
            self._seen_revocations = version


def _thinned(decoys: Ints) -> Ints:
    """At most four syncs' worth, evenly from all of them, so that the byte budget leaves room for triples."""
    return decoys[:: int(np.ceil(len(decoys) / (4 * SLOTS))) or 1]
