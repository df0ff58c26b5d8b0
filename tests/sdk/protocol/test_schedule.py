import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from deckg.protocol.private_sum import Step
from deckg.protocol.schedule import DAY, HOUR, Decision, Epoch, Schedule, SignUp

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


def test_a_circle_forms_when_most_have_signed_up():
    assert not SERVER.gathered(sign_ups(44, seen=0), 50, DAY)
    assert len(SERVER.gathered(sign_ups(45, seen=0), 50, SERVER.quiet)) == 45


def test_sign_ups_from_an_earlier_epoch_wait_for_the_rest_of_the_fleet():
    assert not SERVER.gathered(sign_ups(40), 500, 14 * DAY, began=13 * DAY)


def test_a_quick_step_does_not_wait_long_for_the_last_third():
    assert SERVER.verdict(Step.MASK, 33, 32, 1, 2 * HOUR, silent=HOUR) is Decision.WAIT
    assert SERVER.verdict(Step.MASK, 33, 32, 1, 3 * HOUR, silent=2 * HOUR) is Decision.CLOSE
    assert SERVER.verdict(Step.MASK, 33, 25, 8, 4 * DAY, silent=DAY / 2) is Decision.WAIT


def test_an_epoch_outlasts_its_rounds_and_the_first_is_short():
    left = [Schedule().epoch_left(Epoch(n, DAY), summing) / DAY for n, summing in [(1, 0), (2, 0), (2, 1)]]
    assert left == [6, 13, 27]


def test_with_no_word_from_the_server_a_device_counts_epochs_itself():
    assert Schedule().rest_left(27 * DAY, 27.5 * DAY) > 0
    assert Schedule().rest_left(28 * DAY, 28.5 * DAY) == 0
    assert Schedule().rest_left(4 * DAY, 32.5 * DAY) == 9.5 * DAY
    assert Schedule().rest_left(4 * DAY, None) == 10 * DAY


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
                silent = waited - (calls[answered - 1] if answered else 0)
                verdict = SERVER.verdict(step, 32, answered, asked - answered, waited, silent)
                if verdict is not Decision.WAIT:
                    break
            assert verdict is Decision.CLOSE
            asked, now = answered if step <= Step.MASK else asked, now + waited
        days.append(now / DAY)
        inputs.append(asked / 32)
    assert 24 < np.mean(days) < 28
    assert np.mean(inputs) > 0.93
