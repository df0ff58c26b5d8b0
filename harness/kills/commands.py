"""Work that a device does in one call. A trial strikes it, checks the device, and does it again."""

import dataclasses
import shutil

import numpy as np

from deckg.errors import PackError, StoreError
from deckg.fleet import membership
from deckg.fleet.updates import Tallies
from deckg.pack.format import seal
from harness.circles import LanRound
from harness.folders import opened
from harness.kills.processes import Child, taken, tell, until


def _strike(fault, attempt):
    def attempt_or_complain():
        try:
            attempt()
        except StoreError as error:
            tell("complaint", str(error))

    fault.aim()
    until(Child(attempt_or_complain).has_ended, "the work to end")
    fault.settle()


class Join:
    """From no folder at all. The invite has one use, which an interrupted attempt must not waste."""

    def __init__(self, scene):
        self.scene = scene

    def trial(self, fault):
        owner = self.scene.newcomer(self.scene.disk)
        _strike(fault, fault.during("Join")(owner.join))
        with fault.lasting():
            pass  # a device that was never made has nothing to read
        with owner.join().device() as device:
            owner.check(device)
        owner.check_for_litter()
        shutil.rmtree(owner.folder)


class Command:
    def __init__(self, scene):
        self.scene, self.owner, self.rng = scene, scene.newcomer(scene.disk).join(), scene.rng

    def trial(self, fault):
        owner = self.owner
        with owner.device() as device:
            self.prepare(device)
        _strike(fault, lambda: self._attempt(fault))
        with fault.lasting(), owner.device() as device:
            owner.check(device)
            self.check(device)
        with owner.device() as device:
            self.finish(device)
            owner.check(device)
        owner.check_for_litter()

    def _attempt(self, fault):
        device = self.owner.device()
        device.search("start-up is over once the pack is loaded")
        with fault.during(type(self).__name__), device:  # closing moves the log into the database
            self.work(device)

    def prepare(self, device):
        raise NotImplementedError

    def work(self, device):
        raise NotImplementedError

    def check(self, device):
        """What must hold besides `Owner.check`, however far the work got."""

    def finish(self, device):
        self.work(device)


class CheckIn(Command):
    """Three by place, and one by position, which is matched in the same transaction."""

    def prepare(self, device):
        self._times = [self.owner.new_times(1)[0] for _ in range(4)]

    def work(self, device):
        place = device.place(self.scene.pack.catalogue.ids[self.rng.integers(100)])
        for at in self._times[:-1]:
            self.owner.acknowledge(device.check_in(place.id, at=at).at)
        self.owner.acknowledge(device.check_in(position=(place.lat, place.lon), at=self._times[-1]).at)

    def finish(self, device):
        self.prepare(device)
        self.work(device)


class Import(Command):
    """Like an app's export, each file repeats visits of the one before."""

    def __init__(self, scene):
        super().__init__(scene)
        self._file, self._lines = scene.folder / "visits.csv", []

    def prepare(self, device):
        self._times, self._lines = self.owner.new_times(60), self._lines[-60:]
        for number, at in enumerate(self._times):
            place = self.scene.pack.catalogue.place(self.rng.integers(100))
            self._lines.append(f"{place.id if number % 10 else ''},{place.lat},{place.lon},{at.isoformat()}")
        self._file.write_text("\n".join(["place_id,lat,lon,time", *self._lines]))

    def work(self, device):
        assert device.import_history(self._file).read == len(self._lines)
        self.owner.acknowledge(self._times[0])


class Refinement(Command):
    """After a new tally, so that all that is derived from the tallies is made again."""

    def prepare(self, device):
        self.owner.visit(device, self.owner.new_places(3))
        rows = self.rng.choice(len(self.scene.pack.catalogue), 20, replace=False)
        Tallies(opened(device)).take(LanRound(self.scene.city.key(), self.scene.pack, rows=rows).tally)

    def work(self, device):
        device.refine()

    def finish(self, device):
        self.work(device)
        assert device.status().refined


class Upgrade(Command):
    """Each pack stops calling a visited place sensitive, which must not draw that place out."""

    def __init__(self, scene):
        super().__init__(scene)
        self._version = scene.pack.version
        with self.owner.device() as device:
            self._build()
            device.install(self._file(self._version))

    def _build(self):
        pack, (self._sensitive,) = self.scene.pack, self.owner.new_places(1)
        marked = np.arange(len(pack.catalogue)) == pack.catalogue.row(self._sensitive)
        catalogue = dataclasses.replace(pack.catalogue, marked_sensitive=marked)
        self._version += 1
        newer = dataclasses.replace(pack, catalogue=catalogue, version=self._version)
        self._file(self._version).write_bytes(seal(newer, self.scene.city.key()))

    def _file(self, version):
        return self.scene.folder / f"{version}.pack"

    def prepare(self, device):
        self.owner.secrets.update(self.owner.visit(device, [self._sensitive]))
        self._build()

    def work(self, device):
        device.install(self._file(self._version))
        tell("installed")

    def check(self, device):
        version = device.status().pack_version
        assert version == self._version or (version == self._version - 1 and not taken("installed"))
        assert membership.versions(opened(device)).pack == version, "the device asks for the wrong pack"
        if version == self._version:
            try:
                device.install(self._file(version - 1))
            except PackError:
                return
            raise AssertionError("an older pack is accepted")

    def finish(self, device):
        self.work(device)
        self.check(device)
        taken("installed")


class Sync(Command):
    def prepare(self, device):
        self._places = self.owner.visit(device, self.owner.new_places(2))

    def work(self, device):
        device.sync()

    def finish(self, device):
        """A place that is new since the interrupted sync must not change that sync's message."""
        self._places += self.owner.visit(device, self.owner.new_places(1))
        self.work(device)
        if not self._all_arrived():  # that was the interrupted one
            self.work(device)
        assert self._all_arrived(), "a place is spent, and has never reached the server"

    def _all_arrived(self):
        return self.owner.sent_places("sync").keys() >= set(self._places)
