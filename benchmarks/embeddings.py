"""What each stage of the embeddings adds.

python -m benchmarks.embeddings DATA/shanghai [--people N]     ranked by their score alone
python -m benchmarks.embeddings DATA/yelp_tags --head          beside the other signals, on a device alone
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

ALONE = METHODS["alone"]
HEAD_STAGES = {
    "counting only": replace(ALONE, embeddings="none", training=Training(steps=1, user_rate=0, rate=0)),
    "with pretrained embeddings": replace(ALONE, training=Training(steps=1, user_rate=0, rate=0)),
    "with refined embeddings": ALONE,
}
HEAD_CONTRASTS = {"pretraining": (1, 0), "refinement": (2, 1), "both": (2, 0)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--people", type=int, help="how many to score; the whole fleet takes part")
    parser.add_argument("--head", action="store_true", help="rank as a device does")
    arguments = parser.parse_args()
    stages, contrasts = (HEAD_STAGES, HEAD_CONTRASTS) if arguments.head else (STAGES, CONTRASTS)
    study, recalls = load_study(arguments.data, arguments.people), []
    for name, method in stages.items():
        figures = study.run(method)
        recalls.append(figures["recall@20"])
        print(
            f"{name:32} Recall@20 {recalls[-1].mean():.4f}  NDCG@20 {figures['ndcg@20'].mean():.4f}",
            flush=True,
        )
    for name, (with_it, without) in contrasts.items():
        print(f"Recall@20 gained by {name:12} {Estimate.of(recalls[with_it] - recalls[without])}")


if __name__ == "__main__":
    main()
