"""The server's epochs, and what it says of the next round."""

import dataclasses
import time
from contextlib import AsyncExitStack

import pytest
from click.testing import CliRunner

from deckg.errors import InputError
from deckg.protocol.schedule import DAY, Schedule
from deckg_server.cli import main
from deckg_server.service.epochs import Epochs
from deckg_server.service.next_round import next_round
from deckg_server.service.registry import Registry
from harness.circles import held, ordinary_places, schedule, spent
from harness.networking import quick, until


@pytest.fixture
def registry(fleet):
    """Of a city with one device, whose server is stopped."""
    fleet.device()
    fleet.stop()
    with Registry(fleet.city) as registry:
        yield registry


@pytest.fixture
def wait(monkeypatch):
    def wait(days):
        later = time.time() + days * DAY
        monkeypatch.setattr("time.time", lambda: later)

    return wait


def test_epochs_follow_the_clock_and_outlast_their_rounds(registry, wait):
    epochs, numbers = Epochs(registry, Schedule()), []
    for days, summing in [(0, False), (6, False), (1.1, False), (15, True), (0, False), (29, True)]:
        wait(days)
        numbers.append(epochs.advance(summing).number)
    assert numbers == [1, 1, 2, 2, 3, 4]


@pytest.mark.parametrize("years", [-57, 60])
def test_a_jump_of_the_clock_begins_no_epoch(registry, wait, years):
    epochs = Epochs(registry, Schedule())
    epochs.advance(summing=False)
    wait(365 * years)
    assert dataclasses.astuple(epochs.advance(summing=False)) == (1, 0)


def test_the_operator_begins_an_epoch_early_but_not_sooner_than_devices_rest(registry, wait):
    Epochs(registry, Schedule()).advance(summing=False)
    command = ["epoch", str(registry.city.folder)]
    assert "in 72 hours at the earliest" in CliRunner().invoke(main, command).output
    wait(3.1)
    assert "Epoch 2 has begun" in CliRunner().invoke(main, command).output


def test_there_is_no_epoch_before_the_first_device(fleet):
    with pytest.raises(InputError, match="no epoch is running"):
        Epochs(fleet.server.registry, Schedule()).begin_early()
    assert (next_round(fleet.server.registry).stage, next_round(fleet.server.registry).due) == (
        "too few",
        None,
    )


async def test_a_fleet_makes_one_tally_in_each_epoch(fleet, pack):
    timing = dataclasses.replace(schedule(most=0.75), rest=0)
    fleet.stop()
    fleet.start(schedule=timing)
    first, later = ordinary_places(pack)[:2]
    *devices, switched_off = (fleet.device(first) for _ in range(4))
    registry = fleet.server.registry
    async with AsyncExitStack() as stack:
        for device in devices:
            device.set_minimum_circle(3)
            device.sync()
            options = quick(schedule=timing, server_interval=0.5, peer_interval=60, refine_interval=60)
            await stack.enter_async_context(device.online(options))
        await until(lambda: all(held(device) and "resting" in device.status().circle for device in devices))
        waiting = next_round(registry, timing)
        assert (waiting.epoch, waiting.stage, waiting.recently_seen) == (1, "resting", 4)
        devices[0].check_in(later)
        Epochs(registry, timing).begin_early()
        await until(lambda: all(len(held(device)) == 2 for device in devices))
    assert (spent(devices[0]), spent(switched_off)) == ({first, later}, set())
    assert devices[0].privacy().epsilon_spent == 4
