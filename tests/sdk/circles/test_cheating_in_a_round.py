"""A collector or a member that cheats is refused, and nothing is spent for it."""

import time
from contextlib import nullcontext

import numpy as np
import pytest
from msgspec.structs import replace

from deckg import wire
from deckg.circles.member import Participant
from deckg.errors import ProtocolError
from deckg.fleet import membership
from deckg.fleet.membership import rest_left
from deckg.protocol.calls import News, Versions
from deckg.protocol.circle import Surplus, Turn
from deckg.protocol.private_sum import Proof, Step
from deckg.protocol.private_sum.messages import Survivors
from deckg.protocol.schedule import DAY, Epoch, Schedule
from harness.circles import spent
from harness.folders import opened
from harness.networking import name
from tests.sdk.circles.rounds import part_of


@pytest.mark.parametrize("lie", ["an unproved list", "a list that nobody signed"])
async def test_a_member_gives_up_no_noise_without_a_proof_of_the_survivors(circle, lie):
    await circle.form()
    await circle.all_call(times=2)
    sent = []

    def meddle(request, ask):
        sent.append(request.surplus)
        turn = ask(request)
        if lie == "an unproved list" or turn.step is not Step.CONFIRM:
            return turn
        return replace(
            turn, step=Step.UNMASK, question=wire.encode(Proof(wire.decode(turn.question, Survivors), {}))
        )

    circle.meddle = meddle
    with nullcontext() if lie == "an unproved list" else pytest.raises(ProtocolError, match="signed the"):
        await circle.call(circle.members[0])
    assert sent and not any(sent)


async def test_a_surplus_outside_the_catalogue_is_refused(circle):
    await circle.form()
    await circle.all_call(times=2)
    outside = wire.encode(Surplus(np.array([10**6], np.uint32), np.ones(1, np.int16)))
    circle.meddle = lambda request, ask: ask(replace(request, surplus=outside))
    with pytest.raises(ProtocolError, match="does not have"):
        await circle.all_call()


async def test_a_collector_cannot_mix_members_who_add_different_noise(circle):
    home = opened(circle.members[0])
    membership.note_news(home, News(Versions(1, 0), 2, None, 0), 0)
    await circle.form()
    circle.wait(10)
    await circle.all_call(times=5)
    assert circle.results[0].counts.members == 5
    assert not spent(circle.members[0])
    circle.meddle = lambda request, ask: ask(replace(request, one_district=True))
    circle.results = []
    Participant(home, "server").leave()
    with pytest.raises(ProtocolError, match="signature"):
        await circle.call(circle.members[0])


async def test_no_server_gets_inputs_more_often_than_a_device_rests(circle):
    await circle.form()
    await circle.all_call(times=5)
    home, schedule, now = opened(circle.members[0]), Schedule(), time.time()

    def days_left(later, number, age):
        membership.note_news(
            home, News(Versions(1, 0), 1, None, 0, Epoch(number, age * DAY)), now + later * DAY
        )
        return round(rest_left(home.store, schedule, now + later * DAY) / DAY, 2)

    assert [days_left(1, 1, 5), days_left(1, 2, 0), days_left(3, 3, 0)] == [9, 2, 0]
    assert [days_left(1, 4, age) for age in (-5, 1e9, float("nan"))] == [13] * 3


async def test_a_refused_question_spends_nothing(circle):
    await circle.form()
    await circle.all_call()
    circle.meddle = lambda request, ask: replace(turn := ask(request), question=turn.question[:-1] + b"?" * 2)
    with pytest.raises(ProtocolError, match="left the circle"):
        await circle.call(circle.members[0])
    assert not spent(circle.members[0])
    assert part_of(circle.members[0]) is None


async def test_a_collector_cannot_lower_a_members_minimum(circle):
    circle.members[0].set_minimum_circle(7)
    circle.meddle = lambda request, ask: ask(replace(request, minimum=3))
    await circle.form()
    with pytest.raises(ProtocolError, match="below our minimum of 7"):
        await circle.call(circle.members[0])


async def test_a_collector_cannot_ask_for_the_input_first(circle):
    await circle.form()
    circle.meddle = lambda request, ask: Turn(Step.MASK, 6, b"")
    with pytest.raises(ProtocolError, match="not sent the roster"):
        await circle.call(circle.members[0])
    assert not spent(circle.members[0])


async def test_a_member_refuses_a_roster_with_a_revoked_device(circle):
    await circle.form()
    circle.fleet.server.registry.revoke([name(circle.members[5])])
    circle.members[0].sync()
    with pytest.raises(ProtocolError, match="do not trust"):
        await circle.call(circle.members[0])


async def test_a_device_signs_up_with_its_own_advert_only(circle):
    await circle.call(circle.members[0])
    borrowed = Participant(opened(circle.members[0]), "server").request(
        part_of(circle.members[0]), sign_up=True
    )
    circle.meddle = lambda request, ask: ask(borrowed)
    with pytest.raises(ProtocolError, match="own advert"):
        await circle.call(circle.members[1])
