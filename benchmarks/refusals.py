"""Bad requests, replies and packs against real devices and a real server, under memory caps.

    python -m benchmarks.refusals [--depth N] [WORD ...]

Words choose scenes by name. It fails if anything bad is taken, changes stored state, raises an error that
is not DecKG's own, or leaves a process unable to serve an honest device.
"""

import argparse
import os
import sys
import tempfile
import traceback
from pathlib import Path

from deckg_server.build import build_city
from deckg_server.city import City
from deckg_server.simulation.town import generate_town
from harness.refusals.rig import CAPS, Record, Rig
from harness.refusals.scenes import SCENES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--depth", type=int, default=25, help="places at which to cut and alter each message")
    arguments = parser.parse_args()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # each further thread takes 40 MiB of a cap
    build, record, failed = build_city("Generated Town", generate_town()), Record(), False

    for name in [name for name in SCENES if all(word in name for word in arguments.words)]:
        with tempfile.TemporaryDirectory() as folder:
            city, verdict = City(Path(folder, "city")), "passed"
            city.save(build)
            try:
                with Rig(city, Path(folder), record, arguments.depth) as rig:
                    SCENES[name](rig)
            except Exception:
                traceback.print_exc()
                failed, verdict = True, "FAILED"
        print(f"{name:28} {verdict}", flush=True)

    print(f"\n{'Kind':16} {'Count':>6}  Slowest")
    for kind, count in record.counts.most_common():
        seconds, what = record.slowest[kind]
        print(f"{kind:16} {count:6,}  {seconds:5.2f} s  {what}")
    print(f"{'all':16} {record.counts.total():6,}\n")
    for program, peak in record.peaks.items():
        print(f"{program}: at most {peak >> 20} MiB resident, under a data cap of {CAPS[program] >> 20} MiB")
    sys.exit(failed)


if __name__ == "__main__":
    main()
