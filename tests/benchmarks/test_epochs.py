from benchmarks.epochs import measure


async def test_a_small_fleet_that_joins_empty_learns_without_its_two_lost_devices():
    outcome = await measure(devices=8, day=0.3, call=0.5, tallies=2, minimum=6)
    assert outcome.tallies[-1].members <= 6
    assert len(outcome.waits) >= 6
