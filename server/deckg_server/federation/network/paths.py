"""The paper's eight meta-paths (§3.4), and the neighbours that lie along one."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from deckg.arrays import Floats, Ints
from deckg_server.federation.inputs.plan import Part


@dataclass(frozen=True)
class MetaPath:
    name: str
    from_person: bool
    to_people: bool
    hop: int
    features: int  # of each edge
    needs: tuple[Part, ...]


_FRIENDS = Part.NEIGHBOURS, Part.PEOPLE
_IMPLICIT = *_FRIENDS, Part.IMPLICIT_PEOPLE
_RELATED = Part.PLACE_GRAPH, Part.IMPLICIT_PLACES
HISTORY = MetaPath("history", True, False, 1, 9, ())
FRIENDS = MetaPath("friends", True, True, 1, 2, _FRIENDS)
IMPLICIT = MetaPath("implicit", True, True, 1, 2, _IMPLICIT)
FRIENDS_PLACES = MetaPath("friends_places", True, False, 2, 4, _FRIENDS)
IMPLICIT_PLACES = MetaPath("implicit_places", True, False, 2, 4, _IMPLICIT)
VISITORS = MetaPath("visitors", False, True, 1, 6, (Part.NEIGHBOURS,))
RELATED = MetaPath("related", False, False, 1, 2, _RELATED)
RELATED_VISITORS = MetaPath("related_visitors", False, True, 2, 1, (Part.NEIGHBOURS, *_RELATED))
PATHS = HISTORY, FRIENDS, IMPLICIT, FRIENDS_PLACES, IMPLICIT_PLACES, VISITORS, RELATED, RELATED_VISITORS


@dataclass(frozen=True, eq=False)
class PathNeighbours:
    """Along one meta-path. From people, G is B and Q is C; from candidates, G is B × C and Q is 1."""

    nodes: Ints  # (G, K), -1 where there is none
    edges: Floats  # (G, Q, F, K) how each neighbour relates to the pair being scored
    slices: Ints | None = None  # (G, K) the time slice of each step of a behaviour sequence

    @classmethod
    def of(cls, nodes: Ints, features: list[Floats], slices: Ints | None = None) -> Self:
        edges = np.stack(np.broadcast_arrays(*features), axis=2)
        edges *= (nodes >= 0)[:, None, None, :]
        return cls(nodes, edges, slices)


def edge_totals(found: PathNeighbours | None, shape: tuple[int, ...]) -> list[Floats]:
    """The second term of Eq. 7: each edge feature's sum and norm over all of a path's neighbours."""
    if found is None:
        return [np.zeros(shape, np.float32)] * 2
    edges = found.edges.reshape(*shape, -1)
    return [
        np.arcsinh(np.einsum("bcfk->bcf", edges)),
        np.arcsinh(np.einsum("bcfk,bcfk->bcf", edges, edges) ** 0.5),
    ]
