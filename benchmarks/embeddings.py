"""What each stage adds when places are ranked by the embeddings' score alone.

python -m benchmarks.embeddings DATA/shanghai [--people N]
"""

import argparse
from dataclasses import replace
from pathlib import Path

from benchmarks.data_sets import load_study
from deckg.ranking.embeddings import Training
from deckg_server.evaluation.metrics import Estimate
from deckg_server.graph.neighbours import NEIGHBOURS
from deckg_server.simulation.methods import METHODS

EXCHANGED = replace(METHODS["paper"], head=False, neighbours=NEIGHBOURS)
REFINED = replace(EXCHANGED, exchange="none")
STAGES = {
    "random start, refined": replace(REFINED, embeddings="random"),
    "pretrained, unrefined": replace(REFINED, training=Training(steps=1, user_rate=0, rate=0)),
    "pretrained, refined": REFINED,
    "pretrained, refined, exchanged": EXCHANGED,
}
CONTRASTS = {"pretraining": (2, 0), "refinement": (2, 1), "exchange": (3, 2)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--people", type=int, help="how many to score; the whole fleet takes part")
    arguments = parser.parse_args()
    study, recalls = load_study(arguments.data, arguments.people), []
    for name, method in STAGES.items():
        figures = study.run(method)
        recalls.append(figures["recall@20"])
        print(
            f"{name:32} Recall@20 {recalls[-1].mean():.4f}  NDCG@20 {figures['ndcg@20'].mean():.4f}",
            flush=True,
        )
    for name, (with_it, without) in CONTRASTS.items():
        print(f"Recall@20 gained by {name:12} {Estimate.of(recalls[with_it] - recalls[without])}")


if __name__ == "__main__":
    main()
