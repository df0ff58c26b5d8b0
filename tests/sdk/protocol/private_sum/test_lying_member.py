import pytest
from msgspec.structs import replace

from deckg import wire
from deckg.errors import ProtocolError
from deckg.protocol.private_sum import Member, Step
from deckg.protocol.private_sum.messages import Advert, Answer, digest
from tests.sdk.protocol.private_sum.rounds import CONTEXT, Round


def refused(round_, answer, reason):
    before = round_.collector.to_bytes()
    with pytest.raises(ProtocolError, match=reason):
        round_.collector.receive(answer, round_.keys)
    assert round_.collector.to_bytes() == before


def altered(round_, change, index=0):
    """The member's answer to the open step, with another body and properly signed."""
    step = round_.collector.step
    scope = digest(CONTEXT) if step is Step.ADVERTISE else round_.collector._circle.scope
    body = change(wire.decode(round_.answer(index), Answer).body)
    return wire.encode(Answer.signed(round_.identities[index], scope, step, body))


def test_a_stranger():
    refused(Round(), Round().answer(0), "do not trust")


def test_an_advert_for_another_sum():
    round_ = Round()
    refused(round_, Member(replace(CONTEXT, round_id=b"old"), round_.identities[0]).advertise(), "signature")


def test_a_key_of_low_order():
    round_ = Round()
    weak = altered(round_, lambda body: wire.encode(replace(wire.decode(body, Advert), mask=bytes(32))))
    refused(round_, weak, "no shared secret")


@pytest.mark.parametrize("step", list(Step)[:-1])
def test_an_answer_in_anothers_name(step):
    round_ = Round().until(step)
    refused(
        round_,
        wire.encode(replace(wire.decode(round_.answer(0), Answer), member=round_.keys[1])),
        "signature",
    )


@pytest.mark.parametrize("step", [Step.SHARE, Step.MASK, Step.UNMASK])
def test_an_answer_of_the_wrong_length(step):
    round_ = Round().until(step)
    refused(round_, altered(round_, lambda body: body + bytes(2)), "bytes, not")


def test_a_second_input():
    round_ = Round().until(Step.MASK)
    round_.collector.receive(round_.answer(0))
    refused(round_, altered(round_, lambda body: body[::-1]), "second, different")


def test_an_input_without_shares():
    round_ = Round().until(Step.SHARE).until(Step.MASK, silent={0})
    answer = Answer.signed(round_.identities[0], round_.collector._circle.scope, Step.MASK, bytes(10))
    refused(round_, wire.encode(answer), "dropped out")


def test_an_input_after_its_step_closed():
    round_ = Round().until(Step.MASK)
    late = round_.answer(0)
    refused(round_.until(Step.CONFIRM, silent={0}), late, "not open")


def test_confirming_another_list():
    round_ = Round().until(Step.CONFIRM)
    refused(round_, altered(round_, lambda body: body[::-1]), "different survivor list")


def test_garbage_for_shares_stops_the_round_before_any_input_is_sent():
    round_ = Round().until(Step.SHARE)
    round_.collector.receive(altered(round_, lambda body: body[::-1]))
    round_.until(Step.MASK)
    with pytest.raises(ProtocolError, match="altered"):
        round_.answer(1)


@pytest.mark.parametrize("position", [0, -1], ids=["of a seed", "of a mask key"])
def test_a_false_share_fails_the_sum_and_does_not_corrupt_it(position):
    def flip(body):
        changed = bytearray(body)
        changed[position] ^= 1
        return bytes(changed)

    round_ = Round().until(Step.MASK).until(Step.UNMASK, silent={5})
    round_.collector.receive(altered(round_, flip))
    with pytest.raises(ProtocolError, match="false share"):
        round_.until(Step.DONE)
