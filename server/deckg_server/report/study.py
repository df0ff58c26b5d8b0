"""Run every method on one split, and score them all on the same people."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from deckg.arrays import Floats, Ints, best
from deckg.errors import InputError
from deckg.pack.catalogue import Catalogue
from deckg.protocol.disclosures import MIN_CIRCLE
from deckg.ranking.visits import Visits
from deckg_server.city import Build
from deckg_server.evaluation.metrics import Estimate, Rankings, score
from deckg_server.evaluation.next_visit import next_visits
from deckg_server.report.holding_back import Split
from deckg_server.report.next_visit import choose_trial
from deckg_server.report.traffic import Traffic, measure_traffic, pack_bytes
from deckg_server.simulation.fleet import RANKED, Fleet, generator
from deckg_server.simulation.methods import METHODS, Method
from deckg_server.simulation.people import histories
from deckg_server.simulation.start import start_fleet

COMPARED = ("alone", "household", "lan", "replay", "private", "paper")
EPSILONS = (0.5, 1, 2, 4, 8)
WEIGHED = 50  # devices whose messages are encoded

Scores = dict[str, Floats]  # each figure, for each person who is scored


@dataclass(frozen=True)
class Study:
    city: str
    places: int
    people: int
    check_ins: int
    held_back: int
    split: str
    scorable: int  # people with something to find
    lengths: Ints  # of those scored: the places in their histories
    scores: dict[str, Scores]  # by method
    by_epsilon: dict[float, Scores]  # of `private`
    traffic: dict[str, Traffic]
    pack_bytes: int
    next_visit: dict[str, dict[str, Estimate | None]]  # by method; empty without times
    next_visit_size: tuple[int, int]  # people and check-ins
    remarks: list[str]
    seed: int


def run_study(
    build: Build,
    split: Split,
    *,
    sample: int,
    extra: Mapping[str, Method] | None = None,
    seed: int = 0,
    report: Callable[[str], None] = lambda line: None,
) -> Study:
    """Everyone takes part in every fleet, but only `sample` of them train and are scored."""
    catalogue = build.pack.catalogue
    people, scorable = histories(catalogue, split.train), split.wanted
    devices = [device for device, name in enumerate(people) if name in scorable]
    devices = generator(seed, "sample").permutation(devices)[:sample].tolist()
    names = list(people)
    wanted = {names[device]: scorable[names[device]] for device in devices}
    trial = choose_trial(catalogue, people, split.test, generator(seed, "trial"))

    scores = {"popularity": score(popularity(catalogue, people, list(wanted)), wanted)}
    next_visit = {"frequency": trial.estimates(trial.by_frequency(people))} if trial else {}
    traffic, remarks = {}, []
    for name, method in ({name: METHODS[name] for name in COMPARED} | dict(extra or {})).items():
        report(f"Simulating {name}.")
        try:
            fleet = start_fleet(build, people, method, seed)
        except InputError as error:
            remarks.append(f"The method {name} is left out: {error}.")
            continue
        scores[name] = score(fleet.rankings(devices, progress=True), wanted)
        if method.exchange == "tallies" and not fleet.tallies:
            remarks.append(f"In {name} no circle of {MIN_CIRCLE} formed, so its devices learned alone.")
        if not method.replayed:
            traffic[name] = measure_traffic(fleet, devices[:WEIGHED])
        if trial and name in ("alone", "private"):
            next_visit[name] = trial.estimates(next_visits(fleet, trial.check_ins, progress=True))

    by_epsilon, private = {}, METHODS["private"]
    for epsilon in EPSILONS:
        if epsilon == private.budget.total:
            by_epsilon[epsilon] = scores["private"]
        else:
            report(f"Simulating private at ε = {epsilon}.")
            fleet = Fleet(build, people, private.with_epsilon(epsilon), seed)
            by_epsilon[epsilon] = score(fleet.rankings(devices, progress=True), wanted)

    return Study(
        city=build.pack.city,
        places=len(catalogue),
        people=len(people),
        check_ins=sum(map(len, people.values())),
        held_back=len(split.test),
        split=split.how,
        scorable=len(scorable),
        lengths=np.array([len(people[name].own) for name in wanted]),
        scores=scores,
        by_epsilon=by_epsilon,
        traffic=traffic,
        pack_bytes=pack_bytes(build.pack),
        next_visit=next_visit,
        next_visit_size=(len(trial.visits), len(trial.check_ins)) if trial else (0, 0),
        remarks=remarks,
        seed=seed,
    )


def popularity(catalogue: Catalogue, people: Mapping[str, Visits], names: list[str]) -> Rankings:
    """The places with the most visitors that each of `names` has not been to. It takes pooled data."""
    visitors = np.bincount(np.concatenate([v.own for v in people.values()]), minlength=len(catalogue))
    top = best(visitors.astype(np.float32), RANKED + max(len(people[name].own) for name in names))
    return {
        name: [catalogue.ids[row] for row in top[~np.isin(top, people[name].own)][:RANKED]] for name in names
    }
