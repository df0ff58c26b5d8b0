"""A device's speed beside its peers'. `benchmarks.speed` runs this.

Times are CPU times, unless they say otherwise.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from scipy import sparse

from deckg import Device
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
MEMORY = Path("/dev/shm")  # a sync costs nothing there, and ALS stores nothing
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
    """No two calls have the same time, position or new place. Each measure has its own copy of the home."""
    rng = np.random.default_rng(0)
    places = [catalogue.place(row) for row in rng.choice(len(catalogue), CALLS, replace=False)]
    largest = sorted(catalogue.categories, key=lambda attribute: -catalogue.sizes[attribute])  # the slowest
    categories = [catalogue.categories[attribute] for attribute in largest[:10]]
    spots = [place.position for place in places if place.position]
    als = AlternatingLeastSquares(FACTORS, num_threads=1)  # its speed does not depend on the factors' values
    als.user_factors, als.item_factors = (rng.random((n, FACTORS), np.float32) for n in (1, len(catalogue)))
    with Device(home) as device:
        own = np.unique(catalogue.rows(visit.place_id for visit in device.history()))
        yield "The device has", f"{device.status().check_ins} check-ins at {len(own)} places"
    liked = sparse.csr_matrix((np.ones(len(own), np.float32), own, [0, len(own)]), (1, len(catalogue)))

    def beside_als(
        call: Callable[[Device, int], object], recalculate: bool = False, within: Path = MEMORY
    ) -> str:
        """In turns, each call finds the processor's caches emptied by the other. In a row, it does not."""

        def theirs(_: int) -> object:
            return als.recommend(0, liked, N=10, recalculate_user=recalculate)

        with _copy_of(home, within) as device:
            in_turns = _taking_turns(partial(call, device), theirs)
        with _copy_of(home, within) as device:
            in_a_row = np.hstack([_taking_turns(partial(call, device)), _taking_turns(theirs)])
        return f"in turns {_ratio(in_turns)}; in a row {_ratio(in_a_row)}"

    def top(device: Device, i: int, **context: object) -> object:
        return device.recommend(10, at=_hour(i), **context)

    def visit(device: Device, i: int) -> object:
        return device.check_in(places[i].id, at=_hour(i)), top(device, i + 1)

    yield "Top 10 at a new time", beside_als(top)
    if spots:
        yield "and a new position", beside_als(lambda device, i: top(device, i, near=spots[i % len(spots)]))
    if categories:
        yield (
            "or in the next of ten categories",
            beside_als(lambda device, i: top(device, i, category=categories[i % len(categories)])),
        )
    yield "A check-in at a new place, then the top 10", beside_als(visit, recalculate=True)
    yield "with the work of syncing it to disk", beside_als(visit, recalculate=True, within=home.parent)

    with _copy_of(home, MEMORY) as device:
        for i in range(500 - device.status().check_ins):
            device.check_in(places[i % CALLS].id, at=_hour(i))
        started = time.process_time()
        device.refine()
        yield "Refine on 500 check-ins", f"{time.process_time() - started:.2f} s"


@contextmanager
def _copy_of(home: Path, within: Path) -> Iterator[Device]:
    with tempfile.TemporaryDirectory(dir=within) as copy:
        shutil.copytree(home, copy, dirs_exist_ok=True)
        with Device(copy) as device:
            device.recommend()  # loads the pack
            yield device


def _ratio(times: np.ndarray) -> str:
    (ours, theirs), means = np.median(times, axis=0), times.mean(axis=0)
    return f"{ours:.2f} ms against {theirs:.2f}, {theirs / ours:.2f}× (means {means[1] / means[0]:.2f}×)"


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
    afresh, usual, theirs = (
        np.median(_taking_turns(*rivals, clock=time.perf_counter, turns=STARTS), axis=0) / 1000
    )
    yield "`deckg recommend`, cold", f"{usual:.2f} s; Flower {theirs:.2f} s; {theirs / usual:.1f}×"
    yield "if its caches were deleted", f"{afresh:.2f} s"


def _hour(i: int) -> datetime:
    return datetime(2027, 1, 1, tzinfo=UTC) + timedelta(hours=5 * i)


def _taking_turns(
    *rivals: Callable[[int], object], clock: Callable[[], float] = time.process_time, turns: int = CALLS
) -> np.ndarray:
    """(turns, rivals) in ms. They alternate call by call, so that a busy moment slows all alike."""
    times = np.zeros((turns, len(rivals)))
    for i in range(turns):
        for column, call in enumerate(rivals):
            started = clock()
            call(i)
            times[i, column] = 1000 * (clock() - started)
    return times
