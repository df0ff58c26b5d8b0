from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime
from types import SimpleNamespace

import numpy as np
import pytest

from deckg import Device
from deckg.errors import InputError, PrivacyError
from deckg.pack.format import seal
from deckg.privacy import mechanisms
from deckg.protocol.noise import Budget
from deckg.store import check_ins
from deckg.store.messages import OPEN_ROUNDS, close_round
from deckg_server.build import build_city
from deckg_server.simulation.town import generate_town
from harness.folders import gradient_of, opened
from tests.sdk.privacy.spending import ordinary, tally, utterances, visit

FULL = Budget().total


def sensitive(pack):
    return [pack.catalogue.ids[row] for row in np.flatnonzero(pack.catalogue.sensitive)]


def test_only_eligible_places_influence_what_is_sent(device, twin, pack):
    places = ordinary(pack, 90)
    visit(twin, places[:30])
    visit(device, [*places[::-1], *places[:5], *sensitive(pack)])
    device.check_in(places[0], at=datetime(2020, 1, 1, tzinfo=UTC))
    device.check_in(position=(10, 10))
    for place in places[30:60]:
        device.hide(place)
    with opened(device).store.transaction() as db:
        db.executemany("UPDATE check_ins SET confirmed = 0 WHERE place_id = ?", zip(places[60:]))
    device.refine()

    assert sensitive(pack)
    assert utterances(device) == utterances(twin)
    assert utterances(device)[1] == places[:30]
    assert np.array_equal(gradient_of(device).keys, gradient_of(twin).keys)
    assert np.array_equal(gradient_of(device).direction, gradient_of(twin).direction)


def test_eligible_places_do_influence_a_sync(device, twin, pack):
    visit(device, ordinary(pack, 30))
    assert utterances(device)[0] != utterances(twin)[0]


def test_a_syncs_length_says_nothing(device, ledger, pack):
    lengths = set()
    for count in (0, 1, 70, 200):
        visit(device, ordinary(pack, count))
        lengths |= {len(ledger.release_sync(pack, bytes([count, n]), "s", n)) for n in (1, 3, 250)}
    assert len(lengths) == 1


@pytest.mark.parametrize("work", [0.001, 0.06])
def test_a_release_takes_one_tick_however_long_its_work(ledger, pack, monkeypatch, work):
    clock, slept = iter([50, 50 + work]), []
    fake = SimpleNamespace(monotonic=clock.__next__, sleep=slept.append, time=lambda: 0)
    monkeypatch.setattr("deckg.privacy.ledger.TICK", 0.1)
    monkeypatch.setattr("deckg.privacy.ledger.time", fake)
    ledger.release_sync(pack, b"1", "s", 1)
    assert work + slept[0] == pytest.approx(0.1)


def test_a_retry_gets_the_stored_message(device, ledger, pack):
    first, later = ordinary(pack, 2)
    visit(device, [first])
    sync = ledger.release_sync(pack, b"1", "s", 4)
    assert tally(ledger, pack, b"1") == [first]
    visit(device, [later, first])
    with Device(device.home) as again:
        assert opened(again).ledger.release_sync(pack, b"1", "s", 9) == sync
        assert tally(opened(again).ledger, pack, b"1") == [first]
    assert tally(ledger, pack, b"2") == [later]


def test_spent_places_make_a_device_speak_like_an_empty_one(device, twin, pack):
    visit(device, ordinary(pack, 30))
    utterances(device, b"first")
    visit(device, ordinary(pack, 30))
    assert utterances(device) == utterances(twin)
    assert device.privacy().epsilon_spent == FULL


def test_a_round_that_fails_before_its_input_is_stored_costs_nothing(device, ledger, pack):
    visit(device, places := ordinary(pack, 3))
    with pytest.raises(ZeroDivisionError):
        ledger.release_tally(pack, b"1", "c", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError), (home := opened(device)).store.transaction():
        tally(home.ledger, pack, b"2")
        raise ZeroDivisionError
    assert tally(ledger, pack, b"3") == places


def test_threads_and_connections_spend_each_place_once(device, pack):
    places = ordinary(pack, 24)
    with Device(device.home) as other, ThreadPoolExecutor(6) as pool:

        def speak(number):
            speaker = (device, other)[number % 2]
            visit(speaker, places[: number + 1][-3:])
            return tally(opened(speaker).ledger, pack, bytes([number]))

        sent = [place for found in pool.map(speak, range(len(places))) for place in found]
    assert sorted(sent) == places


def test_a_new_pack_with_other_rows_spends_nothing_again(device, ledger, pack):
    larger = build_city("Generated Town", generate_town(700)).pack
    places = sorted(set(ordinary(pack, 20)) & set(ordinary(larger, 700)))
    assert not np.array_equal(pack.catalogue.rows(places), larger.catalogue.rows(places))
    visit(device, places[1:])
    assert tally(ledger, pack, b"1") == places[1:]
    visit(device, places)
    assert tally(ledger, larger, b"2") == places[:1]


