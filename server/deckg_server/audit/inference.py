"""An attacker that learns how to weigh its clues from people whose places it has been told."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch

from deckg.arrays import Floats, Ints, Mask

NEGATIVES = 400  # places that a person has not visited, kept as examples
HIDDEN = 32
STEPS = 400
BATCH = 2048


@dataclass(frozen=True, eq=False)
class AttackExamples:
    """n places of one person: all that were visited, and a sample of the rest."""

    clues: Floats  # (n, C)
    visited: Mask  # (n,)
    offsets: Floats  # (n,) what the sampling adds to the log-odds of a visit

    @classmethod
    def of(cls, clues: Floats, truth: Ints, options: Mask, rng: np.random.Generator) -> "AttackExamples":
        """From (P, C) clues. Places that any clue points at are the hard ones, and are kept more often."""
        pull = np.maximum(clues, 0) ** 2
        pull = (pull / (pull.sum(axis=0) + 1e-9)).mean(axis=1) + 0.5 / len(clues)
        chances = np.minimum(NEGATIVES * pull / pull.sum(), 1)
        visited = np.isin(np.arange(len(clues)), truth)
        kept = visited | (options & (rng.random(len(clues)) < chances))
        return cls(clues[kept], visited[kept], -np.log(chances[kept]))


class Attacker:
    """The log-odds of a visit: a linear function of the clues, plus a small network for how they interact."""

    def __init__(self, people: Sequence[AttackExamples], seed: int) -> None:
        clues = np.concatenate([person.clues for person in people])
        self._mean, self._scale = clues.mean(axis=0), clues.std(axis=0) + 1e-3
        inputs = self._inputs(clues)
        visited = torch.from_numpy(np.concatenate([person.visited for person in people])).float()
        offsets = torch.from_numpy(np.concatenate([person.offsets for person in people])).float()
        with torch.random.fork_rng():
            torch.manual_seed(seed)
            self._linear = torch.nn.Linear(clues.shape[1], 1)
            self._network = torch.nn.Sequential(
                torch.nn.Linear(clues.shape[1], HIDDEN), torch.nn.ReLU(), torch.nn.Linear(HIDDEN, 1)
            )
            torch.nn.init.constant_(self._linear.bias, -float(offsets.mean()) - 2)
            optimiser = torch.optim.AdamW([*self._linear.parameters(), *self._network.parameters()], 0.02)
            schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, STEPS)
            for batch in torch.randint(len(inputs), (STEPS, BATCH)):
                odds = self._odds(inputs[batch]) + offsets[batch]
                optimiser.zero_grad()
                torch.autograd.backward(torch.binary_cross_entropy_with_logits(odds, visited[batch]).mean())
                optimiser.step()
                schedule.step()

    def odds(self, clues: Floats) -> Floats:
        """(P, C) to (P,)"""
        with torch.no_grad():
            return self._odds(self._inputs(clues)).numpy()

    def _inputs(self, clues: Floats) -> torch.Tensor:
        return torch.from_numpy((clues - self._mean) / self._scale)

    def _odds(self, inputs: torch.Tensor) -> torch.Tensor:
        odds: torch.Tensor = self._linear(inputs) + self._network(inputs)
        return odds[:, 0]
