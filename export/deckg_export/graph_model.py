"""The model that is pretrained on a city's graph: TransR scoring over graph convolution (DecKG Eq. 2-3)."""

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding_bag, normalize, softplus


class GraphModel(nn.Module):
    def __init__(self, sources: int, relations: int, dimension: int, generator: torch.Generator) -> None:
        super().__init__()
        self.base = nn.Parameter(torch.randn(sources, dimension, generator=generator) / dimension**0.5)
        self.weight = nn.Parameter(torch.eye(dimension))
        self.bias = nn.Parameter(torch.zeros(dimension))
        self.projections = nn.Parameter(torch.eye(dimension).repeat(relations, 1, 1))
        self.translations = nn.Parameter(torch.zeros(relations, dimension))

    def convolve(self, sources: Tensor, starts: Tensor, weights: Tensor) -> Tensor:
        """Eq. 3 for the entities whose weighted edges begin at `starts`. σ scales to unit length."""
        summed = embedding_bag(sources, self.base, starts, mode="sum", per_sample_weights=weights)
        return normalize(summed @ self.weight + self.bias, dim=1)

    def project(self, relation: int, heads: Tensor, tails: Tensor) -> tuple[Tensor, Tensor]:
        """Into the relation's space, where a true head lands on its tail."""
        projection = self.projections[relation]
        return heads @ projection + self.translations[relation], tails @ projection


def distances(heads: Tensor, tails: Tensor) -> Tensor:
    """(n, m) TransR scores between projected heads and tails; lower is likelier."""
    return heads.square().sum(1, keepdim=True) - 2 * heads @ tails.T + tails.square().sum(1)


def ranking_loss(heads: Tensor, tails: Tensor, others: Tensor, false: Tensor) -> Tensor:
    """Eq. 2 for n true pairs against m other tails; `false` (n, m) leaves out those that are true too."""
    true = (heads - tails).square().sum(1, keepdim=True)
    return (softplus(true - distances(heads, others)) * false).mean(1).sum()
