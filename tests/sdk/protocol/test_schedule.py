import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from deckg.protocol.private_sum import Step
from deckg.protocol.schedule import DAY, HOUR, Decision, Schedule, SignUp

SERVER = Schedule().server


def sign_ups(count, joined=0.0, seen=10 * DAY, minimum=32):
    return [SignUp(joined, seen, minimum)] * count


def test_no_circle_forms_below_the_minimum():
    assert not SERVER.gathered(sign_ups(31), 31, 20 * DAY)


def test_the_wait_for_more_starts_when_there_are_enough():
    waiting = sign_ups(31) + sign_ups(1, joined=9 * DAY)
    assert not SERVER.gathered(waiting, 500, 18 * DAY)
    assert len(SERVER.gathered(waiting, 500, 19 * DAY)) == 32


def test_nobody_waits_for_devices_that_do_not_exist():
    assert not SERVER.gathered(sign_ups(40, seen=0), 40, SERVER.quiet / 2)
    assert len(SERVER.gathered(sign_ups(40, seen=0), 40, SERVER.quiet)) == 40


def test_a_device_that_stopped_calling_is_left_out():
    assert SERVER.gathered(sign_ups(1, seen=0) + sign_ups(32), 99, 15 * DAY) == list(range(1, 33))


@given(st.lists(st.integers(3, 12), max_size=14))
def test_as_many_as_can_be_are_gathered_and_each_ones_minimum_holds(minimums):
    chosen = SERVER.gathered([SignUp(0, 10 * DAY, minimum) for minimum in minimums], 99, 10 * DAY)
    assert all(minimums[i] <= len(chosen) for i in chosen)
    assert len(chosen) == max(size for size in range(15) if sum(m <= size for m in minimums) >= size)


def test_when_a_step_closes():
    assert SERVER.verdict(Step.MASK, 33, 33, 0, 1) is Decision.CLOSE
    assert SERVER.verdict(Step.MASK, 33, 22, 11, 9 * DAY) is Decision.WAIT
    assert SERVER.verdict(Step.MASK, 33, 22, 11, 10 * DAY) is Decision.CLOSE
    assert SERVER.verdict(Step.CONFIRM, 33, 22, 11, 1) is Decision.CLOSE
    assert SERVER.verdict(Step.SHARE, 33, 21, 12, 20 * DAY) is Decision.GIVE_UP
    assert SERVER.verdict(Step.MASK, 33, 21, 12, 20 * DAY) is Decision.WAIT


def test_rests_grow():
    assert [Schedule().rest_left(rounds, 0, 0) / DAY for rounds in range(5)] == [0, 30, 60, 90, 90]


def test_pauses_double_and_start_long_in_a_round_that_has_been_slow():
    assert [SERVER.pause(waited, 0) for waited in (0, 20, 40, HOUR, 9 * DAY)] == [20, 20, 40, HOUR, 46 * HOUR]
    assert SERVER.pause(0, 8 * DAY) == DAY


def test_circles_of_devices_that_are_online_on_three_days_in_ten_finish():
    rng, days, inputs = np.random.default_rng(0), [], []
    for _ in range(200):
        asked, now = 32, 0
        for step in (Step.SHARE, Step.MASK, Step.CONFIRM, Step.UNMASK):
            calls = np.sort(rng.geometric(0.3, asked) * DAY - rng.uniform(0, DAY, asked))
            for waited in np.arange(0, 61 * DAY, 6 * HOUR):
                answered = int(np.searchsorted(calls, waited))
                if (
                    verdict := SERVER.verdict(step, 32, answered, asked - answered, waited)
                ) is not Decision.WAIT:
                    break
            assert verdict is Decision.CLOSE
            asked, now = answered if step <= Step.MASK else asked, now + waited
        days.append(now / DAY)
        inputs.append(asked / 32)
    assert 24 < np.mean(days) < 28
    assert np.mean(inputs) > 0.93
