import shutil

import pytest
from msgspec import structs

from deckg.errors import InputError, NotReadyError, PrivacyError, StoreError
from deckg_server.federation.folders.invitation import host_and_port
from deckg_server.federation.folders.lock import exclusively
from deckg_server.federation.folders.member import MemberFolder
from deckg_server.federation.inputs.plan import ModelSettings, Plan, Privacy

PLAN = Plan(1, "first", "", {name: name.encode() * 32 for name in "abc"}, Privacy(3), None, ModelSettings())


@pytest.fixture
def member(tmp_path):
    folder = MemberFolder(tmp_path / "member")
    folder.create("Member")
    return folder


SECOND = structs.replace(PLAN, run="second")


def send(member, plan, limit=4, masked=b"masked"):
    with member.opened() as (_, ledger):
        member.journal(plan, ledger, Privacy(limit))
        ledger.record_input(plan, 0, masked)


def recover(member, spent):
    with member.opened() as (_, ledger):
        ledger.recover(spent)
        return ledger.spent


def back_up(member):
    return shutil.copytree(member.folder, member.folder.with_name("backup"))


def replace_all(member, backup):
    shutil.rmtree(member.folder)
    shutil.copytree(backup, member.folder)


def copy_over(member, backup):
    shutil.copytree(backup, member.folder, dirs_exist_ok=True)


def copy_the_ledger(member, backup):
    shutil.copy(backup / "member.db", member.folder)


def test_runs_add_up_in_the_ledger_and_a_resumed_one_counts_once(member):
    send(member, PLAN)
    send(member, PLAN)
    with pytest.raises(PrivacyError, match="add up to ε 6"):
        send(member, SECOND)
    send(member, SECOND, limit=6)


def test_a_deleted_run_cannot_spend_again(member):
    send(member, PLAN)
    shutil.rmtree(member.folder / PLAN.fingerprint)
    with pytest.raises(PrivacyError, match="spend the budget twice"):
        send(member, PLAN)


def test_a_round_gets_one_input(member):
    send(member, PLAN)
    with pytest.raises(PrivacyError, match="would spend twice"):
        send(member, PLAN, masked=b"other noise")


@pytest.mark.parametrize("restore", [replace_all, copy_over, copy_the_ledger])
@pytest.mark.parametrize("charged", [False, True], ids=["before the run", "during the run"])
def test_a_restored_member_sends_nothing_under_any_plan(member, restore, charged):
    if charged:
        with member.opened() as (_, ledger):
            member.journal(PLAN, ledger, Privacy())
    backup = back_up(member)
    send(member, PLAN)
    restore(member, backup)
    for plan in (PLAN, SECOND):
        with pytest.raises(PrivacyError, match="copied, restored"):
            send(member, plan, limit=64, masked=b"other noise")


def test_a_restored_member_is_told_what_it_spent_and_its_runs_end(member):
    send(member, PLAN)
    replace_all(member, back_up(member))
    assert recover(member, 1) == 3  # never less than the ledger knows
    with pytest.raises(PrivacyError, match="it is over"):
        send(member, PLAN)
    replace_all(member, member.folder.with_name("backup"))
    assert recover(member, 5) == 5
    with pytest.raises(PrivacyError, match="add up to ε 8"):
        send(member, SECOND, limit=7)
    send(member, SECOND, limit=8)


def test_a_moved_member_goes_on(member):
    send(member, PLAN)
    with pytest.raises(PrivacyError, match="nothing to recover"):
        recover(member, None)
    moved = MemberFolder(back_up(member))
    assert recover(moved, None) == 3
    send(moved, PLAN)


def test_a_member_without_its_ledger_has_no_key(member):
    (member.folder / "member.db").unlink()
    with pytest.raises(NotReadyError, match="no keys"):
        send(member, PLAN)


def test_keys_are_private_and_never_replaced(member):
    assert {path.name for path in member.folder.iterdir() if path.stat().st_mode & 0o077} == {"card.json"}
    with pytest.raises(InputError, match="already"):
        member.create("Again")


def test_one_process_at_a_time(member):
    with exclusively(member.folder), pytest.raises(StoreError, match="another"), exclusively(member.folder):
        pass


@pytest.mark.parametrize("address", ["host", "host:0", "host:x", "https://host:1", ":1", "host:1/path"])
def test_bad_addresses_are_refused(address):
    with pytest.raises(InputError, match="not an address"):
        host_and_port(address)
