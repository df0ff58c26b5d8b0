"""The commands, with the server and the online devices as real processes."""

import json
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from deckg import cli
from deckg_server import cli as server_cli
from harness.networking import until

BIN = Path(sys.executable).parent
QUICKLY = ["--host=127.0.0.1", "--peer-interval=0.3", "--exchange-interval=0.3", "--refine-interval=0.3"]


@pytest.fixture
def start():
    processes = []

    def start(program, *arguments):
        processes.append(subprocess.Popen([BIN / program, *map(str, arguments)]))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.wait()


def invoke(main, *arguments, status=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return json.loads(result.stdout) if "--json" in arguments else result.output.strip()


async def test_two_devices_join_pair_and_outlive_their_server(city, tmp_path, start):
    def operator(command, *arguments, **expected):
        return invoke(server_cli.main, command, city.folder, *arguments, **expected)

    def owner(home, *arguments, **expected):
        return invoke(cli.main, "--home", tmp_path / home, *arguments, **expected)

    server = start("deckg-server", "serve", city.folder, "--port=0")
    await until(lambda: operator("status", "--json")["address"])
    link = operator("invite", "--uses=2")
    assert "Joined Generated Town" in owner("a", "join", link)
    first = start("deckg", "--home", tmp_path / "a", "run", *QUICKLY)
    second = start("deckg", "--home", tmp_path / "b", "run", "--join", link, *QUICKLY)
    await until(lambda: owner("a", "peers", "--json") and owner("b", "peers", "--json"))
    refusal = owner("c", "join", link, status=1)
    assert "used up" in refusal
    assert "\n" not in refusal

    for home in "ab":
        owner(home, "check-in", "p7")
        owner(home, "sync")
    assert [device["syncs"] for device in operator("devices", "--json")] == [1, 1]
    assert "Wrote" in operator("backup", tmp_path / "backup.zip")
    server.send_signal(signal.SIGTERM)
    assert server.wait(60) == 0

    offer = owner("a", "pair", "--no-wait", "--json")
    assert "Paired" in owner("b", "pair", offer["name"], offer["code"])
    await until(lambda: all("paired, exchanged" in owner(home, "peers") for home in "ab"))
    await until(lambda: owner("b", "status", "--json")["refined"])
    assert len(owner("b", "recommend", "--json")) == 10

    first.kill()  # which says no goodbye by mDNS
    await until(lambda: "out of reach" in owner("b", "peers"))
    await until(lambda: not owner("a", "status", "--json")["online"])
    owner("b", "unpair", offer["name"])
    second.send_signal(signal.SIGINT)
    assert second.wait(60) == 0

    operator("revoke", offer["name"])
    assert "revoked" in operator("devices")
    invoke(server_cli.main, "restore", tmp_path / "restored", tmp_path / "backup.zip")
    assert invoke(server_cli.main, "status", tmp_path / "restored", "--json")["devices"] == 2
