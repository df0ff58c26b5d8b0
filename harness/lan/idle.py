"""A device with nothing to do: synced, paired and resting after a circle, among peers and with its server."""

import time
from contextlib import contextmanager
from typing import NamedTuple

from benchmarks import processes
from deckg.circles.member import stored_participation
from harness.circles import held, ordinary_places
from harness.folders import opened
from harness.lan.fleet import LanFleet
from harness.lan.hosts import Lan

# With these, the window holds every periodic job, the 60th look's refinement among them. Only the look at
# the sync schedule, once a minute, needs the benchmark's longer one.
HURRIED = {"peer": 1, "exchange": 2, "refine": 0.25, "server": 5}
WINDOW = 25
SETTLING_SECONDS = 5


class Use(NamedTuple):
    core: float  # its share of one
    written: int  # bytes, its log included


@contextmanager
def idle_device(city, folder, peers, **intervals):
    """Gives `watch(seconds, **intervals)`, which starts the device anew and tells its `Use` once settled."""
    places = ordinary_places(city.load().pack)
    with Lan(folder) as lan:
        fleet = LanFleet(lan, city)
        watched, partner, *_ = (fleet.add(places[n : n + 100]) for n in range(peers + 1))
        device = fleet.devices[watched]
        for host in fleet.devices:
            fleet.run(host, **intervals)
        fleet.until_acquainted(fleet.devices)
        fleet.approve(minimum=peers + 1)
        fleet.until_all("each holds the circle's tally", held)
        watched.deckg("sync")
        fleet.pair(watched, partner)

        def watch(seconds, **intervals):
            watched.cut_power()
            fleet.run(watched, **intervals)
            fleet.until_acquainted(fleet.devices, [watched])
            store, pid = opened(device).store, watched.service.pid
            lan.until(
                "it has settled", lambda: device.status().refined and not stored_participation(store, "lan")
            )
            time.sleep(SETTLING_SECONDS)
            cpu, written = processes.cpu_seconds(pid), processes.bytes_written(pid)
            assert written, "/proc does not count even what a start writes"
            time.sleep(seconds)
            assert watched.service.poll() is None
            return Use((processes.cpu_seconds(pid) - cpu) / seconds, processes.bytes_written(pid) - written)

        yield watch
