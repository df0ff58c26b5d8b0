"""When circles form, whom they wait for, and what their tallies count."""

import dataclasses

import numpy as np
import pytest

from deckg.circles.collector import read_progress
from deckg.errors import PrivacyError
from deckg.fleet import membership
from deckg.protocol.calls import News, Versions
from deckg.protocol.circle import dose, noise
from deckg.protocol.noise import noise_variance
from deckg.protocol.schedule import DAY, Epoch
from harness.circles import count_of, ordinary_places, spent
from harness.folders import opened
from harness.networking import name
from tests.sdk.circles.rounds import part_of


async def test_below_the_minimum_nothing_is_spent_and_status_says_why(circle):
    few = circle.members[:3]
    for _ in range(3):
        await circle.all_call(few, times=2)
        circle.wait(11)
    assert not any(map(spent, few))
    said = few[0].status().circle
    assert "waiting for 4 devices" in said
    assert "3 signed up with the server" in said
    assert "deckg pair" in said


async def test_a_third_may_vanish(circle, pack):
    await circle.form()
    for staying in (circle.members[:5], circle.members[:4]):
        await circle.all_call(staying)
        circle.wait(10)
    await circle.all_call(circle.members[:4], times=3)
    assert count_of(circle.results[0].counts, pack, circle.place) == 4
    await circle.all_call()
    assert [bool(spent(device)) for device in circle.members] == [True] * 4 + [False] * 2


async def test_one_device_that_is_switched_off_holds_a_round_up_for_hours(circle):
    await circle.form()
    await circle.all_call(circle.members[:5])
    circle.wait(0.1)
    await circle.all_call(circle.members[:5], times=4)
    assert circle.results[0].counts.members == 5


async def test_circles_form_once_in_an_epoch_unless_one_fails(circle):
    def formed():
        return circle.rounds.is_summing()

    circle.epoch = Epoch(1, 0)
    await circle.form()
    circle.wait(20)
    await circle.all_call()
    assert not formed()
    await circle.form()
    await circle.all_call(times=5)
    assert circle.results.pop()
    await circle.form()
    assert not formed()
    circle.epoch = Epoch(2, 0)
    circle.wait(0)
    assert formed()


async def test_a_few_devices_on_other_terms_do_not_use_up_the_epoch(circle):
    circle.members += [circle.fleet.device() for _ in range(3)]
    for device in circle.members[6:]:
        device.set_minimum_circle(3)
        membership.note_news(opened(device), News(Versions(1, 0), 2, None, 0), 0)
    circle.epoch = Epoch(1, 13 * DAY)
    await circle.all_call(circle.members[6:])
    circle.wait(9)
    await circle.all_call(circle.members[:6])
    circle.wait(1)
    circle.wait(0)
    assert sorted(one.size for one in read_progress(circle.fleet.folder).rounds) == [3, 6]


async def test_the_surplus_noise_is_taken_off_the_tally(circle, pack, monkeypatch):
    added = []

    def spoiled(*arguments):
        """All of it is surplus."""
        added.append(jumps := noise(*arguments))
        return dataclasses.replace(jumps, lots=np.ones(len(jumps.lots)))

    monkeypatch.setattr("deckg.protocol.circle.noise", spoiled)
    await circle.form()
    await circle.all_call(times=5)
    counts = circle.results[0].counts
    assert sum(len(jumps.rows) for jumps in added) > 20
    assert count_of(counts, pack, circle.place) == counts.counts.sum() == counts.visits == 6
    assert counts.variance == pytest.approx(noise_variance(3.75, 6 * dose(6, 6)))


async def test_a_round_that_fails_before_the_mask_step_costs_nothing(circle):
    await circle.form()
    await circle.all_call(circle.members[:3])
    circle.wait(20)
    assert not any(circle.left_over())
    await circle.call(circle.members[0])
    assert part_of(circle.members[0]) is None
    assert not any(map(spent, circle.members))


async def test_a_place_is_counted_in_one_round_only(circle, pack):
    later = ordinary_places(pack)[1]
    for _ in range(2):
        circle.results = []
        await circle.form()
        await circle.all_call(times=5)
        circle.members[0].check_in(later)
    assert [count_of(circle.results[0].counts, pack, place) for place in (circle.place, later)] == [0, 1]


async def test_a_minimum_raised_during_a_round_holds(circle):
    await circle.form()
    await circle.all_call()
    circle.members[0].set_minimum_circle(7)
    with pytest.raises(PrivacyError, match="no longer accepts"):
        await circle.call(circle.members[0])
    assert not spent(circle.members[0])


async def test_the_collector_starts_afresh_without_a_revoked_device(circle):
    await circle.form()
    await circle.call(circle.members[0])
    circle.revocations = {name(circle.members.pop())}
    circle.wait(0)
    await circle.all_call()
    await circle.form()
    await circle.all_call(times=5)
    assert circle.results[0].proof.survivors.size == 5


async def test_a_sign_up_can_be_taken_back(circle):
    await circle.call(circle.members[0])
    await circle.call(circle.members[0], willing=False)
    assert not any(circle.left_over())
