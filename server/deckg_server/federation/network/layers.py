"""The temporal and spatial modules (§4.1, §4.2)."""

import torch
from torch import Tensor, nn

from deckg_server.federation.inputs.plan import HEADS
from deckg_server.federation.network.graph import SLICES
from deckg_server.federation.network.paths import MetaPath


class TimeSlices(nn.Module):
    """§4.1: pass messages within each time slice's graph, then carry the state from slice to slice."""

    def __init__(self, dimension: int) -> None:
        super().__init__()
        self.carry = nn.GRU(dimension, dimension, batch_first=True)

    def forward(self, nodes: Tensor, present: Tensor, slices: Tensor) -> Tensor:
        """(G, K, d) neighbours, with (G, K) masks and slices, to (G, d)."""
        inside = (slices[:, None] == torch.arange(SLICES, device=slices.device)[:, None]) & present[:, None]
        means = (inside / inside.sum(2, keepdim=True).clamp(min=1)) @ nodes
        state: Tensor = self.carry(means)[1]
        return state[0]


class Attention(nn.Module):
    """Eq. 6 along one meta-path. Keys and values are linear in a neighbour and its edge (Eq. 4, 5).

    The keys' matrix is folded into the query and the values' is applied after pooling. That gives the
    same result without multiplying every neighbour by a matrix.
    """

    def __init__(self, dimension: int, features: int) -> None:
        super().__init__()
        self.query = nn.Linear(dimension, HEADS * dimension)
        self.edge_keys = nn.Parameter(torch.randn(HEADS, features))
        width = dimension + features
        self.values = nn.Parameter(torch.randn(HEADS, width, dimension // HEADS) / width**0.5)

    def forward(self, asking: Tensor | None, nodes: Tensor, edges: Tensor, present: Tensor) -> Tensor:
        """(G, Q, d) askers, (G, K, d) neighbours and (G, Q, F, K) edges to (G, Q, d).

        Without askers it is plain attention pooling, whose weights ignore the candidate.
        """
        groups, count, _, size = edges.shape
        dimension = nodes.shape[2]
        query = self.query.bias.expand(groups, count, -1) if asking is None else self.query(asking)
        logits = (query.reshape(groups, -1, dimension) @ nodes.mT).view(groups, count, HEADS, size)
        if asking is not None:
            logits = logits + torch.einsum("hf,gqfk->gqhk", self.edge_keys, edges)
        present = present[:, None, None]
        weights = (logits - 1e4 * ~present).softmax(3) * present
        pooled = (weights.reshape(groups, -1, size) @ nodes).view(groups, count, HEADS, dimension)
        pooled = torch.cat([pooled, weights @ edges.mT], 3)
        return nn.functional.elu(torch.einsum("gqhw,hwv->gqhv", pooled, self.values)).flatten(2)


class Hop(nn.Module):
    """Eq. 7 and 8: one layer, which updates a node from its neighbours at one distance."""

    def __init__(self, dimension: int, paths: list[MetaPath]) -> None:
        super().__init__()
        self.paths = paths
        self.attention = nn.ModuleList(Attention(dimension, path.features) for path in paths)
        self.update = nn.Linear(2 * dimension, dimension)

    def forward(
        self, state: Tensor, other: Tensor | None, around: dict[MetaPath, tuple[Tensor, ...]]
    ) -> Tensor:
        """`state` (B, C, d) of one end of each pair, conditioned on the `other` end."""
        message = torch.zeros_like(state)
        for path, attention in zip(self.paths, self.attention, strict=True):
            if path in around:
                nodes, edges, present = around[path]
                asking = None if other is None else (state + other).reshape(*edges.shape[:2], -1)
                message = message + attention(asking, nodes, edges, present).reshape(state.shape)
        return state + torch.tanh(self.update(torch.cat([state, message], 2)))
