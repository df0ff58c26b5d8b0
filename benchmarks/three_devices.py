"""The whole path through the commands, on loopback: build, serve, and three devices with real histories.

    python -m benchmarks.three_devices DATA    # a folder with places.csv.gz and train.csv.gz

Linux only, since it reads each device's peak memory from /proc.
"""

import csv
import gzip
import itertools
import json
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from datetime import datetime
from pathlib import Path
from typing import Any

import click

from benchmarks.processes import peak_mib
from deckg import Device

BIN = Path(sys.executable).parent


def command(program: str, *arguments: object) -> Any:
    output = subprocess.check_output([BIN / program, *map(str, arguments)], text=True)
    return json.loads(output) if "--json" in arguments else output.strip()


def deckg(home: Path, *arguments: object) -> Any:
    return command("deckg", "--home", home, *arguments)


@contextmanager
def process(program: str, *arguments: object) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen([BIN / program, *map(str, arguments)]) as running:
        try:
            yield running
        finally:
            running.terminate()


@contextmanager
def step(title: str) -> Iterator[None]:
    started = time.monotonic()
    yield
    print(f"== {title}: {time.monotonic() - started:.1f} s", flush=True)


def wait_for(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 180
    while not condition():
        if time.monotonic() > deadline:
            raise SystemExit("gave up waiting")
        time.sleep(0.5)


def histories(path: Path) -> list[list[dict[str, str]]]:
    """Of the three people in the middle, by number of check-ins."""
    people = defaultdict(list)
    with gzip.open(path, "rt") as file:
        for row in csv.DictReader(file):
            people[row["user_id"]].append(row)
    return sorted(people.values(), key=len)[len(people) // 2 :][:3]


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
def main(data: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        city, homes = Path(scratch, data.name), [Path(scratch, name) for name in "abc"]

        def picks() -> list[dict[str, float]]:
            wait_for(lambda: all(deckg(home, "status", "--json")["refined"] for home in homes))
            found = (deckg(home, "recommend", "--new", "-n", 20, "--json") for home in homes)
            return [{pick["place"]["id"]: pick["score"] for pick in each} for each in found]

        with step("build"):
            print(command("deckg-server", "build", city, "--places", data / "places.csv.gz"))
        with step("serve and join"):
            server = stack.enter_context(process("deckg-server", "serve", city, "--port", 0))
            wait_for(lambda: command("deckg-server", "status", city, "--json")["address"])
            link = command("deckg-server", "invite", city, "--uses", 3)
            for home in homes:
                print(deckg(home, "join", link))
        with step("run, and discover each other by mDNS"):
            devices = [
                stack.enter_context(process("deckg", "--home", home, "run", "--host", "127.0.0.1"))
                for home in homes
            ]
            wait_for(lambda: all(len(deckg(home, "peers", "--json")) == 2 for home in homes))
        with step("check in, sync and refine"):
            for home, history in zip(homes, histories(data / "train.csv.gz"), strict=True):
                with Device(home) as device:
                    for row in history:
                        at = datetime.fromisoformat(row["time"]) if row.get("time") else None
                        device.check_in(row["place_id"], at=at)
                print(f"{len(history)} check-ins.", deckg(home, "sync"))
            alone = picks()
        with step("pair, exchange and refine"):
            for offerer, asker in itertools.combinations(homes, 2):
                offer = deckg(offerer, "pair", "--no-wait", "--json")
                print(deckg(asker, "pair", offer["name"], offer["code"]))
            wait_for(lambda: all(p["exchanged"] for home in homes for p in deckg(home, "peers", "--json")))
            for before, after in zip(alone, picks(), strict=True):
                if before == after:
                    raise SystemExit("the exchange changed no score")
                print(f"The exchange brought {len(after.keys() - before.keys())} places into a top 20.")
        with step("stop the server, check in and recommend"):
            server.terminate()
            server.wait()
            for home, liked in zip(homes, alone, strict=True):
                deckg(home, "check-in", next(iter(liked)))
                print(deckg(home, "recommend", "-n", 3, "--new"))
        print("Peak memory:", ", ".join(f"{peak_mib(device.pid):.0f} MiB" for device in devices))


if __name__ == "__main__":
    main()
