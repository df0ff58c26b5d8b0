import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from deckg import wire
from deckg.errors import DecKGError, InputError, ProtocolError, StoreError
from deckg.protocol.private_sum import Collector, Context, Member, Step, colluders, masks, run_sum, threshold
from deckg.protocol.private_sum.messages import Answer
from tests.sdk.protocol.private_sum.rounds import CONTEXT, Round

seeded = settings(derandomize=True, deadline=None, max_examples=40)
LATER_STEPS = [Step.SHARE, Step.MASK, Step.CONFIRM, Step.UNMASK]


@seeded
@given(st.data(), st.integers(3, 10), st.sampled_from([8, 16, 32, 64]))
def test_survivors_are_summed_whenever_up_to_a_third_drop_out(data, size, bits):
    drop_outs = data.draw(
        st.dictionaries(st.integers(0, size - 1), st.sampled_from(LATER_STEPS), max_size=size // 3)
    )
    limits = np.iinfo(f"i{bits // 8}")
    vectors = np.random.default_rng(size).integers(limits.min, limits.max, (size, 9), limits.dtype)
    counted = [index for index in range(size) if drop_outs.get(index, Step.DONE) > Step.MASK]
    total = run_sum(Context(b"r", "test", 9, bits), vectors, drop_outs)
    assert total.tolist() == vectors[counted].sum(0, dtype=limits.dtype).tolist()


@seeded
@given(st.data(), st.integers(3, 10))
def test_the_sum_fails_when_more_drop_out(data, size):
    drop_outs = {index: data.draw(st.sampled_from(LATER_STEPS)) for index in range(size // 3 + 1)}
    with pytest.raises(ProtocolError, match="the sum needs"):
        run_sum(CONTEXT, np.ones((size, 5), int), drop_outs)


def test_a_member_that_never_advertises_is_not_in_the_circle():
    assert run_sum(CONTEXT, np.ones((5, 5), int), {0: Step.ADVERTISE, 1: Step.MASK}).tolist() == [3] * 5


@pytest.mark.parametrize("step", LATER_STEPS)
def test_a_sum_over_everyone_allows_no_drop_out(step):
    context = Context(b"r", "test", 5, everyone=True)
    with pytest.raises(ProtocolError, match="needs 6"):
        run_sum(context, np.ones((6, 5), int), {0: step})


def test_vectors_longer_than_a_chunk():
    vectors = np.random.default_rng(0).integers(-1000, 1000, (3, masks.CHUNK_BYTES + 3))
    total = run_sum(Context(b"r", "test", vectors.shape[1], everyone=True), vectors)
    assert np.array_equal(total, vectors.sum(0))


def test_two_thresholds_always_share_an_honest_member():
    for size in range(3, 513):
        assert 2 * threshold(size) - size > colluders(size)
        assert size - threshold(size) == size // 3
        assert colluders(size) < size / 3 <= colluders(size) + 1


def test_masked_zeros_look_uniform_and_never_repeat():
    round_ = Round(3, Context(b"r", "test", masks.CHUNK_BYTES, 16)).until(Step.MASK)
    round_.vectors[:] = 0
    body = wire.decode(round_.answer(0), Answer).body
    assert stats.chisquare(np.bincount(np.frombuffer(body, np.uint8))).pvalue > 1e-9
    assert body[:64] not in body[1:]


def test_both_sides_resume_from_bytes_and_repeat_themselves():
    round_ = Round(4)
    while round_.collector.step is not Step.DONE:
        for index, identity in enumerate(round_.identities):
            answer = round_.answer(index)
            round_.members[index] = Member.from_bytes(round_.members[index].to_bytes(), identity)
            assert round_.answer(index) == answer
            for _ in range(2):
                round_.collector.receive(answer)
                round_.collector = Collector.from_bytes(round_.collector.to_bytes())
        round_.collector.advance()
    assert np.array_equal(round_.collector.total(), round_.vectors.sum(0))


def test_a_member_that_missed_the_confirm_step_can_unmask():
    round_ = Round().until(Step.CONFIRM).until(Step.UNMASK, silent={0, 1}).until(Step.DONE, silent={4, 5})
    assert np.array_equal(round_.collector.total(), round_.vectors.sum(0))


def test_a_step_is_ready_once_waiting_gains_nothing():
    round_ = Round().until(Step.MASK)
    for needed in (6, 4, 4):
        for index in range(needed):
            assert not round_.collector.ready
            round_.collector.receive(round_.answer(index))
        assert round_.collector.ready
        round_.collector.advance()


def test_state_of_another_version_is_refused():
    round_ = Round()
    with pytest.raises(StoreError):
        Member.from_bytes(
            round_.members[0].to_bytes().replace(b"version\1", b"version\2"), round_.identities[0]
        )
    with pytest.raises(StoreError):
        Collector.from_bytes(round_.collector.to_bytes().replace(b"version\1", b"version\2"))


@pytest.mark.parametrize("vector", [np.ones(4, int), np.ones(5)])
def test_a_vector_of_the_wrong_shape_or_type_is_refused(vector):
    round_ = Round().until(Step.MASK)
    with pytest.raises(InputError):
        round_.members[0].mask(round_.collector.question(round_.keys[0]), vector)


@seeded
@given(st.sampled_from(LATER_STEPS), st.integers(0, 10_000), st.integers(1, 255))
def test_damaged_messages_never_change_the_total(step, position, flip):
    def damaged(data):
        at = position % len(data)
        return data[:at] + bytes([data[at] ^ flip]) + data[at + 1 :]

    round_ = Round(3).until(step)
    question = round_.collector.question(round_.keys[0])
    with pytest.raises(DecKGError):
        round_.members[0].answer(step, damaged(question), round_.keys, round_.vectors[0])
    with pytest.raises(ProtocolError):
        round_.collector.receive(damaged(round_.answer(0)))
    assert np.array_equal(round_.until(Step.DONE).collector.total(), round_.vectors.sum(0))
