import time

from deckg.fleet import membership
from deckg.fleet.membership import start_of_wait
from deckg.protocol.schedule import DAY
from harness.folders import opened

TODAY = 57 * 365 * DAY


def test_a_boot_in_1970_costs_a_wait_nothing(device, monkeypatch):
    store = opened(device).store
    monkeypatch.setattr(membership, "BOOT_SECONDS", time.monotonic() + DAY)
    before = store.revisions()
    assert start_of_wait(store, "rest", TODAY, 30) == 30
    assert start_of_wait(store, "rest", TODAY, TODAY + DAY) == TODAY
    assert store.revisions() == before


def test_a_wait_begins_again_once_under_a_clock_that_stays_different(device, monkeypatch):
    store = opened(device).store
    monkeypatch.setattr(membership, "BOOT_SECONDS", 0)
    for since, now in ((TODAY, 30), (30, TODAY)):
        assert start_of_wait(store, "rest", since, now) == now
        assert start_of_wait(store, "rest", since, now + DAY) == now
        assert start_of_wait(store, "rest", since, since + DAY) == since
    assert start_of_wait(store, "rest", 40, TODAY + DAY) == TODAY + DAY  # another wait
