import dataclasses
import json
import re

import numpy as np
import pytest
from click.testing import CliRunner

from deckg.errors import InputError
from deckg.protocol.disclosures import SLOTS
from deckg.ranking.visits import Visits
from deckg_server.catalogue import CheckIns
from deckg_server.cli import main
from deckg_server.evaluation.metrics import Estimate, score
from deckg_server.evaluation.next_visit import NextVisits
from deckg_server.report.advice import advise
from deckg_server.report.holding_back import hold_back
from deckg_server.report.next_visit import Trial, choose_trial
from deckg_server.report.page import render
from deckg_server.report.runs import Runs
from deckg_server.report.scores import estimate
from deckg_server.report.study import NOISELESS_EPSILON, popularity, run_study
from deckg_server.report.traffic import measure_traffic
from deckg_server.simulation.fleet import Fleet
from deckg_server.simulation.methods import METHODS
from deckg_server.simulation.people import histories
from deckg_server.simulation.town import generate_residents, generate_town, write_check_ins, write_places


@pytest.fixture(scope="module")
def split(town):
    return hold_back(generate_residents(town, 36, 15), None)


@pytest.fixture(scope="module")
def study(built, split):
    return run_study(built, split, sample=12, runs=2)


def visits(pack, *rows):
    return Visits.at_places(
        pack.catalogue, np.array(rows), np.arange(len(rows), dtype=float), np.zeros(len(rows), int)
    )


def test_a_single_file_is_split_by_time(split):
    assert split.train.times.max() < split.test.times.min()
    assert len(split.test) == pytest.approx(0.2 * 36 * 15, abs=1)


def test_a_file_with_nothing_new_to_find_is_refused():
    with pytest.raises(InputError, match="nobody visits a new place in the latest 20%"):
        hold_back(CheckIns(["a"] * 10, ["p1"] * 10, np.arange(10.0)), None)


def test_a_sample_scores_what_the_whole_fleet_gives_those_people(built, split, study):
    runs = Runs(built, histories(built.pack.catalogue, split.train), split.wanted, 0)
    everyone = score(runs.fleet(METHODS["private"], 1).rankings(), split.wanted)["ndcg@20"]
    sampled = study.scores["private"]["ndcg@20"][1]
    scored = ~np.isnan(sampled)
    assert sampled[scored].any()
    assert sampled[scored].tolist() == everyone[scored].tolist()
    people = {tuple(np.isnan(scores["ndcg@20"]).all(axis=0)) for scores in study.scores.values()}
    assert [unscored.count(False) for unscored in people] == [12]
    assert (study.lead, list(study.by_size)) == ("replay", [32, 36])


def test_runs_differ_in_their_noise_and_the_noiseless_method_has_none(built, split):
    runs = Runs(built, histories(built.pack.catalogue, split.train), split.wanted, 0)

    def totals(method):
        return [sum(t.counts.sum() for t in runs.fleet(method, run).tallies.values()) for run in range(3)]

    exact = sum(map(len, runs.unshared.eligible))
    assert totals(METHODS["private"].with_epsilon(NOISELESS_EPSILON)) == [exact] * 3
    assert len(set(totals(METHODS["private"]))) > 1


@pytest.mark.parametrize(("people", "runs", "each_once"), [(1, 0, False), (0.3, 0.5, False), (1, 0.2, True)])
def test_an_interval_covers_both_the_people_and_the_runs(people, runs, each_once):
    rng, covered = np.random.default_rng(0), []
    for _ in range(400):
        values = rng.normal(0, people, 100) + rng.normal(0, runs, (8, 1)) + rng.normal(0, 1, (8, 100))
        if each_once:
            values[np.arange(100) % 8 != np.arange(8)[:, None]] = np.nan
        covered.append((found := estimate(values)).low < 0 < found.high)
    assert 0.92 <= np.mean(covered) <= 0.98


@pytest.mark.parametrize(
    ("gain", "people", "scored", "words"),
    [
        ((0.02, 0.01, 0.03), 500, 400, "Yes: sharing helps these people. Devices that share find 20% more"),
        ((-0.02, -0.03, -0.01), 500, 400, "do better alone"),
        ((0.001, -0.003, 0.005), 500, 400, "little difference"),
        ((0.005, -0.005, 0.015), 130, 100, "would take about 400 people"),
        ((0.02, 0.01, 0.03), 500, 12, "Too few people to tell"),
        ((0, 0, 0), 31, 31, "Too few people to share"),
    ],
)
def test_the_advice_claims_no_more_than_the_interval_allows(gain, people, scored, words):
    advice = advise(Estimate(*gain), 0.1, people, scored)
    assert words in f"{advice.answer} {advice.reason}"


