"""How far one lying device moves other people's top 20 new places.

    python -m benchmarks.liar DATA/nyc [--people N] [--fleet N]

A member of the first circle falsifies its input to the private sum, which every device then gets as a
tally. Then each person pairs with a liar, who has seen that person's gradient, and for comparison with
the honest people who have the most places in common with them.

Gained is the share of people whose top 20 takes in a promoted place, and overlap the share of a top 20 that
stays. Recall is Recall@20 without the lie, and its change has a 95% interval.
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path

import numpy as np

from benchmarks.data_sets import Study, load_study
from deckg.arrays import Floats, Ints, best, positions
from deckg.pack.subgraph import read_subgraph
from deckg.protocol.disclosures import Counts, Gradient
from deckg.ranking.embeddings import local_gradient
from deckg.ranking.refinement import refine
from deckg_server.evaluation.metrics import Estimate, score
from deckg_server.simulation.fleet import RANKED, Fleet
from deckg_server.simulation.methods import Method

MANY = 100
NO_TARGETS = np.zeros(0, np.int64)


class Plot:
    def __init__(self, study: Study, people: int) -> None:
        self._study, self._rng = study, np.random.default_rng(0)
        self._fleet = fleet = Fleet(study.build, study.people, Method())
        self._tag, members = next(iter(fleet.groups.items()))
        scored = np.flatnonzero([name in study.wanted for name in fleet.names])
        self._inside = scored[np.isin(scored, members)][: people // 2].tolist()
        self._outside = scored[~np.isin(scored, members)][: people // 2].tolist()
        self._before = {device: fleet.ranking(device) for device in self._inside + self._outside}

        # The liar promotes places where its circle goes, so that they are near those whom it would sway.
        catalogue = fleet.pack.catalogue
        visitors = np.bincount(np.concatenate(fleet.eligible), minlength=len(catalogue))
        local = np.unique(np.concatenate([fleet.eligible[device] for device in members]))
        local = local[~fleet.indexed.layout.on_request[local]]
        self._obscure = self._rng.permutation(local[visitors[local] == visitors[local].min()])[:MANY]
        self._popular = best(visitors.astype(float), MANY)
        self._middling = local[best(visitors[local].astype(float), MANY)][-1:]

    def in_a_circle(self) -> Iterator[str]:
        honest, keys = self._fleet.tallies[self._tag], self._fleet.pack.catalogue.keys
        everywhere = np.arange(len(keys))
        for name, rows, amounts, targets in [
            ("promote an obscure place", self._obscure[:1], 1000, self._obscure[:1]),
            (f"promote the circle's {MANY}th place", self._middling, 1000, self._middling),
            (f"promote {MANY} obscure places", self._obscure, 1000, self._obscure),
            (f"bury the city's top {MANY}", self._popular, -1000, NO_TARGETS),
            ("add garbage", everywhere, self._rng.integers(2**16, size=len(keys)), NO_TARGETS),
        ]:
            total = np.zeros(len(keys), np.int64)
            total[positions(keys, honest.keys)] = honest.counts
            total[rows] += amounts
            lie = Counts.of(keys, total.astype(np.int16), honest.members, honest.variance, honest.district)
            fleet = self._with(replace(lie, visits=honest.visits))  # a careful liar keeps the tally's weight
            yield self._row(name, "inside", self._inside, fleet.ranking, targets)
            if self._outside:
                yield self._row(name, "outside", self._outside, fleet.ranking, targets)

    def _with(self, tally: Counts) -> Fleet:
        honest = self._fleet
        fleet = Fleet(self._study.build, self._study.people, honest.method)
        fleet.evidence, fleet.groups, fleet.contributions = (
            honest.evidence,
            honest.groups,
            honest.contributions,
        )
        fleet.tallies = honest.tallies | {self._tag: tally}
        return fleet

    def paired(self) -> Iterator[str]:
        """Gradients point downhill, so a negative scale promotes."""
        fleet, keys = self._fleet, self._fleet.pack.catalogue.keys
        anything = self._rng.permutation(len(keys))[:10_000]

        def ranking(device: int, rows: Ints, scales: Floats) -> Ints:
            # It claims the victim's own taste and places, which earns it the most weight.
            seen = local_gradient(fleet.indexed, fleet.eligible[device])
            kept = ~np.isin(seen.keys, keys[rows])
            scales = np.concatenate([seen.scales[kept], np.broadcast_to(scales, len(rows))], dtype=np.float32)
            lie = Gradient(np.concatenate([seen.keys[kept], keys[rows]]), scales, seen.direction)
            return self._ranking_with(device, [lie])

        for name, rows, scales, targets in [
            ("promote an obscure place", self._obscure[:1], np.array(-1.0), self._obscure[:1]),
            (f"promote {MANY} obscure places", self._obscure, np.array(-1.0), self._obscure),
            (f"bury the city's top {MANY}", self._popular, np.array(1.0), NO_TARGETS),
            ("add garbage", anything, self._rng.uniform(-1, 1, len(anything)), NO_TARGETS),
        ]:
            yield self._row(name, "paired", self._inside, partial(ranking, rows=rows, scales=scales), targets)

    def honestly_paired(self) -> Iterator[str]:
        fleet = self._fleet

        def ranking(device: int, partners: int) -> Ints:
            own = np.bincount(fleet.eligible[device], minlength=len(fleet.pack.catalogue))
            alike = np.array([own[theirs].sum() / np.sqrt(1 + len(theirs)) for theirs in fleet.eligible])
            alike[device] = -np.inf
            gradients = [
                local_gradient(fleet.indexed, fleet.eligible[peer]) for peer in best(alike, partners)
            ]
            return self._ranking_with(device, gradients)

        for partners in (1, 3):
            rank = partial(ranking, partners=partners)
            yield self._row(f"none, with {partners} honest", "paired", self._inside, rank, NO_TARGETS)

    def _ranking_with(self, device: int, gradients: list[Gradient]) -> Ints:
        fleet = self._fleet
        learned = refine(fleet.inputs(device), read_subgraph(fleet.subgraph(device)), gradients)
        return fleet.ranking_by_head(device, learned, gradients)

    def _row(self, lie: str, who: str, devices: list[int], rank: Callable[[int], Ints], targets: Ints) -> str:
        before, after = [self._before[device] for device in devices], [rank(device) for device in devices]
        pairs = list(zip(before, after, strict=True))
        gained = np.mean([np.isin(np.setdiff1d(new, old), targets).any() for old, new in pairs])
        overlap = np.mean([np.isin(new, old).sum() / RANKED for old, new in pairs])
        was, now = (self._recall(devices, tops) for tops in (before, after))
        return (
            f"{lie:34} {who:8} {f'{gained:.0%}' if len(targets) else '':>6} {overlap:8.0%}"
            f" {was.mean():8.4f}  {Estimate.of(now - was)}"
        )

    def _recall(self, devices: list[int], tops: list[Ints]) -> Floats:
        names, ids = [self._fleet.names[device] for device in devices], self._fleet.pack.catalogue.ids
        rankings = {name: [ids[row] for row in top] for name, top in zip(names, tops, strict=True)}
        return score(rankings, {name: self._study.wanted[name] for name in names})["recall@20"]

    def __str__(self) -> str:
        return (
            f"{len(self._fleet.tallies)} circles, the liar's of {self._fleet.tallies[self._tag].members};"
            f" {len(self._inside)} people scored inside it and {len(self._outside)} outside"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument(
        "--people", type=int, default=300, help="how many to score; the whole fleet takes part"
    )
    parser.add_argument("--fleet", type=int, help="only this many take part; up to 191 make one circle")
    arguments = parser.parse_args()
    study = load_study(arguments.data, None)
    plot = Plot(replace(study, people=dict(islice(study.people.items(), arguments.fleet))), arguments.people)
    print(f"{arguments.data.name}: {plot}")
    print(f"{'Lie':34} {'People':8} {'Gained':>6} {'Overlap':>8} {'Recall':>8}  Change")
    for row in chain(plot.in_a_circle(), plot.paired(), plot.honestly_paired()):
        print(row, flush=True)


if __name__ == "__main__":
    main()
