"""Score methods and baselines on one split, sharing work between them and keeping what is finished."""

import hashlib
import io
import sys
import time
from collections.abc import Hashable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks.paper.baselines import Baseline
from deckg.arrays import Floats, Ints, best
from deckg.files import write_atomically
from deckg.ranking.refinement import Learned, refine
from deckg_server.catalogue import CheckIns
from deckg_server.city import Build
from deckg_server.evaluation.metrics import score, wanted_places
from deckg_server.simulation.fleet import RANKED, Fleet, generator
from deckg_server.simulation.methods import Method
from deckg_server.simulation.parallel import fill_rows
from deckg_server.simulation.people import histories
from deckg_server.simulation.tallies import unmasked_tally

Figures = dict[str, Floats]  # each scored person's, by metric


class Runs:
    """The whole fleet takes part. The first `count` people, by a hash of their ids, are scored."""

    def __init__(self, build: Build, train: CheckIns, test: CheckIns, count: int, folder: Path) -> None:
        self._build, self._folder = build, folder
        self._people = histories(build.pack.catalogue, train)
        wanted, names = wanted_places(train, test), list(self._people)
        self._devices = [device for device, name in enumerate(names) if name in wanted][:count]
        self.wanted = {names[device]: wanted[names[device]] for device in self._devices}
        self._shared: dict[Hashable, Any] = {}
        self._heads: dict[int, Learned] = {}
        folder.mkdir(parents=True, exist_ok=True)

    def run(self, entry: Method | Baseline) -> list[Figures]:
        """A baseline has one set of figures. A method has two: with the head, and by the score alone."""
        name = hashlib.sha256(repr((entry, len(self._devices))).encode()).hexdigest()[:16]
        path = self._folder / f"{name}.npy"
        if not path.exists():
            started, saved = time.process_time(), io.BytesIO()
            np.save(saved, self._method(entry) if isinstance(entry, Method) else self._baseline(entry))
            write_atomically(path, saved.getvalue())
            print(f"{self._folder.name}/{path.name}: {time.process_time() - started:.0f} s", file=sys.stderr)
        ids = self._build.pack.catalogue.ids
        figures = []
        for rankings in np.load(path).reshape(len(self._devices), -1, RANKED).swapaxes(0, 1).tolist():
            places = ([ids[row] for row in rows if row >= 0] for rows in rankings)
            figures.append(score(dict(zip(self.wanted, places, strict=True)), self.wanted))
        return figures

    def busiest(self, count: int) -> Ints:
        """The rows that lead one city-wide tally. Tallies are public, so these can be reference places."""
        pack, places = self._build.pack, [visits.own for visits in self._people.values()]
        eligible = [rows[~pack.catalogue.withheld[rows]] for rows in places]
        tally = unmasked_tally(pack, eligible, len(places), Method().budget, generator(0, "references"))
        return np.sort(
            np.searchsorted(pack.catalogue.keys, tally.keys[best(tally.counts.astype(float), count)])
        )

    @cached_property
    def _visited(self) -> sparse.csr_matrix:
        rows = [visits.own for visits in self._people.values()]
        starts = np.cumsum([0, *map(len, rows)])
        shape = len(rows), len(self._build.pack.catalogue)
        return sparse.csr_matrix((np.ones(starts[-1], np.float32), np.concatenate(rows), starts), shape)

    def _baseline(self, baseline: Baseline) -> Ints:
        scorer, rankings = baseline.fit(self._visited), np.full((len(self._devices), RANKED), -1)
        for ranking, device in zip(rankings, self._devices, strict=True):
            scores = scorer(device)
            scores[self._visited[device].indices] = -np.inf
            rows = best(scores, RANKED)
            ranking[: len(rows)] = rows
        return rankings

    def _method(self, method: Method) -> Ints:
        fleet = Fleet(self._build, self._people, method)
        self._share(fleet, "evidence", method.decoys, method.literal_epsilon, method.budget)
        # Of an exchange's settings, the study varies only the receiver's.
        self._share(fleet, "messages", type(method.pairwise))

        def rank(i: int) -> Ints:
            device, rows = self._devices[i], np.full((2, RANKED), -1)
            taste = fleet.taste(device)
            with_head = fleet.ranking_by_head(device, replace(self._head(fleet, device), taste=taste))
            for ranking, found in zip(rows, (with_head, fleet.ranking_by_score(device, taste)), strict=True):
                ranking[: len(found)] = found
            return rows.ravel()

        rank(0)  # makes what all devices share, before the workers fork
        return fill_rows(len(self._devices), 2 * RANKED, rank, progress=True)

    def _share(self, fleet: Fleet, name: str, *inputs: Hashable) -> None:
        """Give a fleet the cached property `name` of an earlier one, if it came from the same inputs."""
        key = (name, fleet.method.embeddings, *inputs)
        if key not in self._shared:
            self._shared[key] = getattr(fleet, name)
        setattr(fleet, name, self._shared[key])

    def _head(self, fleet: Fleet, device: int) -> Learned:
        """The heads learn from the history and the tallies, whatever the embeddings and the neighbours."""
        if fleet.tallies:
            return refine(fleet.inputs(device))
        if device not in self._heads:
            self._heads[device] = refine(fleet.inputs(device))
        return self._heads[device]
