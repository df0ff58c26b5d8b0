import json
from datetime import datetime

import pytest
from click.testing import CliRunner

from deckg.cli import main
from tests.sdk.history.street import export, spot, stay, swarm


@pytest.fixture
def run(device, tmp_path):
    def run(*arguments, answers=None, code=0):
        result = CliRunner().invoke(main, ["--home", tmp_path / "home", *map(str, arguments)], input=answers)
        assert result.exit_code == code, result.output
        return result.output

    return run


def test_a_date_alone_is_listed_without_a_time_of_day(run, tmp_path):
    (tmp_path / "a.csv").write_text("name,time\nKappeli,2024-06-14\nKappeli,2024-06-16T00:00+03:00\n")
    run("import", str(tmp_path / "a.csv"))
    midnight, day = run("history").splitlines()
    assert (midnight.split()[1:3], day.split()[1:3]) == (["2024-06-16", "00:00"], ["2024-06-14", "Kappeli"])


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


def test_a_name_needs_no_quotes(run):
    assert "(lone)" in run("check-in", "Café", "Yksin")
    assert "is hidden" in run("hide", "Café", "Yksin")
    assert "no longer" in run("unhide", "Café", "Yksin")
    assert "Erased 1 check-in" in run("forget", "Café", "Yksin")


def test_a_misspelt_name_gets_a_suggestion_and_no_check_in(run, device):
    assert "did you mean kappeli (Kappeli)" in run("check-in", "Kapeli", code=1)
    assert device.history() == []


@pytest.mark.parametrize("clock", ["18:00", "6pm", "6:00 PM"])
def test_a_time_of_day_is_today(run, clock):
    at = datetime.fromisoformat(json.loads(run("check-in", "kappeli", "--at", clock, "--json"))["at"])
    assert (at.hour, at.minute) == (18, 0)
    assert abs(at - datetime.now().astimezone()).days < 2


def test_a_position_the_wrong_way_round_is_refused(run, device):
    lat, lon = spot(0)
    assert "latitude first" in run("recommend", f"--near={lon},{lat}", code=1)
    assert "latitude first" in run("check-in", f"--position={lon},{lat}", code=1)
    run("check-in", "--position=48.85,2.35")  # on holiday
    assert len(device.history()) == 1
