"""Time and peak memory of `deckg import` on generated Timeline files.

    python -m benchmarks.importing CITY/city.pack

The pack needs positions. Linux only: the peak is the process's VmHWM.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np

from deckg import Device
from deckg.pack.catalogue import Catalogue
from deckg.pack.format import unseal

# getrusage would report the peak of this process, from which the child is forked.
CHILD = """
import pathlib, sys, time
from deckg.cli import main
main(sys.argv[1:], standalone_mode=False)
print(time.process_time(), pathlib.Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
"""


def segments(catalogue: Catalogue, points: int) -> Iterator[dict[str, object]]:
    """Endless visits to up to 5,000 places, each followed by a path of `points` points."""
    rng = np.random.default_rng(0)
    rows, start = np.flatnonzero(catalogue.located)[:5_000], datetime(2000, 1, 1, tzinfo=UTC)
    while True:
        row, start = rng.choice(rows), start + timedelta(minutes=20)
        span = {"startTime": start.isoformat(), "endTime": (start + timedelta(minutes=15)).isoformat()}
        point = f"{catalogue.lat[row]:.7f}°, {catalogue.lon[row]:.7f}°"
        place = {"placeId": f"other-{row}", "semanticType": "UNKNOWN", "placeLocation": {"latLng": point}}
        yield span | {"visit": {"hierarchyLevel": 0, "probability": 0.9, "topCandidate": place}}
        if points:
            yield span | {"timelinePath": [{"point": point, "time": span["endTime"]}] * points}


def write(path: Path, catalogue: Catalogue, points: int, megabytes: int) -> None:
    with path.open("wb") as file:
        file.write(b'{"semanticSegments": [{}')
        for segment in segments(catalogue, points):
            file.write(b",\n" + json.dumps(segment, ensure_ascii=False).encode())
            if file.tell() > megabytes * 1e6:
                break
        file.write(b"]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("pack", type=Path)
    parser.add_argument("--megabytes", type=int, default=200)
    arguments = parser.parse_args()
    catalogue = unseal(arguments.pack.read_bytes()).open().catalogue
    print("| Generated file | Visits | CPU time | Peak memory |\n|---|---|---|---|")
    for title, points in (("mostly paths, as phones export it", 100), ("nothing but visits", 0)):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "Timeline.json")
            write(path, catalogue, points, arguments.megabytes)
            with Device(folder) as device:
                device.install(arguments.pack)
            command = [sys.executable, "-c", CHILD, "--home", folder, "import", "--json", str(path)]
            result, usage = subprocess.check_output(command, text=True).splitlines()
        seconds, kibibytes = map(float, usage.split())
        cells = [f"{json.loads(result)['added']:,}", f"{seconds:.0f} s", f"{kibibytes / 1024:.0f} MiB"]
        print(f"| {arguments.megabytes} MB, {title} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
