import json
import subprocess
import sys
import tempfile
from urllib.request import ProxyHandler, Request, build_opener

import pytest
from click.testing import CliRunner

from deckg_demo.cli import main
from deckg_server.simulation.town import generate_town, write_places

PLAIN_INSTALL = """
import sys
sys.modules.update(dict.fromkeys(["deckg_server", "deckg_export", "torch", "duckdb", "scipy", "onnx", "h3"]))
from deckg_demo.cli import main
main()
"""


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
        "A circle forms (3",
        "spreads (4",
        "with the tally:",
        "% after",
    ]
    found = [result.stdout.index(part) for part in story]
    assert found == sorted(found)
    assert not list(scratch.glob("deckg-demo-*"))


def test_a_real_device_needs_only_the_sdk(device, tmp_path):
    command = [sys.executable, "-c", PLAIN_INSTALL, "--home", tmp_path / "home", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            address, _, key = process.stdout.readline().split()[4].partition("#")
            assert address.startswith("http://127.0.0.1:")
            assert len(key) > 20
            headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
            with build_opener(ProxyHandler({})).open(
                Request(f"{address}api/devices/me/view", b"{}", headers)
            ) as reply:
                assert len(json.load(reply)["picks"]) == 8
        finally:
            process.terminate()
    assert process.returncode == 0


@pytest.mark.parametrize(("option", "cause"), [("--home", "has no pack"), ("--places", "missing")])
def test_a_wrong_path_gets_one_line_and_makes_nothing(tmp_path, option, cause):
    result = CliRunner().invoke(main, [option, str(tmp_path / "missing"), "--no-browser"])
    assert result.exit_code == 1
    assert cause in result.stderr
    assert result.stderr.count("\n") == 1
    assert not list(tmp_path.iterdir())
