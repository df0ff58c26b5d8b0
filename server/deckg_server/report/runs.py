"""Run one method several times, on the whole fleet or on random smaller ones."""

import math
from collections.abc import Iterator, Mapping, Sequence

from deckg.ranking.visits import Visits
from deckg_server.city import Build
from deckg_server.evaluation.metrics import Rankings
from deckg_server.report.scores import Scores, score_runs
from deckg_server.simulation.fleet import Fleet, generator
from deckg_server.simulation.methods import METHODS, Method
from deckg_server.simulation.start import start_fleet


class Runs:
    """A run is one life of a fleet, with its own noise, circles and drop-outs."""

    def __init__(
        self, build: Build, people: Mapping[str, Visits], wanted: Mapping[str, set[str]], seed: int
    ) -> None:
        self.build, self.people, self.wanted, self.seed = build, people, wanted, seed
        self.unshared = Fleet(build, people, METHODS["alone"], seed)
        self._alone: dict[str, list[str]] = {}

    def fleet(self, method: Method, run: int, members: Sequence[str] | None = None) -> Fleet:
        people = self.people if members is None else {name: self.people[name] for name in members}
        return start_fleet(self.build, people, method, int(generator(self.seed, "run", run).integers(2**32)))

    def alone(self, names: Sequence[str]) -> Scores:
        """One run is enough, since devices that are alone have no noise in common."""
        self._alone |= _ranked(self.unshared, [name for name in names if name not in self._alone])
        return score_runs([{name: self._alone[name] for name in names}], self.wanted)

    def whole(self, method: Method, sample: list[str], count: int, each: int = 0) -> tuple[Scores, Fleet]:
        """With the first run's fleet. Runs take turns to score the sample: `each`, or enough to cover it."""
        first, each = self.fleet(method, 0), min(max(each, math.ceil(len(sample) / count)), len(sample))

        def rankings(run: int) -> Rankings:
            turn = [sample[(run * each + i) % len(sample)] for i in range(each)]
            return _ranked(self.fleet(method, run) if run else first, turn)

        return score_runs(map(rankings, range(count)), self.wanted), first

    def smaller(self, method: Method, size: int, count: int, each: int) -> tuple[Scores, Scores]:
        """Of up to `each` members in each of `count` random fleets, and of the same people alone."""
        runs = [
            _ranked(self.fleet(method, run, members), [m for m in members if m in self.wanted][:each])
            for run, members in enumerate(self._memberships(size, count))
        ]
        return score_runs(runs, self.wanted), self.alone(sorted({name for run in runs for name in run}))

    def _memberships(self, size: int, count: int) -> Iterator[list[str]]:
        names, rng = list(self.people), generator(self.seed, "members", size)
        for _ in range(count):
            yield [names[i] for i in rng.permutation(len(names))[:size].tolist()]


def _ranked(fleet: Fleet, names: Sequence[str]) -> dict[str, list[str]]:
    device_of = {name: device for device, name in enumerate(fleet.names)}
    return fleet.rankings([device_of[name] for name in names], progress=True) if names else {}
