import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from deckg.errors import PrivacyError
from deckg_server.cli import main
from deckg_server.federation.network import training
from deckg_server.federation.prior import read_prior
from deckg_server.simulation.town import write_check_ins, write_places

DATA = "--places", "places.csv", "--checkins", "check-ins.csv"


@pytest.fixture(autouse=True)
def files(village, check_ins, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_places(village, Path("places.csv"))
    write_check_ins(check_ins, Path("check-ins.csv"))


def federate(*arguments, code=0):
    result = CliRunner().invoke(main, ["federate", *arguments], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result.stderr if code else result.stdout


def test_check_counts_what_matches():
    Path("check-ins.csv").write_text("user_id,place_id\na,p1\na,p1\na,gone\nb,gone\n")
    assert federate("check", *DATA).splitlines() == [
        "2 of 4 check-ins match (50.0%).",
        "1 of 2 people match (50.0%).",
        "1 of 2 places match (50.0%).",
        "The commonest unknown places: gone",
    ]


def test_simulate_adds_noise_by_default_and_writes_its_results(fields):
    output = federate(
        "simulate", *DATA, "--model=spectral", "--rankings=top.csv", "--prior=prior.json", "--json"
    )
    assert json.loads(output) == {"people": 60, "privacy": {"epsilon": 4}}
    assert len(Path("top.csv").read_text().splitlines()) == 1 + 60 * 20
    assert len(read_prior(Path("prior.json"))) == np.count_nonzero(~fields.withheld)


def test_a_simulated_member_recommends_what_the_rankings_hold():
    federate("simulate", *DATA, "--model=spectral", "--rankings=top.csv", "--folders=members")
    lines = Path("members/member-2/rankings.csv").read_text().splitlines()
    assert set(lines) < set(Path("top.csv").read_text().splitlines())
    person, *_ = lines[1].split(",")
    picks = json.loads(federate("recommend", "members/member-2", "--person", person, "--json"))
    rows = [f"{person},{rank},{pick['place_id']},{pick['score']:.4f}" for rank, pick in enumerate(picks, 1)]
    assert lines[:21] == ["user_id,rank,place_id,score", *rows]
    assert "no person" in federate("recommend", "members/member-1", "--person", person, code=1)

    Path("mine.csv").write_text("Code\np1\np2\n")
    table = federate("recommend", "members/member-1", "--history=mine.csv", "--column=place_id=Code", "-n3")
    header, *picks = table.splitlines()
    assert (header.split(), len(picks)) == (["Rank", "Place", "Name", "Category", "Score"], 3)


@pytest.mark.parametrize(("privacy", "count"), [(None, 2.5), ({"epsilon": 4}, 2)])
def test_an_exact_result_is_no_prior(privacy, count):
    Path("prior.json").write_text(json.dumps({"format": 1, "privacy": privacy, "visitors": {"p1": count}}))
    with pytest.raises(PrivacyError, match="exact totals"):
        read_prior(Path("prior.json"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--exact", "--prior=prior.json"], "only a federation with noise"),
        (["--exact", "--epsilon=1"], "give one or the other"),
        (["--members=2"], "from 3 to 64 members"),
        (["--epsilon=nan"], "ε must be from"),
        (["--dimension=7"], "multiple of 2"),
        (["--rankings=nowhere/top.csv"], "there is no folder nowhere"),
        (["--rankings=./check-ins.csv"], "would overwrite check-ins.csv"),
        (["--rankings=out", "--prior=out"], "the prior would overwrite out"),
    ],
)
def test_bad_options_get_one_line(options, message):
    (line,) = federate("simulate", *DATA, *options, code=1).splitlines()
    assert message in line


def test_study_prints_a_row_for_each_variant():
    rows = json.loads(federate("study", "public", *DATA, "--model=spectral", "--members=3", "--json"))
    recall = {row["variant"]: row["figures"]["recall@20"] for row in rows}
    assert len(recall) == 8
    assert recall["central, 0.25"] < recall["central, 1"] == pytest.approx(recall["federated, 1"], abs=0.01)


def test_the_study_of_time_is_scored_on_the_next_visit(monkeypatch):
    monkeypatch.setattr(training, "STEPS", (1, 1))
    quick = "--members=3", "--rounds=1", "--dimension=4", "--neighbours=2", "--sample=10"
    header, *rows = federate("study", "temporal", *DATA, *quick).splitlines()
    assert "change in mrr" in header
    assert [row.split("  ")[1] for row in rows] == ["no time", "temporal module"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["friends"], "needs --friends"),
        (["temporal", "--model=spectral"], "only the network"),
        (["moment", "--column=time="], "needs times"),
    ],
)
def test_a_study_that_could_show_nothing_is_refused(options, message):
    assert message in federate("study", *options, *DATA, code=1)


@pytest.mark.parametrize(
    ("terms", "message"), [("--exact", "agree with --exact"), ("--epsilon=8", "--epsilon 8")]
)
def test_a_member_refuses_terms_that_it_has_not_agreed_to(terms, message):
    for name in "abc":
        federate("init", name)
    cards = [f"{name}/card.json" for name in "abc"]
    federate("plan", "hub", *cards, "--places=places.csv", "--address=127.0.0.1:9092", terms)
    assert message in federate("member", "a", "--plan=hub/plan.json", *DATA, "--rankings=top.csv", code=1)


def test_a_restored_member_stops_before_it_connects():
    for name in "abc":
        federate("init", name)
    federate("plan", "hub", *(f"{name}/card.json" for name in "abc"), *DATA[:2], "--address=127.0.0.1:9092")
    shutil.copytree("a", "restored")
    member = "member", "restored", "--plan=hub/plan.json", *DATA, "--rankings=top.csv"
    assert "federate recover restored" in federate(*member, code=1)
    assert "--moved" in federate("recover", "restored", code=1)
    assert "spent ε 4" in federate("recover", "restored", "--spent=4")
    assert "add up to ε 8" in federate(*member, code=1)


def test_a_deployment_must_vouch_for_bare_ids_and_a_simulation_need_not(village):
    Path("places.csv").write_text("place_id\n" + "\n".join(village.ids))
    federate("simulate", *DATA, "--model=spectral")
    assert "at withheld places" in federate("check", *DATA)
    assert "at withheld places" not in federate("check", *DATA, "--vouch=all")
    for name in "abc":
        federate("init", name)
    plan = (
        "plan",
        "hub",
        *(f"{name}/card.json" for name in "abc"),
        DATA[0],
        DATA[1],
        "--address=127.0.0.1:9092",
    )
    assert "--vouch all" in federate(*plan, code=1)
    federate(*plan, "--vouch=all")
    assert "--vouch all" in federate(
        "member", "a", "--plan=hub/plan.json", *DATA, "--rankings=top.csv", code=1
    )


@pytest.mark.timeout(1200)  # mostly waiting for SuperNodes to poll
def test_three_supernodes_survive_kills_and_match_the_simulation():
    if subprocess.run("unshare --map-root-user --net ip link set lo up", shell=True).returncode:
        pytest.skip("needs a network namespace")
    script = Path(__file__).parents[3] / "benchmarks" / "federation_deployment.py"
    command = [sys.executable, script, "places.csv", "check-ins.csv", "--model=network", "--rounds=2"]
    figures = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    assert (figures["ranks"], figures["different"]) == (60 * 20, 0)