def test_a_place_that_a_new_pack_no_longer_calls_sensitive_stays_back(device, ledger, pack, city):
    shelter, cafe = ordinary(pack, 2)
    marks = np.arange(len(pack.catalogue)) == pack.catalogue.row(shelter)
    marked = replace(pack, version=2, catalogue=replace(pack.catalogue, marked_sensitive=marks))
    opened(device).install(seal(marked, city.key()))
    visit(device, [shelter, cafe, sensitive(pack)[0]])
    later = opened(device).install(seal(replace(pack, version=3), city.key()))
    assert tally(ledger, later, b"1") == [cafe]
    assert device.privacy().hidden == [shelter]


def test_a_pack_with_unused_themes_cannot_make_a_sync_fail(ledger, pack):
    assert ledger.release_sync(replace(pack, themes=pack.themes * np.uint8(3)), b"1", "s", 1)


def test_only_open_rounds_keep_their_bodies(device, ledger, pack):
    visit(device, places := ordinary(pack, 2))
    for number in range(OPEN_ROUNDS + 3):
        tally(ledger, pack, bytes([number]))
    close_round(opened(device).store, bytes([OPEN_ROUNDS + 2]))
    assert opened(device).store.query("SELECT count(body) FROM ledger") == [(OPEN_ROUNDS - 1,)]
    with pytest.raises(PrivacyError, match="no second one"):
        tally(ledger, pack, bytes([0]))
    assert sorted(ledger.contributed(pack)[bytes([0])]) == sorted(pack.catalogue.rows(places))


@pytest.mark.parametrize("epsilon", [-0.1, FULL + 0.01, float("nan"), float("inf")])
def test_epsilon_cannot_leave_its_range(device, epsilon):
    with pytest.raises(InputError, match="between 0 and"):
        device.limit_epsilon(epsilon)
    assert device.privacy().epsilon_limit == FULL


def test_a_stored_epsilon_above_the_promise_does_not_count(device, ledger):
    opened(device).store.set("epsilon", 100.0)
    assert ledger.budget == Budget()


def test_at_epsilon_zero_a_device_speaks_like_an_empty_one_and_keeps_its_places(device, twin, ledger, pack):
    visit(device, places := ordinary(pack, 30))
    device.limit_epsilon(0)
    twin.limit_epsilon(0)
    assert utterances(device) == utterances(twin)
    assert device.privacy().epsilon_spent == 0
    device.limit_epsilon(FULL)
    assert tally(ledger, pack, b"later") == places


def test_a_lower_epsilon_reaches_the_mechanisms_and_the_coin_is_remembered(device, ledger, pack, monkeypatch):
    budgets, real = [], mechanisms.sync_request
    monkeypatch.setattr(mechanisms, "sync_request", lambda *args: budgets.append(args[3]) or real(*args))
    visit(device, ordinary(pack, 100))
    device.limit_epsilon(FULL / 2)
    assert 0 < len(utterances(device)[1]) < 60
    assert budgets == [Budget().lowered(FULL / 2)]
    assert device.privacy().epsilon_spent == pytest.approx(FULL / 2)
    device.limit_epsilon(FULL)
    assert tally(ledger, pack, b"again") == []


def test_lowering_epsilon_counts_what_a_place_has_paid_already(device, ledger, pack):
    visit(device, ordinary(pack, 5))
    ledger.release_sync(pack, b"1", "s", 1)
    paid = device.privacy().epsilon_spent
    device.limit_epsilon(paid)
    assert tally(ledger, pack, b"1") == []
    assert device.privacy().epsilon_spent == paid


@pytest.mark.parametrize(
    ("messages", "paid"),
    [
        ([("sync", 1), ("tally", 1)], [0.25, 3.75]),
        ([("sync", 9), ("tally", 1)], [1, 3]),  # as did every sync in the first release
        ([("sync", 1), ("tally", 9), ("sync", 9), ("tally", 1)], [0.25, 3]),
        ([("tally", 1), ("sync", 9), ("sync", 1)], [3.75, 0.25]),
        ([("tally", 9), ("sync", 9)], [3, 1]),
    ],
)
def test_no_claim_about_districts_takes_a_place_past_its_budget(device, ledger, pack, messages, paid):
    visit(device, ordinary(pack, 1))
    spent = [0]
    for number, (kind, districts) in enumerate(messages):
        if kind == "sync":
            ledger.release_sync(pack, bytes([number]), "s", districts)
        else:
            tally(ledger, pack, bytes([number]), districts == 1)
        spent.append(ledger.epsilon_spent())
    assert [step for step in np.diff(spent) if step] == paid


def test_a_gradient_does_not_wait_for_another_writer(device, pack, monkeypatch):
    monkeypatch.setattr("deckg.store.BUSY_SECONDS", 0)
    first, second = ordinary(pack, 2)
    device.check_in(first)
    importing = opened(device).store
    with importing.transaction():
        check_ins.add(importing, second, None, None)
        assert opened(device).ledger.eligible(pack).tolist() == [pack.catalogue.row(first)]
