"""Simulate fleets on held-back check-ins, and fit the weights that would have predicted them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from deckg.arrays import Array
from deckg.ranking.batch import PlaceBatch
from deckg.ranking.signals import SIGNALS
from deckg.ranking.weights import Head
from deckg_server.build import build_city
from deckg_server.catalogue import CheckIns, Places
from deckg_server.city import Build
from deckg_server.evaluation.metrics import wanted_places
from deckg_server.evaluation.splits import select, split
from deckg_server.fitting.softmax import Examples, fit_head
from deckg_server.fitting.views import main_city, views
from deckg_server.simulation.fleet import Fleet
from deckg_server.simulation.methods import METHODS
from deckg_server.simulation.people import histories

SITUATIONS = ("alone", "private", "lan", "paper", "household")
PEOPLE = 300  # of each view in each situation
MOST_WANTED = 24
RIDGES = {"always": 2.0, "positions": 10.0, "crowd": 10.0, "paired": 10.0}  # by condition
NAMES = [name for signal in SIGNALS for name in signal.names if name not in signal.weights]


@dataclass(frozen=True)
class DataSet:
    name: str
    places: Places
    check_ins: CheckIns
    generated: bool = False  # then it counts for less

    @property
    def weight(self) -> float:
        return 0.2 if self.generated else 1.0


def fit_discovery(data_sets: Sequence[DataSet], report: Callable[[str], None]) -> Head:
    """The shipped weights only choose which places to contrast; the fit itself starts from zero."""
    new_places: list[Examples] = []
    for data in data_sets:
        places = main_city(data.places)
        ids = set(places.ids)
        check_ins = select(data.check_ins, np.array([place in ids for place in data.check_ins.places]))
        for view, seen, triples in views(places):
            report(f"{data.name}, {view}")
            build = build_city(data.name, seen, triples)
            new_places += _discoveries(build, check_ins, data.weight)
    return fit_head(new_places, NAMES, {name: dict.fromkeys(NAMES, ridge) for name, ridge in RIDGES.items()})


def _discoveries(build: Build, check_ins: CheckIns, weight: float) -> Iterator[Examples]:
    train, held_back = split(check_ins)
    people, wanted = histories(build.pack.catalogue, train), wanted_places(train, held_back)
    for turn, situation in enumerate(SITUATIONS):
        fleet = Fleet(build, people, METHODS[situation])
        devices = np.roll([i for i, name in enumerate(fleet.names) if name in wanted], turn * PEOPLE)[:PEOPLE]
        yield Examples.padded(
            [_discovery(fleet, i, wanted[fleet.names[i]], weight) for i in devices.tolist()]
        )


def _discovery(fleet: Fleet, device: int, wanted: set[str], weight: float) -> tuple[Array, ...]:
    signals = fleet.inputs(device).discovery(fleet.taste(device))
    targets = np.sort(fleet.pack.catalogue.rows(wanted))[:MOST_WANTED]
    weights = signals.starting_weights()
    others, stands_for = signals.options(signals.sweep(weights), besides=targets)
    values = signals.at(places := PlaceBatch(fleet.pack.catalogue, np.concatenate([targets, others])))
    given = values @ signals.given_weights
    return (
        np.array([signals.conditions[name] for name in RIDGES]),
        values[:, [signals.names.index(name) for name in NAMES]],
        given + signals.offsets(places) + np.pad(stands_for, (len(targets), 0)),
        (np.arange(len(places)) < len(targets)) * weight / len(targets),
    )
