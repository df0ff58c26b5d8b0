import json
import random
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from deckg.pack.catalogue import Edge
from deckg.ranking.recommender import Recommender
from deckg.store.check_ins import local_time
from deckg_server.cli import main
from deckg_server.evaluation.metrics import Estimate, score, wanted_places
from deckg_server.evaluation.next_visit import next_visits, query_at
from deckg_server.evaluation.splits import select, split
from deckg_server.simulation.fleet import Fleet
from deckg_server.simulation.literal_decoys import LiteralDecoys
from deckg_server.simulation.methods import METHODS
from deckg_server.simulation.people import histories
from deckg_server.simulation.real import real_device
from deckg_server.simulation.replay import Replay
from deckg_server.simulation.town import generate_residents, write_check_ins, write_places


@pytest.mark.parametrize("method", ["private", "paper", "alone", "household", "lan"])
def test_a_real_device_given_the_same_ranks_the_same(built, people, city, tmp_path, method):
    fleet = Fleet(built, people, replace(METHODS[method], trusting=False))  # as no real device is
    for number in range(3):
        time, offset = fleet.visits[number].times[-1] + 3600, int(fleet.visits[number].offsets[-1])
        soon, query = local_time(time, offset), query_at(built.pack.catalogue, time, offset)
        recommender = Recommender(fleet.paired_inputs(number), fleet.learned(number))
        rows = recommender.ranking(replace(query, new_only=True))
        with real_device(fleet, number, tmp_path / str(number), city.pack_bytes()) as device:
            device.refine()
            picks = device.recommend(20, at=soon, new_only=True)
            assert [pick.place.id for pick in picks] == [built.pack.catalogue.ids[row] for row in rows]


def test_alone_a_device_is_untouched_by_other_histories(built, people):
    name, visits = next(iter(people.items()))
    crowded, lonely = (
        Fleet(built, fleet, METHODS["alone"]).rankings([0]) for fleet in (people, {name: visits})
    )
    assert crowded == lonely


def test_learning_together_beats_learning_alone(built, residents):
    train, test = split(residents, 0.4)
    people, wanted = histories(built.pack.catalogue, train), wanted_places(train, test)
    recall = {
        method: score(Fleet(built, people, METHODS[method]).rankings(), wanted)["recall@20"]
        for method in ("alone", "private", "paper")
    }
    assert Estimate.of(recall["private"] - recall["alone"]).low > 0
    assert Estimate.of(recall["paper"] - recall["alone"]).low > 0


def test_forked_workers_rank_as_one_process_does(built, people, monkeypatch):
    fleet = Fleet(built, people, METHODS["private"])
    single = fleet.rankings(range(10))
    monkeypatch.setattr("deckg_server.simulation.parallel.MIN_ROWS_EACH", 2)
    assert fleet.rankings(range(10)) == single


def test_neither_the_test_file_nor_the_order_of_rows_changes_a_ranking(town, tmp_path):
    train, test = split(generate_residents(town, 35, 30))
    write_places(town, tmp_path / "places.csv")
    write_check_ins(train, tmp_path / "train.csv")
    write_check_ins(test, tmp_path / "test.csv")

    def simulate(*more):
        files = ["--places", tmp_path / "places.csv", "--checkins", tmp_path / "train.csv"]
        result = CliRunner().invoke(
            main, map(str, ["simulate", *files, "--rankings", tmp_path / "out.csv", *more])
        )
        assert result.exit_code == 0, result.output
        return (tmp_path / "out.csv").read_text(), result.stdout

    plain, _ = simulate()
    for name in ("places.csv", "train.csv"):
        header, *rows = (tmp_path / name).read_text().splitlines()
        random.Random(0).shuffle(rows)
        (tmp_path / name).write_text("\n".join([header, *rows]))
    scored, printed = simulate("--test", tmp_path / "test.csv", "--json")
    assert scored == plain
    assert plain.count("\n") == 1 + 35 * 20
    assert json.loads(printed)["recall@20"]["mean"] > 0


def test_a_replay_spends_each_place_once_and_never_before_its_visit(built, town):
    people = histories(built.pack.catalogue, generate_residents(town, 60, 200))
    replay = Replay(built, people, METHODS["replay"])
    assert len(replay.tallies) >= 2
    for device, visits in enumerate(replay.visits):
        spent = np.concatenate(list(replay.inputs(device).contributed.values()))
        assert len(set(spent)) == len(spent)
        assert set(spent) <= set(replay.eligible[device])
        assert set(spent) <= set(visits.places[visits.times <= replay.lives[device].last_input])


def test_next_visits_are_foreseen_and_new_places_are_scored_apart(built, residents):
    few = select(residents, np.isin(residents.people, ["resident-1", "resident-2", "resident-3"]))
    train, test = split(few)
    visits = next_visits(Fleet(built, histories(built.pack.catalogue, train), METHODS["alone"]), test)
    assert len(visits.ranks) == len(test)
    assert visits.figures()["acc@10"].mean() > 0.3 > visits.figures(new_only=True)["acc@1"].mean()
    assert len(visits.among_new) == visits.new.sum() > 0
    assert visits.all_figures()["next new place mrr"].mean() > visits.all_figures()["next new mrr"].mean()


def test_literal_decoys_follow_equation_4(pack):
    categories = pack.catalogue.edges[Edge.CATEGORY]
    others = np.flatnonzero(categories == categories[0])[1:]
    odds = np.exp(4 * pack.vectors(others) @ pack.vectors(np.array([0]))[0])
    decoys = LiteralDecoys(pack, 4).draw(np.zeros(20_000, int), np.random.default_rng(0))
    assert set(decoys) <= set(others)
    assert np.bincount(decoys, minlength=600)[others] / 20_000 == pytest.approx(odds / odds.sum(), abs=0.01)


@pytest.mark.parametrize("total", [0, 1, 4, 8])
def test_a_method_can_be_given_any_epsilon(total):
    assert METHODS["private"].with_epsilon(total).budget.total == pytest.approx(total)
