"""The DecKG paper's experiments on Shanghai, from the files that the data's authors publish.

    python -m benchmarks.paper ORIGINAL WORK [--people N] [--only PART ...]

ORIGINAL holds ukgc_shanghai.tar.gz. WORK keeps the tables, the built city and every finished row,
so a run that was stopped resumes. Empty it after changing the data or the code.
"""

import argparse
from pathlib import Path

from threadpoolctl import threadpool_limits

from benchmarks.paper.experiments import Experiments
from benchmarks.paper.published import ARCHIVE, write_tables
from benchmarks.paper.runs import Runs
from deckg.errors import DecKGError
from deckg_server.build import build_city
from deckg_server.catalogue import read_check_ins, read_places, read_triples, vouch_for_all
from deckg_server.city import City
from deckg_server.evaluation.splits import split

PARTS = {
    "table": Experiments.table_2,
    "ablations": Experiments.ablations,
    "sweeps": Experiments.sweeps,
    "exchanges": Experiments.exchanges,
}
SLICE = 0.1  # of train, held back to choose settings on
SLICE_PEOPLE = 1000


def prepare(original: Path, work: Path, people: int) -> Experiments:
    tables, city = work / "tables", City(work / "city")
    if not city.pack_path.exists():
        write_tables(original / ARCHIVE, tables)
        places, triples = read_places(tables / "places.csv.gz"), read_triples(tables / "triples.csv.gz")
        city.save(build_city("Shanghai", vouch_for_all(places), triples, progress=True))
    build, train = city.load(), read_check_ins(tables / "train.csv.gz")
    return Experiments(
        test=Runs(build, train, read_check_ins(tables / "test.csv.gz"), people, work / "test"),
        tuning=Runs(build, *split(train, SLICE), min(people, SLICE_PEOPLE), work / "slice"),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("original", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--people", type=int, default=1000, help="how many to score; all take part")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    arguments = parser.parse_args()
    if arguments.people < 2:
        parser.error("an interval needs --people to be 2 or more")
    try:
        experiments = prepare(arguments.original, arguments.work, arguments.people)
        print(f"Means over {len(experiments.test.wanted):,} people, with 95% intervals.")
        with threadpool_limits(1, "blas"):  # `implicit` has threads of its own
            for part in arguments.only:
                for line in PARTS[part](experiments):
                    print(line, flush=True)
    except (DecKGError, OSError) as error:
        parser.exit(1, f"error: {error}\n")


if __name__ == "__main__":
    main()
