"""Discovery accuracy of each way of learning, on one data set's test part.

    python -m benchmarks.accuracy DATA/nyc [--people N] [--seeds N] [--keep COLUMNS] [VARIANT ...]

A variant is a method of `deckg-server simulate`, or a total ε such as 2. Gains are paired with `alone`.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.data_sets import load_study
from deckg_server.catalogue import Places
from deckg_server.evaluation.metrics import Estimate
from deckg_server.simulation.methods import METHODS


def keep_only(places: Places, columns: str | None) -> Places:
    blank, nowhere = [""] * len(places), np.full(len(places), np.nan)
    if columns == "categories":
        return replace(places, brands=blank, segments=blank, lat=nowhere, lon=nowhere)
    if columns == "positions":
        return replace(places, categories=blank, brands=blank, segments=blank)
    return places


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("variants", nargs="*", default=["private"])
    parser.add_argument("--people", type=int, help="how many to score; the whole fleet takes part")
    parser.add_argument("--seeds", type=int, default=1, help="fleets to average each person's figures over")
    parser.add_argument("--keep", choices=["categories", "positions"])
    arguments = parser.parse_intermixed_args()
    study = load_study(arguments.data, arguments.people, lambda places: keep_only(places, arguments.keep))

    print(f"{arguments.data.name}, {len(study.wanted):,} people: Recall@20, NDCG@20, gain in Recall@20")
    alone = study.run(METHODS["alone"])
    for variant in dict.fromkeys(["alone", *arguments.variants]):
        method = METHODS.get(variant) or METHODS["private"].with_epsilon(float(variant))
        figures = alone if variant == "alone" else study.run(method, arguments.seeds)
        recall, ndcg = figures["recall@20"], figures["ndcg@20"]
        gain = Estimate.of(recall - alone["recall@20"])
        print(f"{variant:18} {recall.mean():.4f} {ndcg.mean():.4f}  {gain}", flush=True)


if __name__ == "__main__":
    main()
