"""What a device computes in onnxruntime. A training step is a pure function, gradient and update included."""

import torch
from torch import Tensor
from torch.nn.functional import softplus

from deckg.pack.format import EMBEDDING_SCALE


def match(embeddings: Tensor, user: Tensor) -> tuple[Tensor]:
    """How well (n, d) int8 embeddings suit a (d,) user vector."""
    return (_products(embeddings.to(torch.float32), user * EMBEDDING_SCALE),)


def rank(signals: Tensor, weights: Tensor, offsets: Tensor) -> tuple[Tensor]:
    """A head: (n, S) signals, (S,) weights and (n,) fixed terms to (n,) log-odds."""
    return (_products(signals, weights) + offsets,)


def _products(rows: Tensor, vector: Tensor) -> Tensor:
    """rows @ vector. onnxruntime refuses that for no rows, unless the vector is a column."""
    return (rows @ vector[:, None]).squeeze(1)


def embedding_step(
    user: Tensor,  # (d,)
    embeddings: Tensor,  # (n, d)
    first_user: Tensor,
    first_embeddings: Tensor,
    neighbours_gradient: Tensor,  # (n, d), weighted as in Eq. 8
    links: Tensor,  # (2, T) from attribute to attribute
    link_weights: Tensor,  # (T,) η
    edges: Tensor,  # (2, F) from attribute to place
    edge_weights: Tensor,  # (F,) η
    visited: Tensor,  # (L,)
    unvisited: Tensor,  # (M,)
    rates: Tensor,  # γ of the user, γ of the embeddings, pull to the start, μ
) -> tuple[Tensor, Tensor, Tensor]:
    """One step down DecKG Eq. 9. Gives the new user vector and embeddings, and each entity's lift.

    Pretrained embeddings have been through Eq. 3 already, so it is their change that is propagated.
    A score is linear in the embeddings, so each change is projected on the user vector first: that
    is its *lift*, and one number travels along an edge in place of d.
    """

    def spread(values: Tensor, pairs: Tensor, weights: Tensor) -> Tensor:
        return torch.zeros_like(values).scatter_add(0, pairs[1], values.gather(0, pairs[0]) * weights)

    def lifts(user: Tensor, embeddings: Tensor) -> Tensor:
        own = (embeddings - first_embeddings) @ user
        return own + spread(own, links, link_weights)

    def local_loss(user: Tensor, embeddings: Tensor) -> Tensor:  # Eq. 7, as a pairwise ranking loss
        scores = embeddings @ user + spread(lifts(user, embeddings), edges, edge_weights)
        margins = scores.gather(0, visited)[:, None] - scores.gather(0, unvisited)
        return softplus(-margins).mean(dim=1).sum()

    user_rate, rate, pull, mu = rates[0], rates[1], rates[2], rates[3]
    user_gradient, gradient = torch.func.grad(local_loss, argnums=(0, 1))(user, embeddings)
    user = user - user_rate * user_gradient - pull * (user - first_user)
    gradient = (1 - mu) * gradient + mu * neighbours_gradient
    embeddings = embeddings - rate * gradient - pull * (embeddings - first_embeddings)  # Eq. 1
    return user, embeddings, lifts(user, embeddings)


def head_step(
    change: Tensor,  # (S,) from the starting weights
    moments: Tensor,  # (2, S) Adam's
    signals: Tensor,  # (G, C, S): G choices among C options each
    offsets: Tensor,  # (G, C) the options' log-odds under the starting weights
    chosen: Tensor,  # (G, C) 1 for what the owner chose
    rates: Tensor,  # the step's number from 1, the learning rate, the stiffness of the starting weights
) -> tuple[Tensor, Tensor]:
    """One Adam step on a head's softmax loss, with a Gaussian prior around its starting weights."""
    step, rate, stiffness = rates[0], rates[1], rates[2]

    def loss(change: Tensor) -> Tensor:
        likelihood = (chosen * torch.log_softmax(signals @ change + offsets, dim=1)).sum()
        return stiffness * change.square().sum() / 2 - likelihood

    gradient = torch.func.grad(loss)(change)
    mean = 0.9 * moments[0] + 0.1 * gradient
    square = 0.999 * moments[1] + 0.001 * gradient.square()
    direction = mean / (1 - 0.9**step) / ((square / (1 - 0.999**step)).sqrt() + 1e-8)
    return change - rate * direction, torch.stack([mean, square])
