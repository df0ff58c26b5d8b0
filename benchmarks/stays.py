"""The stay detector beside trackintel's, on generated days and on real GPX tracks.

    python -m venv /tmp/peer && /tmp/peer/bin/pip install trackintel
    python -m benchmarks.stays /tmp/peer/bin/python [TRACK.gpx ...]

A stay is found if it shares over half of its time with a true one, each way, within 100 m. trackintel gets
the best of several settings for each kind of tracker, with or without a running median against wild fixes,
chosen with the answers in hand. Only the search for stays is timed.
"""

import argparse
import json
import math
import subprocess
import time
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np

from deckg.geography import METRES_A_DEGREE, metres_from
from deckg.history.formats import Point
from deckg.history.formats.gpx import read_gpx
from deckg.history.recording import times
from deckg.history.stays import find_stays

Found = tuple[float, float, float, float]  # start, end, latitude and longitude

DEFAULTS = (100, 15, 1)  # the radius in metres, the longest gap in minutes, and the fixes in a running median
SETTINGS = [DEFAULTS, *product((50, 100), (24 * 60,), (1, 3, 5))]
PEER = """
import json, sys, time, warnings
import geopandas, pandas, trackintel
warnings.simplefilter("ignore")
track, settings = json.load(sys.stdin)
at, lat, lon, _ = zip(*track)
table = {"user_id": 0, "tracked_at": pandas.to_datetime(at, unit="s", utc=True)}
for metres, gap, window in settings:
    x, y = (pandas.Series(axis).rolling(window, 1, center=True).median() for axis in (lon, lat))
    fixes = trackintel.Positionfixes(table, geometry=geopandas.points_from_xy(x, y), crs="EPSG:4326")
    began = time.process_time()
    _, stays = fixes.generate_staypoints(
        dist_threshold=metres, time_threshold=5, gap_threshold=gap, include_last=True)
    seconds = time.process_time() - began
    rows = zip(stays.started_at, stays.finished_at, stays.geometry)
    print(json.dumps([[(a.timestamp(), b.timestamp(), p.y, p.x) for a, b, p in rows], seconds]))
"""


class Tracker(NamedTuple):
    title: str
    period: float  # seconds between fixes
    wild: float = 0.0  # the share of fixes that are 100 m to 1 km off, and do not say so
    silent: float = 0.0  # the share of stays during which it sends nothing after the first minute


TRACKERS = [
    Tracker("Every 30 s, clean", 30),
    Tracker("Every 5 s, 2% wild", 5, wild=0.02),
    Tracker("Every 30 s, 2% wild, silent in half the stays", 30, wild=0.02, silent=0.5),
    Tracker("Every 3 min, 2% wild, silent in half the stays", 180, wild=0.02, silent=0.5),
]


def itinerary(rng: np.random.Generator, days: int) -> Iterator[tuple[float, float, complex]]:
    """Each stay's start, end and metres from home. One a day is long, and far ways are ridden."""
    clock, here = 0.0, 0j
    for day in range(days):
        yield clock, (clock := max(clock + 3_600, (24 * day + rng.uniform(7, 10)) * 3_600)), here
        for left in range(rng.integers(2, 7), -1, -1):
            there = (
                here + rng.lognormal(math.log(500), 0.9) * np.exp(2j * math.pi * rng.random()) if left else 0j
            )
            metres, here = abs(there - here), there
            clock += metres / (rng.uniform(1, 1.6) if metres < 1_200 else rng.uniform(4, 10))
            if left:
                minutes = 6 + rng.lognormal(math.log(30), 0.9) + (rng.uniform(240, 480) if left == 2 else 0)
                yield clock, (clock := clock + 60 * minutes), here


