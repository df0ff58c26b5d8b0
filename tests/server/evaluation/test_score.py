import json
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

from deckg_server.cli import main


@pytest.fixture(autouse=True)
def tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("train.csv").write_text("user_id,place_id\na,home\nb,home\nc,home\n")
    Path("test.csv").write_text("user_id,place_id\na,x\na,y\nb,x\nc,y\nstranger,x\n")
    Path("ours.csv").write_text("user_id,rank,place_id\na,10,x\na,1,home\na,2,z\na,3,z\nb,1,x\n")


def score(*arguments):
    return CliRunner().invoke(main, ["score", "--train=train.csv", "--test=test.csv", "-k2", *arguments])


def test_own_and_repeated_places_take_no_rank_and_unranked_people_score_nothing():
    result = score("ours.csv", "--json")
    (ours,) = json.loads(result.stdout)
    second = 1 / np.log2(3)
    assert (ours["people"], ours["unranked"]) == (3, 1)
    assert ours["figures"]["recall@2"]["mean"] == pytest.approx((0.5 + 1 + 0) / 3)
    assert ours["figures"]["ndcg@2"]["mean"] == pytest.approx((second / (1 + second) + 1 + 0) / 3)
    assert "no ranking for 1 people" in result.stderr


def test_a_file_of_scores_is_compared_person_by_person():
    Path("theirs.csv").write_text("User;Item;Score\na;z;0,1\na;x;0,9\na;y;0,5\nb;x;1\nc;z;2\nc;y;1\n")
    difference = json.loads(score("ours.csv", "theirs.csv", "--json").stdout)[1]["differences"]["recall@2"]
    margin = 1.96 * np.std([0.5, 0, 1], ddof=1) / 3**0.5
    assert difference == pytest.approx({"mean": 0.5, "low": 0.5 - margin, "high": 0.5 + margin})
    assert "Difference from ours.csv" in score("ours.csv", "theirs.csv").stdout


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("user_id,place_id\na,x\n", "needs a header"),
        ("user_id,rank,place_id\na,,x\n", "line 2: the rank is missing"),
        ("user_id,rank,place_id\n0,1,x\n", "none of the people"),
        ("user_id,rank,place_id\na,1,0\n", "none of the places"),
    ],
)
def test_a_file_that_does_not_fit_is_refused(text, message):
    Path("theirs.csv").write_text(text)
    result = score("theirs.csv")
    assert result.exit_code == 1
    assert message in result.stderr
