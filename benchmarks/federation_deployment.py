"""Run a real federation of three, kill a member and the coordinator, and compare it with `simulate`.

    python -m benchmarks.federation_deployment PLACES CHECKINS [options of `federate plan`]

Everything runs on loopback in a network namespace of its own. Prints one JSON object.
"""

import csv
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime
from pathlib import Path

from deckg_server.catalogue import CheckIns, read_check_ins, read_places
from deckg_server.federation.inputs.fields import Fields
from deckg_server.federation.inputs.plan import ModelSettings
from deckg_server.federation.simulation.scenario import FederationScenario, divide

FEDERATE = [sys.executable, "-c", "from deckg_server.cli import main; main()", "federate"]
MEMBERS = "a", "b", "c"


def write_part(part: CheckIns, path: Path) -> None:
    columns = {"user_id": part.people, "place_id": part.places}
    if part.times is not None:
        columns["time"] = [datetime.fromtimestamp(moment, UTC).isoformat() for moment in part.times]
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])


def federate(*arguments: str) -> subprocess.Popen[str]:
    return subprocess.Popen([*FEDERATE, *arguments], stdout=sys.stderr, stderr=subprocess.PIPE, text=True)


def finish(process: subprocess.Popen[str]) -> None:
    errors = process.communicate()[1]
    if process.returncode:
        raise SystemExit(errors)


def kill_at(process: subprocess.Popen[str], words: str) -> subprocess.Popen[str]:
    """Kill a process when it reports `words`, and start it again."""
    assert process.stderr
    said = []
    for line in process.stderr:
        said.append(line)
        if words in line:
            process.kill()
            process.wait()
            return federate(*list(map(str, process.args))[len(FEDERATE) :])  # type: ignore[arg-type]
    raise SystemExit("".join(said))


def deploy(places: str, options: list[str]) -> None:
    for name in MEMBERS:
        finish(federate("init", name))
    cards = [f"{name}/card.json" for name in MEMBERS]
    finish(
        federate(
            "plan",
            "hub",
            *cards,
            "--places",
            places,
            "--address",
            "localhost:9092",
            "--exact",
            "--vouch=all",
            *options,
        )
    )
    common = "--plan", "hub/plan.json", "--places", places, "--exact", "--vouch=all"
    running = {"hub": federate("coordinate", "hub")} | {
        name: federate("member", name, *common, "--checkins", f"{name}.csv", "--rankings", f"{name}.out")
        for name in MEMBERS
    }
    try:
        running["b"] = kill_at(running["b"], "Round 1: sent")
        running["hub"] = kill_at(running["hub"], "Round 3")
        for process in running.values():
            finish(process)
    finally:
        for process in running.values():
            process.kill()


def rows(*paths: str) -> set[str]:
    return {row for path in paths for row in Path(path).read_text().splitlines()[1:]}


def main(places: str, check_ins: str, *options: str) -> None:
    places, check_ins = str(Path(places).resolve()), str(Path(check_ins).resolve())
    parts = divide(
        Fields.of(read_places(places)),
        read_check_ins(check_ins),
        FederationScenario(ModelSettings(), None, 3),
    )
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name, part in zip(MEMBERS, parts, strict=True):
            write_part(part, Path(f"{name}.csv"))
        start = time.monotonic()
        deploy(places, list(options))
        seconds, usage = time.monotonic() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
        data = "--places", places, "--checkins", check_ins
        outputs = "--rankings", "simulated.out", "--folders", "simulated"  # so that both rank through ONNX
        finish(federate("simulate", *data, "--members", "3", "--exact", *outputs, *options))
        deployed, simulated = rows(*(f"{name}.out" for name in MEMBERS)), rows("simulated.out")
    figures = {
        "ranks": len(simulated),
        "different": len(deployed ^ simulated),
        "seconds": round(seconds),
        "cpu_seconds": round(usage.ru_utime + usage.ru_stime),
        "largest_process_mib": usage.ru_maxrss >> 10,
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    if sys.argv[1] != "--inside":
        isolated = ["unshare", "--map-root-user", "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
        os.execvp("unshare", [*isolated, sys.executable, __file__, "--inside", *sys.argv[1:]])
    main(*sys.argv[2:])
