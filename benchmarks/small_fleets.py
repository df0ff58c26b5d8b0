"""What a fleet of each size gains over devices alone, when it lives through the training part from empty.

    python -m benchmarks.small_fleets DATA/nyc [--fleets N] [SIZE ...]

Fleets are drawn at random, and share nobody while there are people left. A gain is in Recall@20, with the 95%
interval of the mean over people.
"""

import argparse
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.data_sets import load_study
from deckg_server.evaluation.metrics import Estimate
from deckg_server.simulation.methods import METHODS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("sizes", nargs="*", type=int, default=[32, 64, 128, 256])
    parser.add_argument("--fleets", type=int, default=8, help="of each size; more, if there are people left")
    arguments = parser.parse_intermixed_args()
    study, rng = load_study(arguments.data, None), np.random.default_rng(0)
    alone = dict(zip(study.wanted, study.run(METHODS["alone"])["recall@20"], strict=True))

    print(f"{'Devices':>7} {'Fleets':>6} {'Alone':>6} {'Replay':>6} {'Gain':>5}")
    for size in arguments.sizes:
        at_once, fleets = len(study.people) // size, list[list[str]]()
        while len(fleets) < arguments.fleets:
            fleets += rng.permutation(list(study.people))[: at_once * size].reshape(at_once, size).tolist()
        recalls = defaultdict(list)
        for seed, names in enumerate(fleets):
            wanted = {name: study.wanted[name] for name in names if name in study.wanted}
            fleet = replace(study, people={name: study.people[name] for name in names}, wanted=wanted)
            for name, recall in zip(
                wanted, fleet.run(METHODS["replay"], first_seed=seed)["recall@20"], strict=True
            ):
                recalls[name].append(recall)
        before, after = np.array([(alone[name], np.mean(found)) for name, found in recalls.items()]).T
        gain = f"{after.mean() / before.mean() - 1:5.0%}  {Estimate.of(after - before)}"
        print(f"{size:7} {len(fleets):6} {before.mean():6.4f} {after.mean():6.4f} {gain}", flush=True)


if __name__ == "__main__":
    main()
