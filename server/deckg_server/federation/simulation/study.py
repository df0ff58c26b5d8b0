"""The paper's experiments (§5.2), each as a list of variations on one scenario."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from msgspec import structs

from deckg.arrays import Floats
from deckg.errors import InputError
from deckg.pack.catalogue import entity_keys
from deckg_server.catalogue import CheckIns
from deckg_server.evaluation.metrics import Estimate, score, wanted_places, without_visited
from deckg_server.evaluation.splits import select
from deckg_server.federation.inputs.fields import Fields
from deckg_server.federation.inputs.plan import ModelKind, Part, Privacy
from deckg_server.federation.network.graph import CANDIDATES
from deckg_server.federation.simulation.next_check_ins import NextVisitTrial
from deckg_server.federation.simulation.scenario import FederationScenario, run_scenario, usual_scale

CUTS = 5, 10, 20, 40  # the paper's K
FIGURES = *(f"recall@{cut}" for cut in CUTS), "ndcg@20"
NEXT_VISIT_STUDIES = "temporal", "moment"
Figures = dict[str, float]


@dataclass(frozen=True)
class Row:
    study: str
    variant: str
    figures: Figures  # means over seeds
    changes: dict[str, Estimate]  # from the study's first row, person by person


@dataclass(frozen=True, eq=False)
class Measurement:
    by_person: dict[str, Floats]
    rating_errors: Figures

    @property
    def figures(self) -> Figures:
        return {name: float(values.mean()) for name, values in self.by_person.items()} | self.rating_errors


def _with(scenario: FederationScenario, **settings: object) -> FederationScenario:
    return replace(scenario, settings=structs.replace(scenario.settings, **settings))


def _without(scenario: FederationScenario, *parts: Part) -> FederationScenario:
    return _with(scenario, without=parts)


def variants(study: str, base: FederationScenario) -> dict[str, FederationScenario]:
    """`base` has exact totals."""
    pooled = replace(base, method="pooled")
    match study:
        case "models":
            return {model.value: _with(base, model=model) for model in ModelKind}
        case "ablations":
            apart = Part.PERSONALISATION, Part.MOMENT  # the moment plays no part in finding new places
            parts = {f"no {part}": _without(base, part) for part in Part if part not in apart}
            return {"whole": base, **parts, "plain averaging": _without(base, Part.PERSONALISATION)}
        case "temporal":
            timeless = _without(base, Part.TEMPORAL, Part.MOMENT)
            return {"no time": timeless, "temporal module": _without(base, Part.MOMENT)}
        case "moment":
            return {"whole": base} | {
                f"no {part}": _without(base, part) for part in (Part.TEMPORAL, Part.MOMENT)
            }
        case "friends":
            return {f"no {Part.PEOPLE}": _without(base, Part.PEOPLE), "whole": base}
        case "public":
            ratios = 0.25, 0.5, 0.75, 1.0
            federated = {f"federated, {ratio:g}": _with(base, public=ratio) for ratio in ratios}
            return federated | {f"central, {ratio:g}": _with(pooled, public=ratio) for ratio in ratios}
        case "sweeps":
            values = {"dimension": (8, 32, 64), "drop_node": (0, 0.25, 0.5), "neighbours": (5, 20, 40)}
            return {
                f"{name} {value}": _with(base, **{name: value}) for name in values for value in values[name]
            }
    noised = {f"ε {epsilon}": replace(base, privacy=Privacy(epsilon)) for epsilon in (1, 4, 16)}
    alone = replace(base, method="alone")
    return {
        "alone": alone,
        "alone, spectral": _with(alone, model=ModelKind.SPECTRAL),
        **noised,
        "exact": base,
        "pooled": pooled,
    }


@dataclass(frozen=True, eq=False)
class Experiment:
    fields: Fields
    train: CheckIns
    test: CheckIns
    friends: Sequence[tuple[str, str]]
    sample: int = 5_000  # of the test check-ins, in a study of the next visit

    def run(self, studies: Sequence[str], base: FederationScenario, seeds: int) -> Iterator[Row]:
        if "friends" in studies and not self.friends:
            raise InputError("the study of friends needs --friends")
        if base.settings.model is ModelKind.SPECTRAL and {"friends", *NEXT_VISIT_STUDIES} & set(studies):
            raise InputError("only the network uses time and friends; leave out --model spectral")
        discovery, next_visit = cache(self.measure), cache(self.measure_next_visit)
        for study in studies:
            measure, first = next_visit if study in NEXT_VISIT_STUDIES else discovery, None
            for variant, scenario in variants(study, base).items():
                runs = [measure(_with(scenario, seed=base.settings.seed + seed)) for seed in range(seeds)]
                figures = {
                    name: float(np.mean([run.figures[name] for run in runs])) for name in runs[0].figures
                }
                means = {
                    name: np.mean([run.by_person[name] for run in runs], axis=0) for name in runs[0].by_person
                }
                first = first or means
                changes = {name: Estimate.of(values - first[name]) for name, values in means.items()}
                yield Row(study, variant, figures, changes)

    def measure(self, scenario: FederationScenario) -> Measurement:
        train, settings = self.train, scenario.settings
        if scenario.method == "pooled":  # a central party never gets the other interactions
            pairs = zip(train.people, train.places, strict=True)
            coins = entity_keys(f"public:{settings.seed}:{person}:{place}" for person, place in pairs)
            train, scenario = select(train, coins <= settings.public * 2.0**64), _with(scenario, public=1.0)
        outcome = run_scenario(self.fields, train, self.friends, scenario)
        rankings = without_visited(outcome.rankings(CANDIDATES), self.train)
        scores = score(rankings, wanted_places(self.train, self.test), CUTS)
        return Measurement({name: scores[name] for name in FIGURES}, outcome.rating_errors(self.test))

    def measure_next_visit(self, scenario: FederationScenario) -> Measurement:
        trial = NextVisitTrial.of(self.fields, self.train, self.test, usual_scale(self.train), self.sample)
        outcome = run_scenario(self.fields, self.train, self.friends, scenario)
        return Measurement(trial.figures(outcome.models), {})
