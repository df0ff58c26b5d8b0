"""How long PyKEEN's TransR needs to reach the filtered MRR of our pretraining, on one thread.

    python -m benchmarks.pretraining DATA/shanghai

Both have 32 dimensions, the same training and held-out triples, the same kind of false tails and one
evaluator. The clocks count CPU time, with set-up and without imports or evaluation. It needs the benchmarks
extra.
"""

import os
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest.mock import patch

import click
import numpy as np
import torch

from benchmarks.building import read_catalogue
from deckg.arrays import Floats, Ints
from deckg_server.graph.knowledge import KnowledgeGraph, build_graph
from deckg_server.graph.links import HeldOutLinks
from deckg_server.graph.pretraining import DIMENSION, Trainer

# Importing PyKEEN would make folders under ~/.data.
with tempfile.TemporaryDirectory() as home, patch.dict(os.environ, PYSTOW_HOME=home):
    from pykeen.models import TransR
    from pykeen.sampling import NegativeSampler
    from pykeen.training import SLCWATrainingLoop, TrainingCallback
    from pykeen.triples import CoreTriplesFactory

CHECKS = 20  # of the peer's MRR, evenly over its time


@dataclass(frozen=True)
class Settings:
    """The peer's: the best of 18 that were tried for 20 to 30 s on Shanghai, with other triples held out.

    Its learning rate falls to zero over the time that it is given, as ours does.
    """

    batch: int = 2048
    rate: float = 0.05
    loss: str = "nssa"
    margin: float = 2
    negatives: int = 2
    norm: int = 2
    squared: bool = True


@dataclass(frozen=True)
class Race:
    mrr: float
    seconds: float
    peer_mrr: float  # its best
    peer_seconds: float  # until it reached ours, or was stopped

    @property
    def reached(self) -> bool:
        return self.peer_mrr >= self.mrr

    @property
    def ratio(self) -> float:
        """A lower bound, unless the peer `reached` our MRR."""
        return self.peer_seconds / self.seconds

    def __str__(self) -> str:
        return (
            f"MRR {self.mrr:.3f} in {self.seconds:.1f} s; PyKEEN {self.peer_mrr:.3f} in "
            f"{self.peer_seconds:.1f} s; {'' if self.reached else 'over '}{self.ratio:.1f}×"
        )


def race(data: Path, patience: float = 10, seed: int = 0) -> Race:
    """The peer is stopped at `patience` times our time."""
    torch.set_num_threads(1)
    torch.optim.Adam([torch.zeros(1)])  # the first optimiser of a process spends a second on imports
    graph = build_graph(*read_catalogue(data), report=lambda line: None)
    started = time.process_time()
    trainer = Trainer(graph, seed)
    trainer.fit()
    trainer.vectors()
    seconds = time.process_time() - started
    if not (quality := trainer.split.quality(trainer.distances)):
        raise click.ClickException(f"{data} has too few triples to hold any out")
    curve = train_peer(graph, trainer.split, Settings(), quality.mrr, patience * seconds, seed)
    return Race(quality.mrr, seconds, max(mrr for _, mrr in curve), curve[-1][0])


def train_peer(
    graph: KnowledgeGraph, split: HeldOutLinks, settings: Settings, goal: float, seconds: float, seed: int
) -> list[tuple[float, float]]:
    """Its CPU time and MRR at each check, until it reaches `goal` or has had `seconds`."""
    started, curve = time.process_time(), []
    linked = np.unique(split.every.triples[::2])  # it is spared the entities that have no edge

    def numbered(entities: Ints) -> torch.Tensor:
        return torch.from_numpy(np.searchsorted(linked, entities))

    heads, relations, tails = split.training.triples
    mapped = torch.stack([numbered(heads), torch.from_numpy(relations).long(), numbered(tails)], dim=1)
    triples = CoreTriplesFactory(mapped, len(linked), len(graph.relations))
    model = TransR(
        triples_factory=triples,
        embedding_dim=DIMENSION,
        relation_dim=DIMENSION,
        scoring_fct_norm=settings.norm,
        power_norm=settings.squared,
        loss=settings.loss,
        loss_kwargs={"margin": settings.margin},
        random_seed=seed,
    )

    @torch.no_grad()
    def distances(relation: int, heads: Ints, tails: Ints) -> Floats:
        """As its `score_t`, which would project all tails again for every head."""
        entities = model.entity_representations[0]
        r = [part(torch.tensor([[relation]])) for part in model.relation_representations]
        t = entities(numbered(tails))[None]
        scores = [model.interaction(h[:, None], r, t) for h in entities(numbered(heads)).split(64)]
        return -torch.cat(scores).numpy()

    class Referee(TrainingCallback):
        def pre_batch(self, **_: Any) -> None:
            nonlocal started
            if (used := time.process_time() - started) >= seconds * (len(curve) + 1) / CHECKS:
                quality = split.quality(distances)
                assert quality is not None
                curve.append((used, quality.mrr))
                if quality.mrr >= goal or used >= seconds:
                    raise _Finished
                started = time.process_time() - used
            self.optimizer.param_groups[0]["lr"] = settings.rate * max(1 - used / seconds, 0)

    loop = SLCWATrainingLoop(
        model=model,
        triples_factory=triples,
        optimizer=torch.optim.Adam(model.get_grad_params(), settings.rate, fused=True),
        negative_sampler=_TailsOfTheRelation,
        negative_sampler_kwargs={
            "tails": {relation: numbered(tails) for relation, tails in split.tails.items()},
            "num_negs_per_pos": settings.negatives,
        },
        automatic_memory_optimization=False,
    )
    with suppress(_Finished):
        loop.train(triples, 1 << 30, settings.batch, callbacks=Referee(), use_tqdm=False, pin_memory=False)
    return curve


class _Finished(Exception):
    pass


class _TailsOfTheRelation(NegativeSampler):
    """PyKEEN's own samplers mostly draw places, which the evaluation never sets against a category."""

    def __init__(self, *, tails: dict[int, torch.Tensor], **options: Any) -> None:
        super().__init__(**options)
        self.tails = tails

    def corrupt_batch(self, positive_batch: torch.Tensor) -> torch.Tensor:
        corrupt = positive_batch[:, None].repeat(1, self.num_negs_per_pos, 1)
        for relation, tails in self.tails.items():
            rows = (positive_batch[:, 1] == relation).nonzero()[:, 0]
            corrupt[rows, :, 2] = tails[torch.randint(len(tails), (len(rows), self.num_negs_per_pos))]
        return corrupt


@click.command()
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--patience", default=10.0, help="Stop the peer at this many times our time.")
def main(data: Path, patience: float) -> None:
    print(race(data, patience))


if __name__ == "__main__":
    main()