def generate(tracker: Tracker, seed: int, days: int) -> tuple[list[Point], list[Found]]:
    """The error is 10 m along each axis, and half of it wanders slowly, as a receiver's does."""
    rng = np.random.default_rng(seed)
    stays = list(itinerary(rng, days))
    at = np.cumsum(tracker.period * rng.uniform(0.8, 1.2, int(stays[-1][1] / tracker.period)))
    for start, end, _ in stays:
        if rng.random() < tracker.silent:
            at = at[(at < start + 60) | (at > end + rng.uniform(0, 60))]

    def noise(count: int) -> np.ndarray:
        return 7 * (rng.normal(size=count) + 1j * rng.normal(size=count))

    knots = np.arange(0, at[-1] + 600, 300)
    metres = np.interp(at, np.ravel([stay[:2] for stay in stays]), np.repeat([stay[2] for stay in stays], 2))
    metres += noise(len(at)) + np.interp(at, knots, noise(len(knots)))
    jumps = 10 ** rng.uniform(2, 3, len(at)) * np.exp(2j * math.pi * rng.random(len(at)))
    metres += np.where(rng.random(len(at)) < tracker.wild, jumps, 0)

    def degrees(offset: complex) -> tuple[float, float]:
        return 60 + offset.imag / METRES_A_DEGREE, 25 + 2 * offset.real / METRES_A_DEGREE

    epoch = 1_717_200_000
    track = [(epoch + t, *degrees(m), math.nan) for t, m in zip(at.tolist(), metres.tolist(), strict=True)]
    return track, [(epoch + start, epoch + end, *degrees(where)) for start, end, where in stays]


def ours(track: list[Point]) -> tuple[list[Found], float]:
    began = time.process_time()
    stays = list(find_stays(track))
    return [(*times(stay), stay.lat, stay.lon) for stay in stays], time.process_time() - began


def theirs(
    python: str, track: list[Point], settings: list[tuple[int, ...]]
) -> list[tuple[list[Found], float]]:
    output = subprocess.check_output([python, "-c", PEER], input=json.dumps([track, settings]), text=True)
    return [tuple(json.loads(line)) for line in output.splitlines()]


def errors(found: list[Found], truth: list[Found]) -> list[float]:
    """In metres, of each true stay that was found."""
    return [
        away
        for (start, end, *where), (first, last, *true) in product(found, truth)
        if 2 * (min(end, last) - max(start, first)) > max(end - start, last - first)
        and (away := float(metres_from(*where, *true))) <= 100
    ]


def score(found: list[Found], truth: list[Found]) -> tuple[float, float]:
    """F1, and the median error in metres."""
    metres = errors(found, truth)
    return 2 * len(metres) / (len(found) + len(truth)), float(np.median(metres)) if metres else math.nan


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("python", help="of an environment that has trackintel")
    parser.add_argument("tracks", nargs="*", type=Path)
    parser.add_argument("--days", type=int, default=20)
    parser.add_argument("--seed", type=int, default=100)
    arguments = parser.parse_args()
    print("| Generated tracker | Stays | DecKG | trackintel's defaults | Its best | Times as fast |")
    print("|---|---|---|---|---|---|")
    for seed, tracker in enumerate(TRACKERS, arguments.seed):
        track, truth = generate(tracker, seed, arguments.days)
        (found, seconds), peer = ours(track), theirs(arguments.python, track, SETTINGS)
        scores = [score(stays, truth) for stays, _ in peer]
        cells = [
            "{:.2f}, {:.0f} m".format(*one)
            for one in (score(found, truth), scores[SETTINGS.index(DEFAULTS)], max(scores))
        ]
        ratio = min(taken for _, taken in peer) / seconds
        print(f"| {tracker.title} | {len(truth)} | {' | '.join(cells)} | {ratio:.0f} |", flush=True)
    for path in arguments.tracks:  # nobody has noted their true stays
        track = sorted(point for point in read_gpx(path) if isinstance(point, tuple))
        (found, seconds), [(peer_found, taken)] = (
            ours(track),
            theirs(arguments.python, track, [(50, 24 * 60, 1)]),
        )
        print(
            f"{path.name}: {len(track):,} fixes, {len(found)} stays, {len(peer_found)} by trackintel at 50 m"
            f" across gaps, {len(errors(found, peer_found))} in common; {taken / seconds:.0f} times as fast"
        )


if __name__ == "__main__":
    main()
