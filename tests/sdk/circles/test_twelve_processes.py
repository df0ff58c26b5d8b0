import subprocess
import sys
from contextlib import closing

import numpy as np

from deckg import wire
from deckg.circles.collector import DATABASE
from deckg.circles.lan import by_precedence
from deckg.privacy import mechanisms
from deckg.protocol import circle
from deckg.protocol.noise import Budget
from deckg.store import COLLECTOR_SCHEMA, Store
from harness.circles import held, ordinary_places, spent
from harness.networking import name, until
from tests.sdk.circles import device_process


async def test_twelve_devices_with_one_killed_make_the_simulators_tally(fleet, pack, pytestconfig):
    joined = {name(device): device for device in (fleet.device() for _ in range(12))}
    devices = [joined[one] for one in by_precedence(joined, pack.version)]  # the first will collect
    visited = [
        np.random.default_rng(n).choice(ordinary_places(pack)[:40], 10, replace=False) for n in range(12)
    ]
    for device, places in zip(devices, visited, strict=True):
        device.set_minimum_circle(12)
        device.approve_network("127.0.0.1")
        for place in places.tolist():
            device.check_in(place)
    fleet.stop()
    addresses = []

    def start(number, role):
        arguments = [device_process.__name__, devices[number].home, str(number), role, *addresses]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        process = subprocess.Popen([sys.executable, "-m", *arguments], cwd=pytestconfig.rootpath, **pipes)
        fleet.enter_context(process)
        fleet.callback(process.kill)
        addresses.append(process.stdout.readline().strip())
        return process

    collector, *_, doomed = [start(number, "doomed" if number == 11 else "member") for number in range(12)]
    assert doomed.stdout.readline() == "frozen\n"
    doomed.kill()
    # The collector is killed too, holding eleven inputs, and comes back after the deadline.
    with closing(Store(devices[0].home / DATABASE, COLLECTOR_SCHEMA)) as store:
        await until(lambda: store.query("SELECT answered, missing FROM rounds") == [(11, 1)])
    collector.kill()
    collector.wait()
    start(0, "late")
    survivors = devices[:11]
    await until(lambda: all(map(held, survivors)), 120)

    budget, total = Budget().without_vote(), np.zeros(len(pack.catalogue), np.int64)
    for number, places in enumerate(visited[:11]):
        rng = device_process.generator(number)
        total[mechanisms.contribution(np.sort(pack.catalogue.rows(places)), budget.tally, budget, rng)] += 1
        noise = circle.noise(len(total), 12, budget.tally_noise, rng)
        total += noise.total(len(total))
        circle.Surplus.of(noise, len(total), 12, 11).take_from(total)
    simulated = wire.encode(
        circle.counts_of(pack.catalogue.keys, total, 12, 11, trimmed=11, one_district=True)
    )
    assert [[wire.encode(counts) for counts in held(device).values()] for device in survivors] == [
        [simulated]
    ] * 11
    assert [spent(device) for device in devices] == [*map(set, visited[:11]), set()]
