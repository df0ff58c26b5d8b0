import itertools
import os
import shutil
import sys
from contextlib import closing

import pytest

from deckg import Device
from deckg.errors import PrivacyError
from deckg.home import HomeFolder
from deckg.privacy.copies import CopyReason
from harness.folders import opened
from tests.sdk.privacy.spending import ordinary, tally, utterances, visit


@pytest.fixture
def places(pack):
    return ordinary(pack, 6)


@pytest.fixture
def folder(device, places):
    """A closed device that has visited three places and sent nothing."""
    visit(device, places[:3])
    device.close()
    return device.home


def speak(folder, pack, tag):
    home = HomeFolder(folder)
    try:
        return tally(home.ledger, pack, tag)
    finally:
        home.close()


def restore_folder(backup, folder):
    shutil.rmtree(folder)
    backup.rename(folder)


def restore_over_folder(backup, folder):
    shutil.copytree(backup, folder, dirs_exist_ok=True)


def restore_database(backup, folder):
    shutil.copyfile(backup / "device.db", folder / "device.db")


@pytest.mark.parametrize("restore", [restore_folder, restore_over_folder, restore_database])
def test_a_restored_backup_speaks_like_an_empty_device(folder, twin, pack, places, tmp_path, restore):
    backup = shutil.copytree(folder, tmp_path / "backup")
    assert speak(folder, pack, b"1") == places[:3]
    restore(backup, folder)
    for tag in (b"2", b"3"):
        with Device(folder) as restored:
            assert utterances(restored, tag) == utterances(twin, tag)
            assert restored.privacy().copy == CopyReason.COPIED
            assert restored.recommend(3)


def test_a_database_restored_after_a_release_in_an_outer_transaction_is_noticed(folder, pack, tmp_path):
    backup = shutil.copytree(folder, tmp_path / "backup")
    with closing(HomeFolder(folder)) as home, home.store.transaction():
        assert tally(home.ledger, pack, b"1")
    restore_database(backup, folder)
    assert speak(folder, pack, b"2") == []


def test_a_clone_stays_silent_and_the_original_goes_on(folder, pack, places, tmp_path):
    clone = shutil.copytree(folder, tmp_path / "clone")
    assert speak(clone, pack, b"1") == []
    assert speak(folder.rename(tmp_path / "renamed"), pack, b"1") == places[:3]


def test_a_copy_of_an_unused_device_is_a_new_device(device, pack, places, tmp_path):
    device.close()
    with Device(shutil.copytree(device.home, tmp_path / "from image")) as new:
        visit(new, places)
        assert tally(opened(new).ledger, pack, b"1") == places


def test_a_copy_of_a_device_that_has_only_joined_is_a_copy(device, tmp_path):
    opened(device).store.set("membership", b"")
    device.close()
    with Device(shutil.copytree(device.home, tmp_path / "copy")) as copy:
        assert opened(copy).ledger.copy_reason() is CopyReason.COPIED


@pytest.mark.parametrize("serial", ["firmware/devicetree/base/serial-number", "dev/block/device/cid"])
def test_a_card_image_on_other_hardware_stays_silent(folder, pack, places, tmp_path, monkeypatch, serial):
    sysfs, disk = tmp_path / "sys", folder.stat().st_dev
    (sysfs / f"dev/block/{os.major(disk)}:{os.minor(disk)}").mkdir(parents=True)
    (sysfs / serial).parent.mkdir(parents=True)
    (sysfs / serial).write_text("10000000aaaaaaaa")
    monkeypatch.setattr("deckg.privacy.copies.SYSFS", sysfs)
    with Device(folder) as device:
        opened(device).ledger.release_sync(pack, b"1", "s", 1)
        (sysfs / serial).unlink()
        assert device.privacy().copy is None
        (sysfs / serial).write_text("10000000bbbbbbbb")
        assert device.privacy().copy == CopyReason.HARDWARE
        assert tally(opened(device).ledger, pack, b"1") == []


