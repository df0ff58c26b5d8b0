"""What DecKG is run beside. Each gives a function from a person's number to their score for every place."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from implicit.cpu.als import AlternatingLeastSquares
from scipy import sparse
from torch.nn.functional import binary_cross_entropy_with_logits, embedding

from deckg.arrays import Floats, spans

Scorer = Callable[[int], Floats]


@dataclass(frozen=True)
class Popularity:
    """The number of visitors, from everyone's raw check-ins."""

    def fit(self, visited: sparse.csr_matrix) -> Scorer:
        visitors = np.bincount(visited.indices, minlength=visited.shape[1]).astype(np.float32)
        return lambda person: visitors.copy()


@dataclass(frozen=True)
class Als:
    """`implicit`'s matrix factorisation of everyone's raw check-ins."""

    factors: int
    regularization: float
    alpha: float
    iterations: int = 10

    def fit(self, visited: sparse.csr_matrix) -> Scorer:
        model = AlternatingLeastSquares(**vars(self), random_state=0)
        model.fit(visited, show_progress=False)
        return lambda person: model.item_factors @ model.user_factors[person]


@dataclass(frozen=True)
class FedNcf:
    """Neural collaborative filtering (a product of embeddings, and a perceptron), trained by federation.

    In a round, some devices each take one step on their own places. Their own embeddings stay with them,
    and the server applies the mean of the other gradients with Adam. That mean is the gradient of the
    mean of their losses, so one backward pass does a whole round. Nothing is masked or noised.
    """

    passes: int  # over the fleet
    decay: float  # the weight of the embeddings' squared lengths, against the sum of everyone's losses
    rate: float = 0.02
    devices: int = 256  # in a round
    negatives: int = 4  # for each visited place
    factors: int = 32
    hidden: int = 16

    def fit(self, visited: sparse.csr_matrix) -> Scorer:
        rng, widths = np.random.default_rng(0), [self.factors, self.hidden]

        def parameter(*shape: int, spread: float = 0.01) -> torch.Tensor:
            return torch.tensor(rng.normal(0, spread, shape), dtype=torch.float32, requires_grad=True)

        # The perceptron's first layer is linear in two free embeddings, so it is folded into them.
        people, places = (parameter(count, sum(widths)) for count in visited.shape)
        perceptron, bias = parameter(self.hidden, spread=0.25), parameter(1)

        def logits(person: torch.Tensor, place: torch.Tensor) -> torch.Tensor:
            (u, hidden_u), (v, hidden_v) = person.split(widths, -1), place.split(widths, -1)
            return (u * v).sum(-1) + (hidden_u + hidden_v).relu() @ perceptron + bias

        shared = [
            {"params": [places], "weight_decay": 2 * self.decay / len(people)},
            {"params": [perceptron, bias]},
        ]
        server = torch.optim.Adam(shared, self.rate, fused=True)
        devices = torch.optim.SparseAdam([people], self.rate)
        for _ in range(self.passes):
            order = rng.permutation(len(people))
            for chosen in np.array_split(order, -(-len(order) // self.devices)):
                owners, entries = spans(visited.indptr, chosen)
                others = rng.integers(len(places), size=(len(entries), self.negatives))
                rows = torch.from_numpy(np.column_stack([visited.indices[entries], others]))
                own = embedding(torch.from_numpy(chosen), people, sparse=True)
                place = places.index_select(0, rows.ravel()).view(*rows.shape, -1)
                labels = (torch.arange(1 + self.negatives) == 0).float().expand(rows.shape)
                loss = binary_cross_entropy_with_logits(
                    logits(own[owners, None], place), labels, reduction="sum"
                )
                loss += self.decay * own.square().sum()
                server.zero_grad()
                devices.zero_grad()
                (loss / len(chosen)).backward()
                server.step()
                devices.step()
        return torch.no_grad()(lambda person: logits(people[person], places).numpy())


Baseline = Popularity | Als | FedNcf
