"""A device's speed beside its peers'. `benchmarks.speed` runs this.

Times are CPU times, unless they say otherwise.
"""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from scipy import sparse

from deckg import Device
from deckg.home import HomeFolder
from deckg.pack.catalogue import Catalogue
from deckg_server.catalogue import read_check_ins
from deckg_server.city import City
from deckg_server.simulation.fleet import Fleet
from deckg_server.simulation.methods import METHODS
from deckg_server.simulation.people import histories
from deckg_server.simulation.real import real_device

CALLS = 100
STARTS = 5
FACTORS = 128
FLOWER = "import flwr.clientapp, torch"  # the least that a client does: it has no model or connection yet

Row = tuple[str, str]


def prepare(data: Path, city: City, member: Path, newcomer: Path) -> None:
    """Two homes, as the data set's whole private fleet left them. The member has the median history."""
    build = city.load()
    people = histories(build.pack.catalogue, read_check_ins(data / "train.csv.gz"))
    fleet = Fleet(build, people, METHODS["private"])
    person = int(np.argsort([len(visits) for visits in fleet.visits])[len(people) // 2])
    for whose, home in ((person, member), (None, newcomer)):
        with real_device(fleet, whose, home, city.pack_bytes()) as device:
            device.refine()


def measure_calls(home: Path, catalogue: Catalogue) -> Iterator[Row]:
    """It adds check-ins to the device. No two calls in a row have the same context."""
    rng = np.random.default_rng(0)
    rows = rng.choice(len(catalogue), CALLS, replace=False)
    places = [catalogue.place(row) for row in rows]
    largest = sorted(catalogue.categories, key=lambda attribute: -catalogue.sizes[attribute])  # the slowest
    categories = [catalogue.categories[attribute] for attribute in largest[:CALLS]]
    spots = [(place.lat, place.lon) for place in places if place.lat is not None]
    als = AlternatingLeastSquares(FACTORS, num_threads=1)  # its speed does not depend on the factors' values
    als.user_factors, als.item_factors = (rng.random((n, FACTORS), np.float32) for n in (1, len(catalogue)))

    with Device(home) as device:
        own = np.unique(catalogue.rows(visit.place_id for visit in device.history()))
        liked = sparse.csr_matrix((np.ones(len(own), np.float32), own, [0, len(own)]), (1, len(catalogue)))
        yield "The device has", f"{device.status().check_ins} check-ins at {len(own)} places"

        def beside_als(call: Callable[[int], object], recalculate: bool = False) -> str:
            ours, theirs = _taking_turns(
                call, lambda _: als.recommend(0, liked, N=10, recalculate_user=recalculate)
            )
            return f"{ours:.2f} ms; ALS {theirs:.2f} ms; {theirs / ours:.2f}×"

        def top(i: int, **context: object) -> object:
            return device.recommend(10, at=_hour(i), **context)

        def visit(i: int) -> object:
            return device.check_in(places[i % CALLS].id, at=_hour(i)), top(i + 1)

        yield "Top 10 at another time", beside_als(top)
        for work, turns in (
            ("and in one of ten categories", categories[:10]),
            ("or of a hundred", categories),
        ):
            if turns:
                yield work, beside_als(lambda i, turns=turns: top(i, category=turns[i % len(turns)]))
        if spots:
            yield "or near another position", beside_als(lambda i: top(i, near=spots[i % len(spots)]))
        HomeFolder(device.home).store.query(
            "PRAGMA synchronous=OFF"
        )  # the wait for the disk is left out: ALS stores nothing
        yield "Check in at a new place, then the top 10", beside_als(visit, recalculate=True)
        yield "at a known place", beside_als(lambda i: visit(CALLS + i), recalculate=True)

        for i in range(500 - device.status().check_ins):
            device.check_in(places[i % CALLS].id, at=_hour(2 * CALLS + i))
        started = time.process_time()
        device.refine()
        yield "Refine on 500 check-ins", f"{time.process_time() - started:.2f} s"


def measure_start(home: Path) -> Iterator[Row]:
    """By the clock, with the files in the system's cache."""
    ours = [Path(sys.executable).with_name("deckg"), "--home", home, "recommend"]

    def start(command: list[str | Path]) -> Callable[[int], object]:
        return lambda _: subprocess.run(command, check=True, stdout=subprocess.DEVNULL)

    def start_afresh(i: int) -> None:
        for file in home.glob("*.cache"):
            file.unlink()
        start(ours)(i)

    rivals = start_afresh, start(ours), start([sys.executable, "-c", FLOWER])
    afresh, usual, theirs = _taking_turns(*rivals, clock=time.perf_counter, turns=STARTS) / 1000
    yield "`deckg recommend`, cold", f"{usual:.2f} s; Flower {theirs:.2f} s; {theirs / usual:.1f}×"
    yield "if its caches were deleted", f"{afresh:.2f} s"


def _hour(i: int) -> datetime:
    return datetime(2027, 1, 1, tzinfo=UTC) + timedelta(hours=5 * i)


def _taking_turns(
    *rivals: Callable[[int], object], clock: Callable[[], float] = time.process_time, turns: int = CALLS
) -> np.ndarray:
    """Each one's median in ms. They alternate call by call, so that a busy moment slows all alike."""
    times = np.zeros((turns, len(rivals)))
    for i in range(turns):
        for column, call in enumerate(rivals):
            started = clock()
            call(i)
            times[i, column] = 1000 * (clock() - started)
    return np.median(times, axis=0)
