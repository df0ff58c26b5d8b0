import tempfile

from click.testing import CliRunner

from deckg_demo.cli import main
from deckg_server.simulation.town import generate_town, write_places


def test_the_terminal_tells_the_story_in_any_catalogue_and_leaves_nothing(tmp_path, monkeypatch):
    write_places(generate_town(150, seed=3), tmp_path / "village.csv")
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    result = CliRunner().invoke(
        main, ["--terminal", "--devices", "4", "--places", str(tmp_path / "village.csv")]
    )
    assert result.exit_code == 0, result.output
    assert "village: 150 places" in result.stderr
    story = [
        "circle of 3",
        ", alone:",
        "switched off",
        "A circle counts",
        "The tally spreads",
        "with the tally:",
        "% after",
    ]
    found = [result.stdout.index(part) for part in story]
    assert found == sorted(found)
    assert not list(scratch.glob("deckg-demo-*"))


def test_a_wrong_path_gets_one_line_and_makes_nothing(tmp_path):
    result = CliRunner().invoke(main, ["--places", str(tmp_path / "missing"), "--no-browser"])
    assert result.exit_code == 1
    assert "missing" in result.stderr
    assert result.stderr.count("\n") == 1
    assert not list(tmp_path.iterdir())