def test_a_message_that_the_ledger_does_not_know_raises_one_alarm(device, ledger, pack, places):
    visit(device, places[:3])
    ledger.release_sync(pack, b"1", "s", 1)
    ledger.heard_of("sync", b"1")
    assert ledger.copy_reason() is None
    ledger.heard_of("sync", b"2")
    assert tally(ledger, pack, b"1") == []
    with pytest.raises(PrivacyError, match="not only moved"):
        device.resume(moved=True)
    device.resume()
    ledger.heard_of("sync", b"2")
    assert ledger.copy_reason() is None


def test_other_copies_messages_cannot_fill_the_disk(device, ledger, pack, monkeypatch):
    monkeypatch.setattr("deckg.store.messages.FROM_COPIES", 2)
    ledger.release_sync(pack, b"own", "s", 1)
    for tag in range(5):
        ledger.heard_of("sync", bytes([tag]))
    assert [message.recipient for message in device.privacy().messages] == ["s", None, None]


@pytest.mark.parametrize(("moved", "first_sent"), [(True, 0), (False, 3)])
def test_resuming_writes_off_old_places_unless_only_moved(folder, pack, places, tmp_path, moved, first_sent):
    with Device(shutil.copytree(folder, tmp_path / "copy")) as copy:
        copy.resume(moved=moved)
        visit(copy, places)
        assert tally(opened(copy).ledger, pack, b"1") == places[first_sent:]
        with pytest.raises(PrivacyError, match="nothing to resume"):
            copy.resume()


def test_the_lineage_changes_with_a_copy_and_not_with_a_message(folder, pack, tmp_path):
    with Device(folder) as device:
        lineage = opened(device).ledger.lineage()
        utterances(device)
        assert opened(device).ledger.lineage() == lineage
    with Device(shutil.copytree(folder, tmp_path / "copy")) as copy:
        assert opened(copy).ledger.lineage() != lineage


def test_messages_that_are_never_committed_leave_one_file_in_all(device, ledger, pack):
    for _ in range(5):
        with pytest.raises(ZeroDivisionError):
            ledger.release_tally(pack, b"1", "a circle", lambda *_: 1 / 0)
    assert len(list((device.home / "witness").iterdir())) == 2
    assert ledger.copy_reason() is None


def test_an_unused_device_opens_while_another_process_imports(device, monkeypatch):
    monkeypatch.setattr("deckg.store.BUSY_SECONDS", 0)
    with opened(device).store.transaction(), Device(device.home) as other:
        assert other.recommend()


def killed_while_speaking(folder, pack, tag, moment):
    """Whether a process died, with no clean-up, at its `moment`th call that can change the disk."""
    if child := os.fork():
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert code in (0, 9)
        return code == 9
    calls = itertools.count()
    writes = {"open", "fsync", "utime", "unlink", "executemany", "rollback", "sleep"}

    def watch(frame, event, function):
        if event == "c_call" and function.__name__ in writes and next(calls) == moment:
            os._exit(9)

    try:
        home = HomeFolder(folder)
        sys.setprofile(watch)
        tally(home.ledger, pack, tag)
        os._exit(0)
    finally:
        os._exit(1)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_kill_at_any_moment_raises_no_alarm_and_spends_once(device, pack):
    folder, outcomes = device.home, set()
    device.close()
    for moment, place in enumerate(ordinary(pack, 100)):
        with Device(folder) as revived:
            visit(revived, [place])
        killed = killed_while_speaking(folder, pack, b"killed %d" % moment, moment)
        after, retried = (speak(folder, pack, b"%s %d" % (tag, moment)) for tag in (b"next", b"killed"))
        assert after + retried == [place]
        assert len(list((folder / "witness").iterdir())) == 1
        if not killed:
            break
        outcomes.add("before the commit" if after else "after the commit")
    assert not killed
    assert len(outcomes) == 2
