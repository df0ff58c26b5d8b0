import itertools
import shutil
import signal
import subprocess
import sys
import zipfile
from contextlib import AsyncExitStack
from dataclasses import replace

import numpy as np
import pytest

from deckg.errors import InputError, NetworkError, NotReadyError, PackError
from deckg.fleet import membership
from deckg.net.dialler import RefusedError
from deckg.protocol import calls
from deckg_server.build import build_city
from deckg_server.catalogue.tables import select
from deckg_server.city import City
from deckg_server.service.backup import back_up, restore
from harness.circles import held, ordinary_places, schedule
from harness.folders import opened
from harness.networking import name, quick, rebuild, server_of, until

# For each line of input, a child that is killed just before its Nth use of the file system.
KILLED_AT_EACH_STEP = """
import itertools, os, signal, sys
from pathlib import Path
from deckg_server.city import City
from deckg_server.service.backup import back_up, restore

command, city, file = sys.argv[1], City(sys.argv[2]), Path(sys.argv[3])

def step(event, arguments):
    if event in ("open", "os.rename", "os.remove", "os.mkdir") and str(file.parent) in str(arguments[0]):
        if next(steps) == int(last):
            os.kill(os.getpid(), signal.SIGKILL)

for last in sys.stdin:
    ended, running = os.pipe()
    if not (child := os.fork()):
        os.dup2(running, 1)
        steps = itertools.count()
        sys.addaudithook(step)
        back_up(city, file) if command == "backup" else restore(file, city)
        os._exit(0)
    os.close(running)
    os.read(ended, 1)  # until whatever it started has ended too
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
"""


def kills(command, city, file):
    """Yields after each kill, until the command gets through."""
    arguments = [sys.executable, "-c", KILLED_AT_EACH_STEP, command, city.folder, file]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as runner:
        for step in itertools.count():
            print(step, file=runner.stdin, flush=True)
            if (status := int(runner.stdout.readline())) == 0:
                break
            assert status == -signal.SIGKILL
            yield
    assert step > 10


def holding_the_key(city, folder):
    key = city.key_path.read_bytes()
    return {path for path in folder.rglob("*") if path.is_file() and key in path.read_bytes()}


def restore_server(fleet, backup, **settings):
    port = fleet.server.address.port
    fleet.stop()
    shutil.rmtree(fleet.city.folder)
    restore(backup, fleet.city)
    fleet.start(port, **settings)


def test_a_killed_backup_leaves_the_last_one_and_no_copy_of_the_key(city, tmp_path):
    backup = tmp_path / "backup.zip"
    back_up(city, backup)
    for _ in kills("backup", city, backup):
        assert holding_the_key(city, tmp_path) == {city.key_path, backup}
        with zipfile.ZipFile(backup) as archive:
            assert archive.testzip() is None
    assert sorted(tmp_path.iterdir()) == [backup, city.folder]


def test_a_killed_restore_leaves_no_copy_of_the_key_and_can_be_repeated(city, tmp_path):
    backup, restored = tmp_path / "backup.zip", City(tmp_path / "restored")
    back_up(city, backup)
    for _ in kills("restore", restored, backup):
        assert holding_the_key(city, tmp_path) <= {city.key_path, backup, restored.key_path}
        if not restored.pack_path.exists():
            if any(restored.folder.glob("*")):
                with pytest.raises(NotReadyError, match="half restored"):
                    restored.previous()
            restore(backup, restored)
        assert restored.previous().pack.version == 1
        shutil.rmtree(restored.folder)


async def test_a_build_after_a_restore_reaches_devices_and_the_lost_one_is_a_rollback(
    fleet, built, tmp_path, monkeypatch
):
    back_up(fleet.city, tmp_path / "backup.zip")
    with monkeypatch.context() as earlier:
        earlier.setattr("time.gmtime", lambda: (2026, 5, 4, 8, 30, 0, 0, 0, 0))
        rebuild(fleet.city, built, fleet.city.next_version())
    lost, device = shutil.copy(fleet.city.pack_path, tmp_path), fleet.device()
    device.install(lost)

    restore_server(fleet, tmp_path / "backup.zip")
    rebuild(fleet.city, replace(built, pack=replace(built.pack, city="Newer")), fleet.city.next_version())
    await until(lambda: device.sync() and device.status().city == "Newer")
    with pytest.raises(PackError, match="older than the installed"):
        device.install(lost)


