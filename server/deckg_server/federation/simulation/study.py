"""The paper's experiments (§5.2), each as a list of variations on one scenario."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from msgspec import structs

from deckg.arrays import Floats
from deckg.pack.catalogue import entity_keys
from deckg_server.catalogue import CheckIns
from deckg_server.evaluation.metrics import Estimate, places_by_person, score, wanted_places
from deckg_server.evaluation.splits import select
from deckg_server.federation.inputs.fields import Fields
from deckg_server.federation.inputs.plan import ModelKind, Part, Privacy
from deckg_server.federation.network.graph import CANDIDATES
from deckg_server.federation.simulation.scenario import FederationScenario, run_scenario

CUTS = 5, 10, 20, 40  # the paper's K
FIGURES = *(f"recall@{cut}" for cut in CUTS), "ndcg@20"
Figures = dict[str, float]


@dataclass(frozen=True)
class Row:
    study: str
    variant: str
    figures: Figures  # means over seeds
    change: Estimate  # in NDCG@20 from the study's first row, person by person


@dataclass(frozen=True, eq=False)
class Measurement:
    figures: Figures
    ndcg: Floats  # (people,)


def _with(scenario: FederationScenario, **settings: object) -> FederationScenario:
    return replace(scenario, settings=structs.replace(scenario.settings, **settings))


def variants(study: str, base: FederationScenario) -> dict[str, FederationScenario]:
    """`base` has exact totals."""
    pooled = replace(base, method="pooled")
    match study:
        case "models":
            return {model.value: _with(base, model=model) for model in ModelKind}
        case "ablations":
            parts = {
                f"no {part}": _with(base, without=(part,))
                for part in Part
                if part is not Part.PERSONALISATION
            }
            return {"whole": base, **parts, "plain averaging": _with(base, without=(Part.PERSONALISATION,))}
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

    def run(self, studies: Sequence[str], base: FederationScenario, seeds: int) -> Iterator[Row]:
        measure = cache(self.measure)
        for study in studies:
            first = None
            for variant, scenario in variants(study, base).items():
                runs = [measure(_with(scenario, seed=base.settings.seed + seed)) for seed in range(seeds)]
                figures = {
                    name: float(np.mean([run.figures[name] for run in runs])) for name in runs[0].figures
                }
                ndcg = np.mean([run.ndcg for run in runs], axis=0)
                first = ndcg if first is None else first
                yield Row(study, variant, figures, Estimate.of(ndcg - first))

    def measure(self, scenario: FederationScenario) -> Measurement:
        train, settings = self.train, scenario.settings
        if scenario.method == "pooled":  # a central party never gets the other interactions
            pairs = zip(train.people, train.places, strict=True)
            coins = entity_keys(f"public:{settings.seed}:{person}:{place}" for person, place in pairs)
            train, scenario = select(train, coins <= settings.public * 2.0**64), _with(scenario, public=1.0)
        outcome = run_scenario(self.fields, train, self.friends, scenario)
        visited, wanted = places_by_person(self.train), wanted_places(self.train, self.test)
        rankings = {
            person: [place for place in places if place not in visited[person]]
            for person, places in outcome.rankings(CANDIDATES).items()
        }
        scores = score(rankings, wanted, CUTS)
        figures = {name: float(scores[name].mean()) for name in FIGURES}
        return Measurement(figures | outcome.rating_errors(self.test), scores["ndcg@20"])
