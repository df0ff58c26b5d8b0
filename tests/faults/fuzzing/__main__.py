"""Coverage-guided fuzzing of our parsers. It needs `pip install atheris`.

    python -m tests.faults.fuzzing FOLDER [--seconds N] [TARGET ...]

FOLDER keeps each target's corpus for the next run, and one input for each way in which it failed: with an
error that is not DecKG's own, or by taking over 5 s or 2 GiB.
"""

import argparse
import multiprocessing
import os
import random
import re
import sys
import tempfile
import traceback
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import atheris

with atheris.instrument_imports(include=["deckg", "deckg_server"]):
    from deckg.errors import DecKGError
    from tests.faults.fuzzing import files, messages

from deckg_server.build import build_city
from deckg_server.city import Build
from deckg_server.simulation.town import generate_town
from tests.faults.fuzzing.mutation import mutated


def fuzz(target: Callable[..., Any], build: Build, scratch: Path, folder: Path, seconds: int) -> None:
    """libFuzzer ends the process, so each target has its own."""
    os.dup2(os.open(folder / "log", os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 2)
    true, read = target(build, scratch)
    for number, data in enumerate(true):
        (folder / "corpus" / f"true-{number}").write_bytes(data)

    def one(data: bytes) -> None:
        try:
            read(data)
        except DecKGError:
            pass
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            found = folder / f"failed-{type(error).__name__}-{Path(frame.filename).stem}-{frame.lineno}"
            if not found.exists():
                found.write_bytes(data)
                traceback.print_exc()

    def mutate(data: bytes, most: int, seed: int) -> bytes:
        return (mutated(data, random.Random(seed)) if seed % 3 else atheris.Mutate(data, most))[:most]

    options = {
        "max_total_time": seconds,
        "max_len": 2 * max(map(len, true)) + 6000,
        "timeout": 5,
        "rss_limit_mb": 2048,
        "artifact_prefix": folder / "failed-",
        "print_final_stats": 1,
    }
    flags = [f"-{name}={value}" for name, value in options.items()]
    atheris.Setup(["fuzz", str(folder / "corpus"), *flags], one, custom_mutator=mutate)
    atheris.Fuzz()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("targets", nargs="*")
    parser.add_argument("--seconds", type=int, default=30, help="for each target")
    arguments = parser.parse_intermixed_args()
    targets = {target.__name__: target for target in messages.TARGETS + files.TARGETS}
    if unknown := set(arguments.targets) - targets.keys():
        parser.error(f"there is no target {min(unknown)}; there are {', '.join(targets)}")
    build, failed = build_city("Generated Town", generate_town(100)), False
    warnings.simplefilter("ignore", RuntimeWarning)  # numpy's, about nonsense in signed packs

    print(f"{'Target':20} {'Inputs':>9} {'Edges':>6}  Failures")
    for name in arguments.targets or targets:
        folder = arguments.folder / name
        (folder / "corpus").mkdir(parents=True, exist_ok=True)
        for earlier in folder.glob("failed-*"):  # to be tried again first
            earlier.replace(folder / "corpus" / earlier.name)
        with tempfile.TemporaryDirectory() as scratch:
            job = targets[name], build, Path(scratch), folder, arguments.seconds
            child = multiprocessing.get_context("fork").Process(target=fuzz, args=job)
            child.start()
            child.join()
        log = (folder / "log").read_text(errors="replace")
        inputs, edges = (int([0, *re.findall(p, log)][-1]) for p in (r"executed_units: (\d+)", r"cov: (\d+)"))
        failures = [path.name for path in folder.glob("failed-*")] or ["see its log"] * bool(child.exitcode)
        print(f"{name:20} {inputs:9,} {edges:6,}  {', '.join(failures) or 'none'}", flush=True)
        failed |= bool(failures)
    sys.exit(failed)


if __name__ == "__main__":
    main()
