"""Simulate fleets on held-back check-ins, and fit the weights that would have predicted them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from deckg.arrays import Array, Floats
from deckg.errors import InputError
from deckg.pack.format import Head
from deckg.ranking import discovery, habit
from deckg.ranking.refinement import CLOSED
from deckg_export.heads import Heads
from deckg_server.build import build_city
from deckg_server.catalogue import CheckIns, Places
from deckg_server.city import Build
from deckg_server.evaluation.metrics import wanted_places
from deckg_server.evaluation.splits import select, split
from deckg_server.fitting.softmax import Examples, fit
from deckg_server.fitting.views import main_city, views
from deckg_server.simulation.fleet import Fleet
from deckg_server.simulation.methods import METHODS
from deckg_server.simulation.people import histories

SITUATIONS = ("alone", "private", "lan", "paper", "household")
PEOPLE = 300  # of each view in each situation
MOST_WANTED = 24
RIDGE, CONDITIONAL_RIDGE = 2.0, 10.0


@dataclass(frozen=True)
class DataSet:
    name: str
    places: Places
    check_ins: CheckIns
    generated: bool = False  # then it counts for less, and teaches no habits

    @property
    def weight(self) -> float:
        return 0.2 if self.generated else 1.0


def fit_heads(data_sets: Sequence[DataSet], report: Callable[[str], None]) -> Heads:
    """The shipped heads only choose which places to contrast; the fit itself starts from zero."""
    new_places: list[Examples] = []
    revisits: list[Examples] = []
    for data in data_sets:
        places = main_city(data.places)
        ids = set(places.ids)
        check_ins = select(data.check_ins, np.array([place in ids for place in data.check_ins.places]))
        for view, seen, triples in views(places):
            report(f"{data.name}, {view}")
            build = build_city(data.name, seen, triples)
            new_places += _discoveries(build, check_ins, data.weight)
            if seen is places and not data.generated:
                revisits += _revisits(build, check_ins)
    if not revisits:
        raise InputError("the habit head needs a data set with times")
    return Heads(
        _fitted(new_places, discovery.NAMES, discovery.CONDITIONS),
        _fitted(revisits, habit.NAMES, ("always",)),
    )


def _fitted(batches: list[Examples], signals: tuple[str, ...], conditions: tuple[str, ...]) -> Head:
    ridge = np.array([[RIDGE if name == "always" else CONDITIONAL_RIDGE] for name in conditions])
    return Head(signals, conditions, fit(batches, np.zeros((len(conditions), len(signals))), ridge))


def _discoveries(build: Build, check_ins: CheckIns, weight: float) -> Iterator[Examples]:
    train, held_back = split(check_ins)
    people, wanted = histories(build.pack.catalogue, train), wanted_places(train, held_back)
    for turn, situation in enumerate(SITUATIONS):
        fleet = Fleet(build, people, METHODS[situation])
        devices = np.roll([i for i, name in enumerate(fleet.names) if name in wanted], turn * PEOPLE)[:PEOPLE]
        columns = zip(
            *(_discovery(fleet, i, wanted[fleet.names[i]], weight) for i in devices.tolist()), strict=True
        )
        yield Examples(
            *(_padded(column, pad) for column, pad in zip(columns, (0, 0, float(CLOSED), 0), strict=True))
        )


def _discovery(fleet: Fleet, device: int, wanted: set[str], weight: float) -> tuple[Array, ...]:
    signals = fleet.inputs(device).discovery(fleet.taste(device))
    targets = np.sort(fleet.pack.catalogue.rows(wanted))[:MOST_WANTED]
    weights = signals.starting_weights()
    others, stands_for = signals.options(weights, besides=targets)
    rows = np.concatenate([targets, others])
    return (
        signals.conditions,
        signals.at(rows),
        signals.offsets(rows) + np.pad(stands_for, (len(targets), 0)),
        (np.arange(len(rows)) < len(targets)) * weight / len(targets),
    )


def _revisits(build: Build, check_ins: CheckIns) -> Iterator[Examples]:
    for visits in histories(build.pack.catalogue, check_ins).values():
        if len((history := habit.Habit(visits)).moments):
            signals, options, chosen = history.choices(history.moments[-habit.MAX_VISITS :])
            yield Examples(np.ones((len(signals), 1)), signals, np.where(options, 0, CLOSED), chosen)


def _padded(arrays: Sequence[Array], value: float) -> Floats:
    padded = np.full((len(arrays), max(map(len, arrays)), *np.shape(arrays[0])[1:]), value, np.float32)
    for row, array in zip(padded, arrays, strict=True):
        row[: len(array)] = array
    return padded