async def test_devices_that_synced_and_upgraded_after_the_backup_make_a_tally(fleet, town, built, tmp_path):
    back_up(fleet.city, tmp_path / "backup.zip")
    later = build_city("Generated Town", select(town, np.arange(600) < 550), previous=built)
    fleet.city.save(later)
    devices = [fleet.device() for _ in range(3)]
    for device in devices:
        device.install(fleet.city.pack_path)
        device.check_in(ordinary_places(later.pack)[0])
        device.set_minimum_circle(3)
        device.sync()

    restore_server(fleet, tmp_path / "backup.zip", schedule=schedule())
    async with AsyncExitStack() as stack:
        for device in devices:
            await stack.enter_async_context(device.online(quick(schedule=schedule(), server_interval=0.2)))
        await until(lambda: all(map(held, devices)))
    assert [counts.members for counts in held(devices[0]).values()] == [3]
    assert fleet.device().status().pack_version == 2
    assert devices[0].sync().count == 2
    assert np.array_equal(*(facts(one) for one in (fleet.city.load(), later)))


def facts(build):
    """The triples of places, by key."""
    heads, relations, tails = build.graph.triples[:, build.graph.triples[0] < len(build.pack.catalogue)]
    keys = build.pack.catalogue.keys_of
    return sorted(zip(keys(heads).tolist(), relations.tolist(), keys(tails).tolist(), strict=True))


async def test_the_server_takes_back_no_older_or_foreign_pack(fleet, built, tmp_path):
    older, other = fleet.city.pack_bytes(), City(tmp_path / "other")
    rebuild(other, built, 3)
    rebuild(fleet.city, built, 2)
    async with server_of(fleet.device()) as server:
        await server.call(calls.GIVE_PACK, older)
        with pytest.raises(RefusedError, match="another city's key"):
            await server.call(calls.GIVE_PACK, other.pack_bytes())
    assert fleet.city.load().pack.version == 2


def test_a_restored_server_keeps_its_fleet_and_relearns_revocations(fleet, tmp_path):
    old, outcast = fleet.device(), fleet.device()
    old.sync()
    back_up(fleet.city, tmp_path / "backup.zip")
    new = fleet.device()
    fleet.server.registry.revoke([name(outcast)])
    new.sync()
    restore_server(fleet, tmp_path / "backup.zip")
    assert new.sync().geographic == (name(old),)
    assert membership.revocations(opened(new)).names == (name(outcast),)
    with pytest.raises(NetworkError, match="revoked"):
        outcast.sync()
    assert (tmp_path / "backup.zip").stat().st_mode & 0o077 == 0


def test_a_bad_backup_or_target_changes_nothing(city, tmp_path):
    backup = tmp_path / "backup.zip"
    back_up(city, backup)
    with pytest.raises(InputError, match="not empty"):
        restore(backup, city)
    with pytest.raises(InputError, match="not an earlier backup"):
        back_up(city, city.key_path)
    data = bytearray(backup.read_bytes())
    data[2000] ^= 1
    backup.write_bytes(data)
    with pytest.raises(InputError, match="damaged"):
        restore(backup, City(tmp_path / "restored"))
    assert not (tmp_path / "restored").exists()


def test_a_backup_replaces_only_an_earlier_one_of_the_same_city(city, built, tmp_path):
    other = City(tmp_path / "other")
    other.save(built)
    back_up(other, tmp_path / "other.zip")
    back_up(other, tmp_path / "other.zip")
    with zipfile.ZipFile(tmp_path / "photos.zip", "w") as archive:
        archive.writestr("holiday.jpg", "")
    for target in (tmp_path / "other.zip", tmp_path / "photos.zip"):
        before = target.read_bytes()
        with pytest.raises(InputError, match="not an earlier backup of this city"):
            back_up(city, target)
        assert target.read_bytes() == before