def test_the_page_holds_the_figures_and_loads_nothing(study):
    page = render(dataclasses.replace(study, city="<script>alert(1)</script>")).decode()
    assert "&lt;script&gt;" in page
    assert not re.search(r"<script|<link|<img|src=|href=|url\(|@import", page)
    assert "a random sample of 12 is scored" in page
    assert page.count("<svg") == 11
    for scores in (*study.scores.values(), *study.by_epsilon.values()):
        assert all(f"<span>{np.nanmean(values):.3f} <small>" in page for values in scores.values())
    assert f"<span>{study.next_visit['replay']['acc@10'].mean:.3f} <small>" in page


def test_bytes_follow_the_protocols(built, split, study):
    alone, private, household = (study.traffic[name] for name in ("alone", "private", "household"))
    assert 8 * SLOTS < alone.sync_sent == private.sync_sent < 8 * SLOTS + 100
    assert alone.exchange_sent == alone.exchange_received == 0
    assert private.exchange_sent > 2 * 600 + 35 * 64  # the masked input, and two shares for each other member
    assert 0 < household.exchange_sent < study.traffic["paper"].exchange_sent
    pair = dict(list(histories(built.pack.catalogue, split.train).items())[:2])
    fleet = Fleet(built, pair, METHODS["household"])
    content = sum(array.nbytes for array in vars(fleet.gradients[1]).values())
    assert content < measure_traffic(fleet, [0]).exchange_received < content + 200


def test_popularity_counts_visitors_and_offers_only_new_places(pack):
    people = {"a": visits(pack, 1, 2), "b": visits(pack, 2, 3, 4, 4, 4), "c": visits(pack, 2, 3)}
    assert popularity(pack.catalogue, people, ["a"])["a"][:2] == [
        pack.catalogue.ids[3],
        pack.catalogue.ids[4],
    ]


def test_the_frequency_baseline_learns_as_it_goes(pack):
    people, ids = {"a": visits(pack, 1, 1, 2)}, pack.catalogue.ids
    test = CheckIns(
        ["a", "a", "a", "a", "stranger"], [ids[2], ids[5], ids[5], "gone", ids[1]], np.arange(5.0)
    )
    outcome = choose_trial(pack.catalogue, people, test, np.random.default_rng(0)).by_frequency(people)
    assert outcome.ranks.tolist() == [2, 0, 3]
    assert outcome.new.tolist() == [False, True, False]


def test_repeating_each_persons_check_ins_narrows_no_interval(pack):
    def estimate(each):
        trial = Trial(None, {name: visits(pack, *[1] * each) for name in "abcd"})
        return trial.estimates(NextVisits(np.repeat([1, 1, 1, 0], each), np.zeros(4 * each, bool)))["acc@1"]

    assert estimate(1) == estimate(20)
    assert estimate(20).mean == 0.75


def test_a_tiny_fleet_without_times_is_told_what_is_missing(built):
    split = hold_back(CheckIns(["a", "a"], ["p1", "p2"]), CheckIns(["a"], ["p3"]))
    page = render(run_study(built, split, sample=10, runs=2)).decode()
    for remark in ("Too few people to share", "cannot be replayed", "check-ins with times"):
        assert remark in page
    assert not re.search(r"\b(nan|inf)\b", page)


def test_the_command_reports_on_one_file_and_overwrites_no_input(tmp_path):
    town, places, file = generate_town(100), tmp_path / "places.csv", tmp_path / "visits.csv"
    write_places(town, places)
    write_check_ins(generate_residents(town, 4, 15), file)

    def simulate(report):
        options = ["--places", places, "--checkins", file, "--report", report, "--epsilon", 3, "--json"]
        options += ["--runs", 2]
        return CliRunner().invoke(main, map(str, ["simulate", *options]))

    assert "would overwrite" in simulate(file).output
    result = simulate(tmp_path / "report.html")
    assert result.exit_code == 0, result.output
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "the latest 20% of the file" in page
    assert (
        f"{json.loads(result.stdout)['recall@20']['mean']:.3f}" in page.split("private, ε 3</span>")[1][:400]
    )
