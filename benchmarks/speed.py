"""A device's speed and size beside its peers', on one thread and in one run.

    python -m benchmarks.speed DATA/shanghai

The device is a member of the data set's whole private fleet. Times are CPU times, which leave out the wait
for the disk. It needs the dev extra.
"""

import os

os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ["FLWR_TELEMETRY_ENABLED"] = "0"

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np
from implicit.cpu.als import AlternatingLeastSquares
from scipy import sparse

from benchmarks.data_sets import Study, load_study
from deckg_server.city import City
from deckg_server.simulation.fleet import Fleet
from deckg_server.simulation.methods import METHODS
from deckg_server.simulation.real import real_device

CALLS = 60
PEAK = "import re; print(re.search(r'VmHWM:\\s+(\\d+)', open('/proc/self/status').read())[1])"


def side_by_side(work: str, *rivals: Callable[[int], object]) -> None:
    """Take turns call by call, so that a busy moment slows all alike."""
    times = np.zeros((CALLS, len(rivals)))
    for i in range(CALLS):
        for column, call in enumerate(rivals):
            started = time.process_time()
            call(i)
            times[i, column] = 1000 * (time.process_time() - started)
    ours, theirs = np.median(times, axis=0)
    print(f"{work:42} {ours:7.2f} ms   ALS {theirs:6.2f} ms   {theirs / ours:.1f}×")


def cold(program: str, *arguments: object) -> str:
    """The CPU time and peak memory of a new process; the second run, when the files are cached."""
    command = [sys.executable, "-c", f"{program}\n{PEAK}\nimport time; print(time.process_time())"]
    for _ in range(2):
        *_, kib, seconds = subprocess.check_output([*command, *map(str, arguments)], text=True).split()
    return f"{float(seconds):.2f} s, {int(kib) / 1024:.0f} MiB"


def pooled_als(study: Study) -> tuple[AlternatingLeastSquares, sparse.csr_matrix]:
    """One iteration: the speed of recommending does not depend on the factors' values."""
    own = [visits.own for visits in study.people.values()]
    people = np.repeat(np.arange(len(own)), [len(places) for places in own])
    shape = len(own), len(study.build.pack.catalogue)
    matrix = sparse.csr_matrix((np.ones(len(people), np.float32), (people, np.concatenate(own))), shape)
    model = AlternatingLeastSquares(factors=128, iterations=1, num_threads=1)
    model.fit(matrix, show_progress=False)
    return model, matrix


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    study = load_study(parser.parse_args().data, None)
    fleet, (als, matrix) = Fleet(study.build, study.people, METHODS["private"]), pooled_als(study)
    person = int(np.argsort([len(visits) for visits in fleet.visits])[len(fleet.visits) // 2])
    catalogue, row, rng = study.build.pack.catalogue, matrix[person], np.random.default_rng(0)
    places = [catalogue.ids[i] for i in rng.choice(len(catalogue), CALLS, replace=False)]
    categories = rng.choice(list(catalogue.categories.values()) or [""], CALLS).tolist()

    def hour(i: int) -> datetime:
        return datetime(2026, 1, 1, tzinfo=UTC) + timedelta(hours=5 * i)

    def recommend(i: int) -> object:
        return als.recommend(person, row, N=10)

    def recalculate(i: int) -> object:
        return als.recommend(person, row, N=10, recalculate_user=True)

    with tempfile.TemporaryDirectory() as folder:
        city, home = City(Path(folder, "city")), Path(folder, "home")
        city.save(study.build)
        print(f"The pack: {len(city.pack_bytes()) / 1e6:.1f} MB; {len(fleet.tallies)} tallies")
        with real_device(fleet, person, home, city.pack_bytes()) as device:

            def visit(i: int) -> object:
                return device.check_in(places[i % CALLS], at=hour(i)), device.recommend(at=hour(i + 1))

            device.refine()
            side_by_side("Recommend at another time", lambda i: device.recommend(at=hour(i)), recommend)
            side_by_side(
                "and in another category",
                lambda i: device.recommend(at=hour(i), category=categories[i]),
                recommend,
            )
            side_by_side("Check in somewhere new, and recommend", visit, recalculate)
            side_by_side("Check in somewhere again, and recommend", lambda i: visit(CALLS + i), recalculate)
            for i in range(500 - device.status().check_ins):
                device.check_in(places[i % CALLS], at=hour(2 * CALLS + i))
            started = time.process_time()
            device.refine()
            print(f"Refine on 500 check-ins: {time.process_time() - started:.2f} s")
        command = "from deckg.cli import main; main(standalone_mode=False)"
        print("deckg recommend:", cold(command, "--home", home, "recommend"))
        print("Importing Flower's client and torch:", cold("import flwr.clientapp, torch"))


if __name__ == "__main__":
    main()
