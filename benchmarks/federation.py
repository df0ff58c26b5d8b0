"""The federation's figures that `deckg-server federate study` does not give.

    python -m benchmarks.federation ranks|biases|prior DATA_FOLDER

ranks   the spectral model at each rank, over three seeds, to find the best one
biases  the best bias-only model of the ratings, fitted on pooled data and tuned on the test part
prior   what a federation's noised result does for new devices, whose owners were not in it
"""

import itertools
import sys
from pathlib import Path

import numpy as np

from deckg.pack.catalogue import entity_keys
from deckg_server.build import build_city
from deckg_server.catalogue import CheckIns, Places, read_check_ins, read_places, vouch_for_all
from deckg_server.evaluation.metrics import Estimate, score, wanted_places
from deckg_server.evaluation.splits import select
from deckg_server.federation.inputs.fields import Fields, lookup
from deckg_server.federation.inputs.plan import ModelKind, ModelSettings, Privacy
from deckg_server.federation.simulation.scenario import FederationScenario, rating_errors, run_scenario
from deckg_server.federation.simulation.study import Experiment
from deckg_server.simulation.fleet import Fleet
from deckg_server.simulation.methods import METHODS
from deckg_server.simulation.people import histories


def ranks(places: Places, train: CheckIns, test: CheckIns) -> None:
    experiment = Experiment(Fields.of(places), train, test, ())
    for rank in (16, 32, 64, 128, 256):
        scenarios = (
            FederationScenario(ModelSettings(ModelKind.SPECTRAL, rank, seed=seed), None) for seed in range(3)
        )
        runs = [experiment.measure(scenario).figures for scenario in scenarios]
        print(
            rank, *(f"{name} {np.mean([run[name] for run in runs]):.4f}" for name in ("recall@20", "ndcg@20"))
        )


def biases(places: Places, train: CheckIns, test: CheckIns) -> None:
    assert train.ratings is not None and test.ratings is not None
    people, mean = sorted({*train.people, *test.people}), train.ratings.mean()
    person, place = lookup(people, train.people), lookup(places.ids, train.places)

    def shrunk(rows: np.ndarray, residuals: np.ndarray, count: int, prior: float) -> np.ndarray:
        return np.bincount(rows, residuals, count) / (np.bincount(rows, minlength=count) + prior)

    results = []
    for person_prior, place_prior in itertools.product((2, 5, 10, 20, 40), repeat=2):
        of_person = np.zeros(len(people))
        for _ in range(10):
            of_place = shrunk(place, train.ratings - mean - of_person[person], len(places), place_prior)
            of_person = shrunk(person, train.ratings - mean - of_place[place], len(people), person_prior)
        predicted = mean + of_person[lookup(people, test.people)] + of_place[lookup(places.ids, test.places)]
        results.append(rating_errors(predicted, test.ratings))
    print(*(f"{name} {min(result[name] for result in results):.4f}" for name in results[0]))


def prior(places: Places, train: CheckIns, test: CheckIns) -> None:
    outside = entity_keys(train.people) % 3 == 0
    federation = FederationScenario(ModelSettings(ModelKind.SPECTRAL), Privacy())
    result = run_scenario(Fields.of(places), select(train, ~outside), (), federation).prior
    assert result
    newcomers = select(train, outside)
    wanted, figures = wanted_places(newcomers, test), []
    for visitors in (None, result.visitors):
        build = build_city("City", places, visitors=visitors)
        fleet = Fleet(build, histories(build.pack.catalogue, newcomers), METHODS["alone"])
        figures.append(score(fleet.rankings(), wanted))
    print(len(wanted), "people")
    for name in ("recall@20", "ndcg@20"):
        without, with_prior = (each[name] for each in figures)
        print(
            f"{name} {without.mean():.4f} to {with_prior.mean():.4f}, by {Estimate.of(with_prior - without)}"
        )


if __name__ == "__main__":
    measurements = {"ranks": ranks, "biases": biases, "prior": prior}
    if len(sys.argv) != 3 or sys.argv[1] not in measurements:
        sys.exit(__doc__)
    folder = Path(sys.argv[2])
    tables = read_check_ins(folder / "train.csv.gz"), read_check_ins(folder / "test.csv.gz")
    measurements[sys.argv[1]](vouch_for_all(read_places(folder / "places.csv.gz")), *tables)
