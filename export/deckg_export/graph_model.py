"""The model that is pretrained on a city's graph: TransR scoring over graph convolution (DecKG Eq. 2-3).

An entity comes as its *sum*: the weighted vectors of its edges, added up. The server does that sparse part.
"""

import torch
from torch import Tensor
from torch.nn.functional import softplus


def convolve(sums: Tensor, weight: Tensor, bias: Tensor) -> tuple[Tensor]:
    """Eq. 3, from (n, d) sums to (n, d) embeddings. σ scales to unit length, and leaves zeros as they are."""
    rows = sums @ weight + bias
    return (rows * (_squares(rows) + 1e-12).rsqrt(),)


def link_distances(heads: Tensor, tails: Tensor, projection: Tensor, translation: Tensor) -> tuple[Tensor]:
    """(n, m) TransR scores of one relation, between (n, d) and (m, d) embeddings; lower is likelier."""
    return (_distances(heads @ projection + translation, tails @ projection),)


def ranking_loss(
    heads: Tensor,  # (n, d) sums, as are the next two
    tails: Tensor,  # (n, d) the true tail of each head
    others: Tensor,  # (m, d) tails that were drawn at random
    weight: Tensor,
    bias: Tensor,
    projection: Tensor,
    translation: Tensor,
) -> Tensor:
    """(n, m) the terms of Eq. 2 for one relation: a head should land closer to its tail than to others."""
    heads, tails, others = (convolve(sums, weight, bias)[0] @ projection for sums in (heads, tails, others))
    heads = heads + translation
    return softplus(_squares(heads - tails) - _distances(heads, others))


def link_gradients(shares: Tensor, *arguments: Tensor) -> tuple[Tensor, ...]:
    """The gradient in each argument of `ranking_loss`, whose terms are added up by their (n, m) `shares`."""
    return tuple(torch.func.vjp(ranking_loss, *arguments)[1](shares))


def _distances(heads: Tensor, tails: Tensor) -> Tensor:
    return _squares(heads) - heads @ (2 * tails.T) + _squares(tails).T


def _squares(rows: Tensor) -> Tensor:
    """(n, 1) squared lengths."""
    return (rows * rows).sum(1, keepdim=True)
