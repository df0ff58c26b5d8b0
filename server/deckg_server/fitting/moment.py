"""Fit what depends on time: the kinds' patterns, the moment's weights and the habit head."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from deckg import wire
from deckg.arrays import Array
from deckg.errors import InputError
from deckg.files import write_atomically
from deckg.ranking import habit
from deckg.ranking.batch import PlaceBatch
from deckg.ranking.crowd import Crowd
from deckg.ranking.discovery import AtMoment
from deckg.ranking.embeddings import unrefined
from deckg.ranking.indexed_pack import IndexedPack
from deckg.ranking.moment import Routine
from deckg.ranking.refinement import CLOSED, Inputs
from deckg.ranking.visits import Visits
from deckg.ranking.weights import PATTERNS, Weights, read_weights
from deckg_server.build import build_city
from deckg_server.catalogue import CheckIns, Places
from deckg_server.city import Build
from deckg_server.evaluation.splits import select
from deckg_server.fitting.patterns import Encode, fit_patterns
from deckg_server.fitting.softmax import Examples, fit_head
from deckg_server.simulation.fleet import Fleet
from deckg_server.simulation.methods import METHODS
from deckg_server.simulation.people import histories

FIRST_VISITS = 3000  # of each city
LATER = 0.45  # the quantile of times from which first visits are examples; tallies count only earlier ones
WITH_TALLIES = 4  # one example in so many
CHOICES = 60  # a person's latest, for the habit head
RIDGE = 3.0
# Which signals get a weight under each condition. The last visit fades, and displaces the usual areas.
TERMS = {
    "always": ("kind_hours", "kind_pull", "own_kinds_now", "own_areas_now", "own_areas_lately"),
    "crowd": ("kind_pull",),
    "newcomer": ("kind_pull",),
    "routine": ("within_600m", "within_3km", "category"),
    "within_an_hour": ("far_from_last", "close_to_last"),
    "within_4_hours": ("far_from_last", "close_to_last", "kind_follows", "segments", "within_15km"),
    "within_a_day": ("far_from_last",),
}
NAMES = tuple(dict.fromkeys(name for names in TERMS.values() for name in names))


@dataclass(frozen=True, eq=False)
class TimedCity:
    name: str
    build: Build
    people: dict[str, Visits]  # every visit has a time

    @classmethod
    def of(cls, name: str, places: Places, check_ins: CheckIns) -> "TimedCity":
        if check_ins.times is None:
            raise InputError(f"the check-ins of {name} have no times")
        build = build_city(name, places)
        return cls(
            name, build, histories(build.pack.catalogue, select(check_ins, ~np.isnan(check_ins.times)))
        )


def fit_moment(cities: Sequence[TimedCity], encode: Encode, report: Callable[[str], None]) -> Weights:
    """Each city's examples use the patterns of the others, so the heads trust them as far as they travel."""
    if len(cities) < 2:
        raise InputError("the moment needs check-ins with times from at least two cities")

    def with_patterns_of(chosen: Sequence[TimedCity]) -> Weights:
        histories = [(city.build.pack.catalogue, city.people) for city in chosen]
        return replace(read_weights(), patterns=fit_patterns(histories, encode))

    first_visits, choices = list[Examples](), list[Examples]()
    for city in cities:
        report(city.name)
        indexed = IndexedPack(city.build.pack, weights=with_patterns_of([c for c in cities if c is not city]))
        first_visits.append(Examples.padded(list(_first_visits(city, indexed))))
        choices += _choices(city, indexed)
    moment = fit_head(first_visits, NAMES, {c: dict.fromkeys(names, RIDGE) for c, names in TERMS.items()})
    habits = fit_head(choices, habit.NAMES, {"always": dict.fromkeys(habit.NAMES, RIDGE)})
    return replace(with_patterns_of(cities), moment=moment, habit=habits)


def write(weights: Weights, folder: Path) -> None:
    """What `fit_moment` fits, as `read_weights` reads it."""
    folder.mkdir(parents=True, exist_ok=True)
    write_atomically(folder / "moment.json", weights.moment.json(), public=True)
    write_atomically(folder / "habit.json", weights.habit.json(), public=True)
    write_atomically(folder / PATTERNS, wire.encode(weights.patterns), public=True)


def _first_visits(city: TimedCity, indexed: IndexedPack) -> Iterator[tuple[Array, ...]]:
    """The shipped weights of the moment only choose which places to contrast."""
    people = list(city.people.values())
    since = np.quantile(np.concatenate([visits.times for visits in people]), LATER)
    fleet = Fleet(
        city.build, {name: v[v.times <= since] for name, v in city.people.items()}, METHODS["private"]
    )
    nobody = Crowd.of(indexed.pack, [])
    firsts = [
        (person, i)
        for person, visits in enumerate(people)
        for i in np.unique(visits.places, return_index=True)[1].tolist()
        if i and visits.times[i] > since and not indexed.layout.on_request[visits.places[i]]
    ]
    for turn, (person, i) in enumerate(np.random.default_rng(0).permutation(firsts)[:FIRST_VISITS].tolist()):
        visits, past = people[person], people[person][:i]
        inputs = Inputs(indexed, past, nobody)
        if turn % WITH_TALLIES == 0:
            inputs = replace(fleet.inputs(person), indexed=indexed, visits=past)
        lasting = inputs.discovery(unrefined(indexed, past.own))
        moment = Routine.of(past, inputs.disliked).moment(visits.times[i], int(visits.offsets[i]))
        weights, target = lasting.starting_weights(), visits.places[i : i + 1]
        signals, layout = AtMoment(lasting, moment), indexed.layout
        leaning = signals.leaning().at(indexed.kinds_of_places, layout.tiles.of)
        others, stands_for = lasting.options(lasting.sweep(weights) + leaning, target)
        places = PlaceBatch(indexed.catalogue, np.concatenate([target, others]))
        values, conditions = signals.at(places, lasting.at(places)), moment.conditions(lasting.context)
        yield (
            np.array([conditions[name] for name in TERMS]),
            values[:, [signals.names.index(name) for name in NAMES]],
            values[:, : len(weights)] @ weights + lasting.offsets(places) + np.pad(stands_for, (1, 0)),
            np.arange(len(places)) == 0,
        )


def _choices(city: TimedCity, indexed: IndexedPack) -> Iterator[Examples]:
    """One batch for each number of options."""
    batches = defaultdict(list)
    for visits in city.people.values():
        if len(moments := (history := habit.Habit(indexed, visits)).moments[-CHOICES:]):
            batches[len(history.places)].append(history.choices(moments))
    for batch in batches.values():
        signals, options, chosen = map(np.concatenate, zip(*batch, strict=True))
        yield Examples(np.ones((len(signals), 1)), signals, np.where(options, 0, CLOSED), chosen)
