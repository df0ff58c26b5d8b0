"""Virtual environments outside the checkout, as users make them."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
LOCK = ROOT / "constraints.txt"
SERVER_LIBRARIES = {"duckdb", "flwr", "h3", "onnx", "osmium", "scipy", "torch"}


def uv(*arguments):
    command = [sys.executable, "-m", "uv", "--quiet", *arguments]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def build_wheel(folder):
    """uv builds the sdist and then the wheel from it, so what either lacks is missing here."""
    uv("build", ROOT, "--out-dir", folder, "--python", sys.executable)
    (wheel,) = folder.glob("*.whl")
    return wheel


class Environment:
    def __init__(self, folder, python=sys.executable):
        self.folder = folder
        uv("venv", folder, "--python", python, "--no-project")

    def install(self, requirement, *options):
        """Leaves only what `requirement` asks for, and gives the names of those packages."""
        here = "--python", self.folder
        uv("pip", "install", *here, "--exact", "--reinstall-package=deckg", requirement, *options)
        return {package["name"] for package in json.loads(uv("pip", "list", *here, "--format=json"))}

    def start(self, line, cwd):
        program, *arguments = shlex.split(line)
        return subprocess.Popen(
            [self.folder / "bin" / program, *arguments],
            cwd=cwd,
            env=os.environ
            | {"DECKG_HOME": str(cwd / "home"), "PYTHONPATH": "", "PYTHONDONTWRITEBYTECODE": ""},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run(self, line, cwd, code=0):
        """What the command prints, or its error if it is meant to fail."""
        process = self.start(line, cwd)
        output, errors = process.communicate()
        assert process.returncode == code, errors
        return errors if code else output


def live_as_a_device(environment, link, folder):
    """The SDK's main job, in the generated town."""
    (folder / "visits.csv").write_text("place_id,time\np3,2026-05-04 08:30\np4,2026-05-05 12:00\n")
    for line in (f"join {link}", "check-in p1", "import visits.csv", "sync", "refine"):
        environment.run(f"deckg {line}", folder)
    picks = json.loads(environment.run("deckg recommend --new --json", folder))
    assert len({pick["place"]["id"] for pick in picks} - {"p1", "p3", "p4"}) == 10
    status = json.loads(environment.run("deckg status --json", folder))
    assert (status["check_ins"], status["syncs"], status["refined"]) == (3, 1, True)
