"""The manual's command lines, typed in as they stand, in a few streets of made-up Helsinki.

Only the network differs: what listens is kept to loopback. tests/shipping covers the lines that install.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import osmium
import pytest
from click.testing import CliRunner

import deckg.cli
import deckg_server.cli
from tests.manual import commands

MAINS = {"deckg": deckg.cli.main, "deckg-server": deckg_server.cli.main}
ON_LOOPBACK = {"serve": ["--host=127.0.0.1", "--port=0"], "run": ["--host=127.0.0.1"], "pair": []}
PLACES = [
    ("Kappeli", "restaurant", 60.1676, 24.9503),
    ("Ateneum", "arts_centre", 60.1702, 24.9450),
    ("Cafe Ekberg", "cafe", 60.1510, 24.9010),
    ("R-kioski", "cafe", 60.1701, 24.9441),
    *((f"Kulma {n}", ("cafe", "pub", "library")[n % 3], 60.16 + n / 4000, 24.93) for n in range(40)),
]
VISIT = {
    "startTime": "2024-06-15T12:00:00.000+03:00",
    "endTime": "2024-06-15T13:00:00.000+03:00",
    "visit": {"topCandidate": {"placeLocation": {"latLng": "60.1702°, 24.9450°"}}},
}


class Reader(ExitStack):
    """Types lines into terminals. `words` are what the docs' capitals stand for."""

    def __init__(self, folder):
        super().__init__()
        self.folder, self.words = folder, {}

    def type(self, line, machine="pi"):
        """What the command prints; of one that keeps running, its first two lines or its first log line."""
        program, *arguments = (self.words.get(word, word).replace("~", str(self.folder)) for word in line)
        home = {"DECKG_HOME": str(self.folder / machine)}
        if arguments[0] in ("serve", "run") or arguments == ["pair"]:
            for_peers = ["--peer-host=127.0.0.1"] * ((program, arguments[0]) == ("deckg", "serve"))
            return self._leave_running(program, arguments + ON_LOOPBACK[arguments[0]] + for_peers, home)
        result = CliRunner().invoke(MAINS[program], arguments, input="1\n", env=home, catch_exceptions=False)
        assert result.exit_code == 0, (line, result.output)
        if arguments[0] == "invite":
            self.words["LINK"] = result.stdout.strip()
        return result.stdout

    def _leave_running(self, program, arguments, home):
        main = f"from {program.replace('-', '_')}.cli import main; main()"
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        process = subprocess.Popen([sys.executable, "-c", main, *arguments], env=os.environ | home, **output)
        self.enter_context(process)
        self.callback(process.terminate)
        said = ""
        for line in process.stdout:
            said += line
            if offer := re.match(r"  deckg pair (\S+) (\S+)", line):
                self.words["NAME"], self.words["CODE"] = offer.groups()
            if offer or "serving" in line.lower() or (arguments[0] == "run" and "is online" in line):
                return said
        pytest.fail(said)

    def wait_for(self, machine, text, count=1):
        deadline = time.monotonic() + 200
        while self.type(["deckg", "peers"], machine).count(text) < count:
            assert time.monotonic() < deadline, text
            time.sleep(0.2)


@pytest.fixture
def reader(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with osmium.SimpleWriter("extract.osm.pbf") as extract:
        for number, (name, amenity, lat, lon) in enumerate(PLACES, 1):
            tags = {"name": name, "amenity": amenity}
            extract.add_node(osmium.osm.mutable.Node(id=number, location=(lon, lat), tags=tags))
    (tmp_path / "Timeline.json").write_text(json.dumps({"semanticSegments": [VISIT]}))
    with Reader(tmp_path) as reader:
        yield reader


def test_the_readme_leads_to_a_running_device(reader):
    said = {line[1]: reader.type(line) for line in commands("README.md")}
    assert said["recommend"].count("Food > Café") == 10
    assert "http://127.0.0.1" in said["connect"]


def test_the_first_pages_lead_to_an_owners_app_and_to_an_exchange(reader):
    *lines, offer, accept, visit, new, together = commands("docs/operator/README.md")
    for line in lines:
        for machine in ["first", "second"] if line[0] == "deckg" else ["laptop"]:
            reader.type(line, machine)
    follow_the_owners_pages(reader, "third")

    reader.wait_for("second", "127.0.0.1", 2)
    assert "Ekberg" not in reader.type(new, "second")
    reader.type(visit, "first")  # ahead of its turn, so as not to wait for the second exchange
    reader.type(offer, "first")
    reader.type(accept, "second")
    for machine in ("first", "second"):
        reader.wait_for(machine, "paired, exchanged")
    name = reader.words["NAME"]
    assert re.search(rf"Ekberg .* {name} goes here", reader.type(new, "second"))
    assert re.search(rf"Kappeli .* You and {name} both go here", reader.type(together, "second"))


def follow_the_owners_pages(reader, machine):
    shutil.copy("town/city.pack", ".")
    said = {line[1]: reader.type(line, machine) for line in commands("docs/owner/README.md")}
    assert "http://127.0.0.1" in said["connect"]
    for page in ("requests.md", "history.md", "sharing.md"):
        for line in commands(f"docs/owner/{page}"):
            if line[1] != "import" and "approve" not in line:  # these need an archive, and a real network
                reader.type(line, machine)
    history = reader.type(["deckg", "history"], machine)
    assert all(name in history for name in ("Kappeli", "Ateneum", "R-kioski", "Blue Kiosk"))


def test_the_operators_commands_run(reader):
    for line in commands("docs/operator/README.md")[:3]:
        reader.type(line)
    reader.words["lusab-tirog"] = reader.words["LINK"]  # no device has joined, so revoke the invite
    for line in commands("docs/operator/server.md"):
        if "--checkins" not in line:
            reader.type(line)
    assert Path("restored-town/city.key").read_bytes() == Path("town/city.key").read_bytes()
