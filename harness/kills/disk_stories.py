"""What an owner meets on a full disk. The stories run in a process that has a small disk to itself."""

import gc
import shutil
import sqlite3
import subprocess
import sys
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

from click.testing import CliRunner

from deckg import Device
from deckg.cli import main
from deckg.fleet.presence import listening
from deckg.pack.format import seal
from deckg_server.city import City
from deckg_server.service import serve
from harness.folders import opened
from harness.kills.processes import Child, FullDisk, heard, until


class Owner:
    """Of a device that has one check-in."""

    def __init__(self, city, folder):
        self.city, self.elsewhere = Path(city), Path(folder)
        self.home, self.disk = self.elsewhere / "disk/home", FullDisk(None, self.elsewhere / "disk")
        with self.disk.lasting():  # which ends whatever the last story has left
            gc.collect()  # a deleted cache takes up room for as long as it is mapped
            shutil.rmtree(self.home, ignore_errors=True)
        self.deckg("install", self.city / "city.pack")
        self.deckg("check-in", "p1")

    def deckg(self, *arguments, code=0):
        ran = CliRunner().invoke(main, ["--home", *map(str, (self.home, *arguments))], catch_exceptions=False)
        assert ran.exit_code == code, ran.output
        return ran.output

    def refuses(self, *arguments, cause="the disk is full"):
        (line,) = self.deckg(*arguments, code=1).splitlines()
        assert cause in line, line

    def visits(self, count):
        lines = (f"p{n % 500},{1_500_000_000 + 3600 * n}" for n in range(count))
        (file := self.elsewhere / "visits.csv").write_text("\n".join(["place_id,time", *lines]))
        return file

    def live_for_years(self, visits):
        with closing(sqlite3.connect(self.home / "device.db")) as db, db:
            rows = ((f"p{n % 500}", 1e9 + 3600 * n) for n in range(visits))
            db.executemany("INSERT INTO check_ins (place_id, at, utc_offset) VALUES (?, ?, 0)", rows)


def reading_works_and_writing_says_why_not(owner):
    owner.live_for_years(40_000)  # more than SQLite sorts without a file, unless it is told to
    for cache in owner.home.glob("*.cache"):
        cache.unlink()
    city, newer = City(owner.city), owner.elsewhere / "newer.pack"
    newer.write_bytes(seal(replace(city.load().pack, version=2), city.key()))
    with owner.disk.lasting():
        for reading in (["recommend"], ["search", "p2"], ["status"], ["privacy"], ["history"]):
            assert owner.deckg(*reading)
        owner.deckg("export", exported := owner.elsewhere / "exported.csv")
        assert len(exported.read_text().splitlines()) == 40_002
        owner.refuses("check-in", "p2")
        owner.refuses("import", owner.visits(10))
        owner.refuses("install", newer)
        owner.refuses("forget", "p1")
        owner.refuses("export", owner.home / "exported.csv")
        owner.refuses("--home", owner.home.with_name("new"), "status")
    owner.deckg("check-in", "p2")


def readers_take_turns_and_write_once_there_is_room(owner):
    def read():
        with Device(owner.home) as device:
            assert [device.status().check_ins for _ in range(5)] == [1] * 5

    with ExitStack() as stack:
        with owner.disk.lasting():
            for reader in [Child(read) for _ in range(3)]:
                until(reader.has_ended, "a reader")
            heard("crash")  # raises if one has failed
            device = stack.enter_context(Device(owner.home))
        owner.deckg("check-in", "p2")
        device.check_in("p3")
        assert len(device.history()) == 3


def a_failed_import_gives_its_room_back(owner):
    with Device(owner.home) as online:
        opened(online).store.set("as large as a tally, and only in the log as yet", bytes(100_000))
        owner.disk.fill(room=1_400_000)  # for the spool, and for a part of the draft
        for _ in range(2):  # the second finds the room that the log gave back, and fails elsewhere
            owner.refuses("import", owner.visits(14_000), cause="copy of the history: the disk is full")
        assert (owner.home / "device.db-wal").stat().st_size == 0
        online.check_in("p1")
        assert len(online.history()) == 2


def forgetting_says_how_much_room_it_needs(owner):
    owner.live_for_years(5_000)
    owner.disk.fill(room=300_000)
    owner.refuses("forget", "p1", cause="it is deleted, but the disk is full")
    owner.disk.fill(room=2_000_000)
    owner.deckg("forget", "p1")


def the_owner_can_delete_the_caches_or_move_out(owner):
    owner.disk.fill()
    for cache in owner.home.glob("*.cache"):
        cache.unlink()
    owner.deckg("check-in", "p2")
    owner.disk.fill()
    owner.home = shutil.move(owner.home, owner.elsewhere)
    owner.deckg("resume", "--moved")
    with Device(owner.home) as device:
        assert (len(device.history()), device.privacy().copy) == (2, None)


def run_waits_for_room_and_then_goes_online(owner):
    command = [Path(sys.executable).with_name("deckg"), "--home", owner.home, "run", "--no-mdns"]
    command += ["--host", "127.0.0.1", "--peer-interval", "0.2", "--sync-interval", "0.2"]
    with serve(owner.city, port=0, mdns=False) as server, ExitStack() as stack:
        owner.deckg("join", server.invite())
        with owner.disk.lasting():
            running = stack.enter_context(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
            stack.callback(running.kill)
            assert "the disk is full" in (line := running.stderr.readline()), line
            assert owner.deckg("recommend")
        assert any("synced" in line for line in running.stderr)
        assert listening(owner.home)
        running.terminate()
        assert running.wait() == 0


STORIES = [
    reading_works_and_writing_says_why_not,
    readers_take_turns_and_write_once_there_is_room,
    a_failed_import_gives_its_room_back,
    forgetting_says_how_much_room_it_needs,
    the_owner_can_delete_the_caches_or_move_out,
    run_waits_for_room_and_then_goes_online,
]

if __name__ == "__main__":
    for story in STORIES:
        story(Owner(*sys.argv[1:]))
