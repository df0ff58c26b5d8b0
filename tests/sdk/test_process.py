"""The commands as processes: on a Pi, on an old terminal, interrupted, and read by a program."""

import json
import os
import shutil
import signal
import subprocess
import sys

import pytest
from click.testing import CliRunner

import deckg.cli
import deckg_server.cli

# A graphics card that names no vendor, in a mount namespace of the command's own.
AS_ON_A_PI = (
    *("unshare", "--mount", "sh", "-c"),
    'mount -t tmpfs none /sys/class && mkdir -p /sys/class/drm/card0/device && exec "$@"',
    "sh",
)
INTERRUPTING = """
import runpy, signal, sys
_, package, module, *sys.argv[1:] = sys.argv
signal.signal(signal.SIGINT, signal.default_int_handler)
stop = lambda: signal.raise_signal(signal.SIGINT)
sys.addaudithook(lambda event, of: event == "import" and of[0] == module and stop())
runpy.run_module(package, run_name="__main__")
"""


def python(*arguments, inside=(), **environment):
    command = [*inside, sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, env=os.environ | environment)


def test_a_pi_sees_no_warnings_of_onnxruntimes(device):
    bare = shutil.which("unshare") and python("-c", "import onnxruntime", inside=AS_ON_A_PI)
    if not bare or b"onnxruntime" not in bare.stderr:
        pytest.skip("needs a mount namespace, and an onnxruntime that warns")
    done = python("-m", "deckg", "--home", device.home, "recommend", inside=AS_ON_A_PI)
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize(
    ("package", "importing", "status", "said"),
    [
        ("deckg", "numpy", -signal.SIGINT, b""),
        ("deckg_server", "click", -signal.SIGINT, b""),
        ("deckg_demo", "click", -signal.SIGINT, b""),
        ("deckg", "onnxruntime", 1, b"Aborted!"),
    ],
)
def test_an_early_interruption_prints_no_traceback(device, package, importing, status, said):
    done = python("-c", INTERRUPTING, package, importing, "--home", device.home, "recommend")
    assert (done.returncode, done.stderr.strip()) == (status, said)


def test_a_terminal_that_lacks_a_names_letters(device, tmp_path):
    def export_to(name):
        return python("-m", "deckg", "--home", device.home, "export", name, PYTHONIOENCODING="latin-1").stdout

    assert "café ??.json".encode("latin-1") in export_to(tmp_path / "café 咖啡.json")
    done = python(
        *("-m", "deckg", "--home", device.home, "recommend", "--category", "咖啡🍰", "--json"),
        PYTHONIOENCODING="latin-1",
    )
    assert "咖啡🍰" in json.loads(done.stdout)["message"]


@pytest.mark.parametrize(
    ("main", "words", "status", "kind", "cause"),
    [
        (deckg.cli.main, "--home home recommend --json", 1, "not_ready", "pack"),
        (deckg.cli.main, "--home home recommend --json --near x", 2, "input", "--near"),
        (deckg.cli.main, "--home home nonsense --json", 2, "input", "nonsense"),
        (deckg_server.cli.main, "status nowhere --json", 1, "not_ready", "nowhere"),
        (deckg_server.cli.main, "status --json", 2, "input", "CITY"),
    ],
)
def test_with_json_an_error_is_json(tmp_path, monkeypatch, main, words, status, kind, cause):
    monkeypatch.chdir(tmp_path)
    result = CliRunner().invoke(main, words.split())
    problem = json.loads(result.stdout)
    assert (result.exit_code, result.stderr, problem["type"]) == (status, "", kind)
    assert cause in problem["message"]
