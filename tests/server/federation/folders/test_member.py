import shutil

import pytest
from msgspec import structs

from deckg.errors import InputError, PrivacyError, StoreError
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


def test_runs_add_up_in_the_ledger_and_a_resumed_one_counts_once(member):
    member.charge(PLAN, Privacy())
    member.charge(PLAN, Privacy())
    second = structs.replace(PLAN, run="second")
    with pytest.raises(PrivacyError, match="add up to ε 6"):
        member.charge(second, Privacy())
    member.charge(second, Privacy(6))


def test_a_deleted_run_cannot_spend_again(member):
    member.charge(PLAN, Privacy())
    shutil.rmtree(member.folder / PLAN.fingerprint)
    with pytest.raises(PrivacyError, match="spend the budget twice"):
        member.charge(PLAN, Privacy())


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
