import json

import pytest
from click.testing import CliRunner

from deckg.cli import main
from tests.sdk.history.street import export, stay, swarm


@pytest.fixture
def run(device, tmp_path):
    def run(*arguments, answers=None, code=0):
        result = CliRunner().invoke(main, ["--home", tmp_path / "home", *map(str, arguments)], input=answers)
        assert result.exit_code == code, result.output
        return result.output

    return run


def test_check_in_history_and_undo(run):
    assert "Kappeli (kappeli)" in run("check-in", "KAPPELI", "--at", "2024-06-14T12:00+03:00")
    assert "2024-06-14 12:00  Kappeli" in run("history")
    assert "Kappeli" in run("undo")
    assert json.loads(run("history", "--json")) == []


def test_import_with_review(run, device, tmp_path):
    path = export(tmp_path, stay(3_030), stay(1_000), stay(2_010), swarm("Kämp", 4_000, at=1e9))
    output = run("import", path, "--review", answers="9\nno such place\nkiosk-b\n1\nq\n")
    assert "Added 4 of 4 visits" in output
    assert "there is no candidate 9" in output
    assert {visit.place_id for visit in device.history() if visit.confirmed} == {
        "kiosk-b",
        "lone",
        "hotel",
        None,
    }
    [left] = json.loads(run("doubts", "--json"))
    run("settle", left["id"], "--none")
    assert "Nothing to review" in run("import", "--review")
    assert json.loads(run("import", path, "--json"))["added"] == 0


def test_a_missing_file_is_one_line(run, tmp_path):
    [line] = run("import", tmp_path / "absent.json", code=1).splitlines()
    assert "absent.json: No such file" in line
