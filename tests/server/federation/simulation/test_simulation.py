from dataclasses import replace

import numpy as np
import pytest

from deckg.errors import InputError
from deckg_server.catalogue import CheckIns
from deckg_server.evaluation.metrics import places_by_person
from deckg_server.evaluation.splits import select, split
from deckg_server.federation.inputs.fields import Fields
from deckg_server.federation.inputs.plan import ModelKind, ModelSettings, Part, Privacy, Stars
from deckg_server.federation.network import training
from deckg_server.federation.simulation.scenario import FederationScenario, divide, run_scenario, usual_scale
from deckg_server.federation.simulation.study import Experiment, variants

SPECTRAL = FederationScenario(ModelSettings(ModelKind.SPECTRAL), None)


@pytest.fixture(scope="module")
def only_ids(village, check_ins):
    blank, nowhere = [""] * len(village), np.full(len(village), np.nan)
    fields = Fields.of(replace(village, categories=blank, brands=blank, lat=nowhere, lon=nowhere))
    return fields, CheckIns(check_ins.people, check_ins.places)


def test_with_ids_alone_both_models_rank_as_the_spectral_one(only_ids):
    both = run_scenario(*only_ids, (), FederationScenario(ModelSettings(), None))
    assert both.rankings() == run_scenario(*only_ids, (), SPECTRAL).rankings()


def test_a_member_with_ids_alone_lets_the_others_train(only_ids, monkeypatch):
    monkeypatch.setattr(training, "STEPS", (1, 1))
    scenario = FederationScenario(ModelSettings(dimension=4, rounds=2), None, 3)
    friends = [tuple(sorted(set(divide(*only_ids, scenario)[0].people))[:2])]
    models = run_scenario(*only_ids, friends, scenario).models
    assert [model.network is not None for model in models] == [True, False, False]


@pytest.mark.parametrize("privacy", [None, Privacy()])
@pytest.mark.parametrize("model", ModelKind)
def test_ids_alone_suffice(only_ids, monkeypatch, model, privacy):
    monkeypatch.setattr(training, "STEPS", (1, 1))
    fields, bare = only_ids
    outcome = run_scenario(
        fields, bare, (), FederationScenario(ModelSettings(model, dimension=8, rounds=2), privacy, 3)
    )
    rankings, visited = outcome.rankings(), places_by_person(bare)
    assert rankings.keys() == visited.keys()
    assert all(len(set(top) - visited[person]) == 20 for person, top in rankings.items())
    assert (outcome.prior is None) == (privacy is None)


@pytest.mark.parametrize("privacy", [None, Privacy()])
def test_members_with_one_check_in_each_still_finish(fields, privacy):
    check_ins = CheckIns(
        ["a", "b", "c"], ["p1", "p1", "p2"], np.array([1.0, 2, 3]), None, np.array([1.0, 2, 3])
    )
    rankings = run_scenario(
        fields, check_ins, (), FederationScenario(ModelSettings(rounds=2), privacy, 3)
    ).rankings()
    assert [len(top) for top in rankings.values()] == [20] * 3
    assert "p1" not in rankings["a"]


def test_homes_and_marked_places_are_never_recommended(village, check_ins):
    def recommended(places):
        return set().union(*run_scenario(Fields.of(places), check_ins, (), SPECTRAL).rankings().values())

    home, marked = sorted(recommended(village))[:2]
    categories = [
        "Home (private)" if id_ == home else path
        for id_, path in zip(village.ids, village.categories, strict=True)
    ]
    changed = replace(village, categories=categories, sensitive=np.array(village.ids) == marked)
    assert not {home, marked} & recommended(changed)


def test_the_order_of_rows_does_not_matter(fields, check_ins):
    backwards = CheckIns(*(column[::-1] for column in (check_ins.people, check_ins.places, check_ins.times)))
    forwards = replace(check_ins, ratings=None)
    assert (
        run_scenario(fields, backwards, (), SPECTRAL).rankings()
        == run_scenario(fields, forwards, (), SPECTRAL).rankings()
    )


def test_a_federation_beats_its_members_alone(town, residents):
    rated = replace(residents, ratings=Fields.of(town).rows(residents.places) % 5 + 1.0)
    experiment = Experiment(Fields.of(town), *split(replace(rated, times=None)), ())
    together, apart = experiment.measure(SPECTRAL), experiment.measure(replace(SPECTRAL, method="alone"))
    assert together.figures["ndcg@20"] > 1.1 * apart.figures["ndcg@20"]
    assert together.figures["rmse"] < 0.9 * apart.figures["rmse"]


def test_training_improves_on_the_spectral_start(town, residents):
    experiment = Experiment(Fields.of(town), *split(residents), ())
    both = FederationScenario(ModelSettings(dimension=8, rounds=5, neighbours=5), None, 3)
    trained, start = (experiment.measure(scenario).figures["ndcg@20"] for scenario in (both, SPECTRAL))
    assert trained > 1.03 * start


@pytest.mark.parametrize("how", ["random", "geography"])
def test_each_person_goes_whole_to_one_member(fields, check_ins, how):
    parts = divide(fields, check_ins, replace(SPECTRAL, split=how))
    assert sum(map(len, parts)) == len(check_ins)
    assert sum(len(set(part.people)) for part in parts) == len(set(check_ins.people))
    assert min(map(len, parts)) > 0


def test_too_few_people_or_members_are_refused(fields, check_ins):
    with pytest.raises(InputError, match="from 3 to 64 members, not 2"):
        divide(fields, check_ins, replace(SPECTRAL, members=2))
    with pytest.raises(InputError, match="only 1 people"):
        divide(fields, select(check_ins, np.arange(len(check_ins)) == 0), SPECTRAL)


def test_stray_ratings_do_not_stretch_the_scale():
    assert usual_scale(CheckIns([], [], ratings=np.array([1, 2, 3, 4, 5] * 9 + [80, np.nan]))) == Stars(1, 5)


def test_each_ablation_is_a_different_run():
    assert len(set(variants("ablations", SPECTRAL).values())) == len(Part)
