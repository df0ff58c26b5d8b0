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
from deckg_server.evaluation.metrics import Estimate, Rankings
from deckg_server.evaluation.next_visit import next_visits
from deckg_server.report.advice import Advice, advise
from deckg_server.report.holding_back import Split
from deckg_server.report.next_visit import choose_trial
from deckg_server.report.runs import Runs
from deckg_server.report.scores import Scores, estimate, score_runs
from deckg_server.report.traffic import Traffic, measure_traffic, pack_bytes
from deckg_server.simulation.fleet import RANKED, Fleet, generator
from deckg_server.simulation.methods import METHODS, Method
from deckg_server.simulation.people import histories

FIGURE = "recall@20"  # on which the advice rests
RUNS = 8  # of the leading method; the others get half as many
SCORED_IN_A_RUN = 250  # of the leading method, where the sample has so many
OTHERS = ("private", "lan", "household", "paper")
NO_NOISE = "no-noise"
NOISELESS_EPSILON = 64  # at which no count in 10^20 is changed
EPSILONS = (0.5, 1, 2, 4)
SIZES = (32, 64, 128, 256, 1024)
SCORED_IN_A_SMALLER_FLEET = 64
WEIGHED = 50  # devices whose messages are encoded


@dataclass(frozen=True)
class Study:
    city: str
    places: int
    people: int
    check_ins: int
    held_back: int
    split: str
    lengths: Ints  # of all who have something to find: the places in their histories
    scored: int  # of those
    lead: str  # the method that is closest to a deployed fleet
    scores: dict[str, Scores]  # by method
    by_size: dict[int, tuple[Scores, Scores]]  # of the lead, and of the same people alone
    by_epsilon: dict[float, Scores]  # of `private`
    traffic: dict[str, Traffic]
    pack_bytes: int
    next_visit: dict[str, dict[str, Estimate | None]]  # by method; empty without times
    next_visit_size: tuple[int, int]  # people and check-ins
    remarks: list[str]
    seed: int

    def gains(self, method: str, over: str) -> Floats:
        return np.asarray(self.scores[method][FIGURE] - self.scores[over][FIGURE])

    @property
    def advice(self) -> Advice:
        alone = estimate(self.scores["alone"][FIGURE]).mean
        return advise(estimate(self.gains(self.lead, "alone")), alone, self.people, self.scored)


def run_study(
    build: Build,
    split: Split,
    *,
    sample: int,
    runs: int = RUNS,
    extra: Mapping[str, Method] | None = None,
    seed: int = 0,
    report: Callable[[str], None] = lambda line: None,
) -> Study:
    """Everyone takes part in every fleet, but only `sample` of them train and are scored."""
    catalogue = build.pack.catalogue
    people, wanted = histories(catalogue, split.train), split.wanted
    names = generator(seed, "sample").permutation(list(wanted))[:sample].tolist()
    runner, fewer, remarks = Runs(build, people, wanted, seed), max(runs // 2, 2), []
    weighed = [runner.unshared.names.index(name) for name in names[:WEIGHED]]
    scores: dict[str, Scores] = {}
    traffic = {"alone": measure_traffic(runner.unshared, weighed)}

    def simulate(name: str, method: Method, count: int, each: int = 0) -> Fleet:
        report(f"Simulating {name}.")
        scores[name], fleet = runner.whole(method, names, count, each)
        if method.exchange == "tallies" and not fleet.tallies and len(people) >= MIN_CIRCLE:
            remarks.append(f"In {name} no circle made a tally in time, so its devices learned alone.")
        if not method.replayed and name != NO_NOISE:
            traffic[name] = measure_traffic(fleet, weighed)
        return fleet

    lead = "replay"
    try:
        deployed = simulate(lead, METHODS[lead], runs, SCORED_IN_A_RUN)
    except InputError as error:
        lead = "private"
        remarks.append(
            f"The deployed schedule cannot be replayed: {error}. This page leads with one round among full"
            " histories in its place, which a new fleet will fall short of."
        )
        deployed = simulate(lead, METHODS[lead], runs, SCORED_IN_A_RUN)
    scores["alone"] = runner.alone(names)
    simulate(NO_NOISE, METHODS[lead].with_epsilon(NOISELESS_EPSILON), runs, SCORED_IN_A_RUN)
    scores["popularity"] = score_runs([popularity(catalogue, people, names)], wanted)
    for name, method in ({name: METHODS[name] for name in OTHERS} | dict(extra or {})).items():
        if name not in scores and (lead == "replay" or not method.replayed):
            simulate(name, method, fewer)

    by_size = {}
    for size in (size for size in SIZES if size < len(people)):
        report(f"Simulating fleets of {size}.")
        by_size[size] = runner.smaller(METHODS[lead], size, runs, min(sample, SCORED_IN_A_SMALLER_FLEET))
    by_size[len(people)] = scores[lead], scores["alone"]

    by_epsilon, private = {}, METHODS["private"]
    for epsilon in EPSILONS:
        if epsilon == private.budget.total:
            by_epsilon[epsilon] = scores["private"]
        else:
            report(f"Simulating private at ε = {epsilon}.")
            by_epsilon[epsilon], _ = runner.whole(private.with_epsilon(epsilon), names, fewer)

    next_visit = {}
    if trial := choose_trial(catalogue, people, split.test, generator(seed, "trial")):
        report("Living through the next visits.")
        for name, fleet in ((lead, deployed), ("alone", runner.unshared)):
            next_visit[name] = trial.estimates(next_visits(fleet, trial.check_ins, progress=True))
        next_visit["frequency"] = trial.estimates(trial.by_frequency(people))

    return Study(
        city=build.pack.city,
        places=len(catalogue),
        people=len(people),
        check_ins=sum(map(len, people.values())),
        held_back=len(split.test),
        split=split.how,
        lengths=np.array([len(people[name].own) for name in wanted]),
        scored=len(names),
        lead=lead,
        scores=scores,
        by_size={size: pair for size, pair in by_size.items() if not np.isnan(pair[0][FIGURE]).all()},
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
