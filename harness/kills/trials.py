"""Kill real processes in the middle of their work, or fill their disk, and check what is left. Linux only.

`run` starts this module as a process of its own, which has no threads and so can fork.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np

import deckg.online  # so that children start warm
import deckg.privacy.ledger
from deckg_server.city import City
from deckg_server.service import serve
from deckg_server.service.registry import Registry
from harness.kills.commands import CheckIn, Import, Join, Refinement, Sync, Upgrade
from harness.kills.owner import Owner, tap
from harness.kills.processes import Child, FullDisk, Kill, taken, tell, until
from harness.kills.rounds import Collector, Member
from harness.kills.server import Server

WORK = {kind.__name__: kind for kind in (Join, CheckIn, Import, Refinement, Upgrade, Sync, Member, Collector)}
KILLED_WORK = WORK | {"Server": Server}  # the small disk is a device's
TRIALS_A_SCENE = 30  # so that histories stay small, and the town has places left to visit
ROOT = Path(__file__).parents[2]


def run(city, folder, fault, counts, seed=0):
    """Have so many faults ("kill" or "disk") land inside each kind of work. A broken promise raises.

    Gives how many landed in each piece of the work, and how many more came too late or left enough room.
    """
    arguments = [city.folder, folder, fault, json.dumps(counts), seed]
    return json.loads(launch(__name__, arguments, folder / "disk", small=fault == "disk"))


def launch(module, arguments, disk, *, small):
    """As on a Pi, the process's temporary files share the device's disk."""
    disk.mkdir(parents=True)
    command = [sys.executable, "-m", module, *map(str, arguments)]
    ran = subprocess.run(
        _on_small_disk(disk, command) if small else command,
        cwd=ROOT,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "TMPDIR": str(disk), "SQLITE_TMPDIR": str(disk)},
        capture_output=True,
        text=True,
    )
    assert ran.returncode == 0, ran.stderr
    return ran.stdout


def _on_small_disk(folder, command):
    """A command line for which `folder` is a disk of its own, just large enough to be given caches."""
    script = 'mount -t tmpfs -o size=80m small "$0" && exec "$@"'
    return ["unshare", "--map-root-user", "--mount", "sh", "-c", script, folder, *command]


def why_no_small_disk():
    try:
        ran = subprocess.run(_on_small_disk(tempfile.gettempdir(), ["true"]), capture_output=True, text=True)
    except FileNotFoundError:
        return "a small disk needs `unshare`"
    return f"cannot mount a tmpfs in a private namespace: {ran.stderr.strip()}" if ran.returncode else None


class Scene:
    """A running server, and the devices that have joined it."""

    def __init__(self, city, server, folder, disk, rng):
        self.city, self.server, self.folder, self.disk, self.rng = city, server, folder, disk, rng
        self.pack, self._owners = city.load().pack, 0

    def newcomer(self, parent):
        """An owner with no device yet, and with an invite for one."""
        self._owners += 1
        with Registry(self.city) as registry:
            return Owner(parent / f"device {self._owners}", registry.invite(), self.pack, self.rng)


@contextmanager
def _fresh_scene(built, folder, disk, rng):
    def keep_serving():
        with serve(city, port=0, mdns=False):
            tell("serving")
            threading.Event().wait()

    city = City(shutil.copytree(built, folder / "city"))
    disk.mkdir()
    with closing(Child(keep_serving)) as server:
        until(lambda: taken("serving"), "the server to start")
        yield Scene(city, server, folder, disk, rng)
    for used in (folder, disk):
        shutil.rmtree(used)


def _main(built, folder, fault_name, counts, seed):
    rng, disk = np.random.default_rng(int(seed)), Path(folder, "disk")
    fault = Kill(rng) if fault_name == "kill" else FullDisk(rng, disk)
    tempfile.tempdir = tempfile.mkdtemp(dir=disk)
    deckg.privacy.ledger.TICK = 1e-9  # or most kills would land in the sleep that pads a message
    tap()
    for work, count in json.loads(counts).items():
        goal = fault.landed.total() + count
        while (before := fault.landed.total()) < goal:
            with _fresh_scene(built, Path(folder, "scene"), disk / "scene", rng) as scene:
                doer = KILLED_WORK[work](scene)
                for _ in range(TRIALS_A_SCENE):
                    if fault.landed.total() < goal:
                        doer.trial(fault)
            assert fault.landed.total() > before, f"no fault lands inside {work}"
    print(json.dumps([fault.landed, fault.missed]))


if __name__ == "__main__":
    _main(*sys.argv[1:])
