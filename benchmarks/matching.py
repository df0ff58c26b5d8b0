"""How often a nameless visit that is accepted without review is at the right place.

    python -m benchmarks.matching Helsinki.osm.pbf

Generated people visit a real catalogue's places, and each history goes through `Device.import_history`.
Every fix is off by a normal error of 10 m along each axis.
"""

import argparse
import json
import math
import tempfile
from collections import Counter
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np

from deckg import Device
from deckg.geography import METRES_A_DEGREE
from deckg.history.typical import typical_of
from deckg.pack.timetable import read_timetable
from deckg.reading.values import zone_at
from deckg_server.build import build_city
from deckg_server.catalogue import Places, read_places
from deckg_server.city import City

ERROR = 10.0  # metres
UNLISTED = 0.2  # of all places, in the rows that say so


@dataclass(frozen=True)
class Scenario:
    title: str
    people: int = 40
    places: int = 40  # a person
    repeats: bool = False
    typical: bool = False  # of the matcher's own assumptions about footfall, stays and opening hours
    timeline: bool = True  # or else waypoints, which have neither ids nor lengths of stay
    unlisted: bool = False


SCENARIOS = [
    Scenario("Timeline: any place, time and stay; one visit each"),
    Scenario("the same, with a fifth of the places unlisted", unlisted=True),
    Scenario("the same, with repeats", unlisted=True, repeats=True),
    Scenario("Timeline: typical places, times and stays, with repeats", typical=True, repeats=True),
    Scenario("the same, with a fifth of the places unlisted", typical=True, repeats=True, unlisted=True),
    Scenario("Waypoints: any place and time; one visit each", timeline=False),
    Scenario("Waypoints: typical places and times, with repeats", timeline=False, typical=True, repeats=True),
    Scenario("Waypoints: 1,000 places in one history", timeline=False, people=3, places=1_000),
]


def generate(
    places: Places, scenario: Scenario, rng: np.random.Generator
) -> dict[datetime, tuple[int, float]]:
    """One person's visits: by start, the place's row and the minutes spent."""
    kinds = [typical_of(category) for category in places.categories]
    odds = np.array([kind.footfall if scenario.typical else 1.0 for kind in kinds])
    new_year = datetime(2024, 1, 1, tzinfo=zone_at(places.lat[0], places.lon[0]))
    visits = {}
    for rank, row in enumerate(
        rng.choice(len(places), min(scenario.places, len(places)), False, odds / odds.sum())
    ):
        habit = (kinds[row].minutes if scenario.typical else 45) * rng.lognormal(0, 0.6)
        hours = read_timetable(places.opening_hours[row]) if scenario.typical else None
        for _ in range(1 + 20 // (rank + 2) if scenario.repeats else 1):
            for _ in range(10):
                start = new_year + timedelta(
                    days=int(rng.integers(365)), seconds=int(rng.uniform(9, 21) * 3600)
                )
                if not hours or hours.is_open(start.replace(tzinfo=None)) is not False:
                    break
            visits[start] = row, habit * rng.lognormal(0, 0.5)
    return visits


def write(
    path: Path, places: Places, visits: dict[datetime, tuple[int, float]], rng: np.random.Generator
) -> None:
    segments, waypoints = [], []
    for start, (row, minutes) in sorted(visits.items()):
        north, east = rng.normal(0, ERROR / METRES_A_DEGREE, 2)
        lat, lon = places.lat[row] + north, places.lon[row] + east / math.cos(math.radians(places.lat[row]))
        place = {"placeId": f"other-{row}", "placeLocation": {"latLng": f"{lat:.7f}°, {lon:.7f}°"}}
        end = start + timedelta(minutes=minutes)
        segments.append(
            {"startTime": start.isoformat(), "endTime": end.isoformat(), "visit": {"topCandidate": place}}
        )
        waypoints.append(
            f'<wpt lat="{lat}" lon="{lon}"><time>{start.astimezone(UTC).isoformat()}</time></wpt>'
        )
    text = (
        json.dumps({"semanticSegments": segments})
        if path.suffix == ".json"
        else f"<gpx>{''.join(waypoints)}</gpx>"
    )
    path.write_text(text)


def measure(places: Places, pack: Path, scenario: Scenario, rng: np.random.Generator) -> Counter[str]:
    counts: Counter[str] = Counter()
    for _ in range(scenario.people):
        visits = generate(places, scenario, rng)
        with tempfile.TemporaryDirectory() as folder, Device(folder) as device:
            path = Path(folder, "history.json" if scenario.timeline else "history.gpx")
            write(path, places, visits, rng)
            device.install(pack)
            device.import_history(path)
            for check_in in device.history():
                assert check_in.at is not None
                counts["visits"] += 1
                counts["accepted"] += check_in.place_id is not None
                counts["right"] += check_in.place_id == places.ids[visits[check_in.at][0]]
    return counts


def build(folder: Path, catalogue: Path, left_out: list[str]) -> Path:
    overrides = folder / "overrides.csv"
    overrides.write_text("place_id,action\n" + "".join(f"{place_id},exclude\n" for place_id in left_out))
    city = City(folder / f"without-{len(left_out)}")
    city.save(build_city("Benchmark", read_places(catalogue, overrides=overrides if left_out else None)))
    return city.pack_path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("catalogue", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    rng = np.random.default_rng(arguments.seed)
    places = read_places(arguments.catalogue)
    unlisted = [place_id for place_id in places.ids if rng.random() < UNLISTED]
    with tempfile.TemporaryDirectory() as folder:
        packs = [build(Path(folder), arguments.catalogue, left_out) for left_out in ([], unlisted)]
        print("| Generated visits | Visits | Accepted | Of those, right |\n|---|---|---|---|")
        for scenario in SCENARIOS:
            counts = measure(places, packs[scenario.unlisted], scenario, rng)
            accepted, right = (
                counts["accepted"] / counts["visits"],
                counts["right"] / max(counts["accepted"], 1),
            )
            print(f"| {scenario.title} | {counts['visits']:,} | {accepted:.0%} | {right:.1%} |", flush=True)


if __name__ == "__main__":
    main()
