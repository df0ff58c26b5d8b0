"""Time and peak memory of `deckg import` on generated Timeline files and tracks.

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
try:
    main(sys.argv[1:])
finally:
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


def fixes(catalogue: Catalogue) -> Iterator[dict[str, object]]:
    """An endless track with a fix every 10 seconds, at another place every hour."""
    rng = np.random.default_rng(0)
    rows, at = np.flatnonzero(catalogue.located)[:5_000], datetime(2000, 1, 1, tzinfo=UTC)
    while True:
        row = rng.choice(rows)
        around = rng.normal([catalogue.lat[row], catalogue.lon[row]], 1e-4, (360, 2))
        for lat, lon in (1e7 * around).astype(int).tolist():
            at += timedelta(seconds=10)
            yield {"latitudeE7": lat, "longitudeE7": lon, "accuracy": 12, "timestamp": at.isoformat()}


def write(path: Path, key: str, entries: Iterator[dict[str, object]], megabytes: int) -> None:
    with path.open("wb") as file:
        file.write(b'{"%s": [{}' % key.encode())
        for entry in entries:
            file.write(b",\n" + json.dumps(entry, ensure_ascii=False).encode())
            if file.tell() > megabytes * 1e6:
                break
        file.write(b"]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("pack", type=Path)
    parser.add_argument("--megabytes", type=int, default=50)
    arguments = parser.parse_args()
    catalogue = unseal(arguments.pack.read_bytes()).open().catalogue
    print("| Generated file | Visits | CPU time | Peak memory |\n|---|---|---|---|")
    for title, key, entries in (
        ("Timeline, mostly paths, as phones export it", "semanticSegments", segments(catalogue, 100)),
        ("Timeline, nothing but visits", "semanticSegments", segments(catalogue, 0)),
        ("Records.json, a track", "locations", fixes(catalogue)),
    ):
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "Timeline.json")
            write(path, key, entries, arguments.megabytes)
            with Device(folder) as device:
                device.install(arguments.pack)
            command = [sys.executable, "-c", CHILD, "--home", folder, "import", "--json", str(path)]
            result, usage = subprocess.check_output(command, text=True).splitlines()
        seconds, kibibytes = map(float, usage.split())
        cells = [f"{json.loads(result)['added']:,}", f"{seconds:.0f} s", f"{kibibytes / 1024:.0f} MiB"]
        print(f"| {title} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
