"""An operator who publishes any list of places at once, with no training, and is not always honest."""

import csv
import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from deckg.geography import METRES_A_DEGREE
from deckg.pack.format import Districts, Pack, seal
from deckg_server.catalogue import read_places
from deckg_server.graph.knowledge import build_graph

KEY = Ed25519PrivateKey.from_private_bytes(bytes(32))


class Entry(NamedTuple):
    id: str
    name: str
    east: float  # metres along a street in Helsinki
    category: str = "Food > Café"
    hours: str = ""


def spot(east):
    return 60.17, 24.9 + east / METRES_A_DEGREE / math.cos(math.radians(60.17))


class Operator:
    def __init__(self, folder):
        self.folder, self.version = folder, 0

    def pack(self, entries):
        self.version += 1
        with (table := self.folder / "places.csv").open("w", encoding="utf-8", newline="") as file:
            rows = [
                (f"row{i}", f"Row {i}", e.category, *spot(i * 99), e.hours) for i, e in enumerate(entries)
            ]
            csv.writer(file).writerows([("id", "name", "category", "lat", "lon", "hours"), *rows])
        lat, lon = np.array([spot(entry.east) for entry in entries]).T
        ids, names = [entry.id for entry in entries], [entry.name for entry in entries]
        places = replace(
            read_places(table), ids=ids, names=names, lat=lat, lon=lon
        )  # past the reader's checks
        catalogue = replace(build_graph(places, None, print).catalogue, zone="Europe/Helsinki", country="FI")
        halves = (np.arange(len(entries)) % 2).astype(np.uint8)
        vectors = np.random.default_rng(0).integers(
            -40, 40, (len(ids) + len(catalogue.attributes), 8), np.int8
        )
        districts = Districts(halves, np.ones(1, np.uint8))
        return Pack("Street", self.version, catalogue, vectors, districts, halves)

    def sign(self, pack):
        (file := self.folder / "offered.pack").write_bytes(seal(pack, KEY))
        return file

    def publish(self, entries, *devices):
        file = self.sign(self.pack(entries))
        for device in devices:
            device.install(file)


def history_file(folder, *visits):
    """Each visit is a name, metres east and a time, and perhaps a category."""
    with (path := folder / "visits.csv").open("w", encoding="utf-8", newline="") as file:
        rows = [(name, *spot(east), at, *(rest or [""])) for name, east, at, *rest in visits]
        csv.writer(file).writerows([("name", "lat", "lon", "time", "category"), *rows])
    return path
