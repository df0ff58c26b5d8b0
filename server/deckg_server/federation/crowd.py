"""Subspace iteration under noise: a few rounds at a low rank, with each person's pull bounded."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from deckg.arrays import Floats
from deckg_server.federation.accounting import Noise
from deckg_server.federation.fields import Fields
from deckg_server.federation.spectral import SMOOTHING, random_basis, unit_rows
from deckg_server.federation.sums import Contribution, Cost, Program
from deckg_server.federation.visits import Visits
from deckg_server.graph.clusters import bisect

RANK = 48
DAMPING = 2
# One more place adds a profile, of length at most 1, to its own row. In the person's d other rows the
# profile moves by at most 1/(2√(d+1)) + 1 - √(d/(d+1)), and √d times that stays below 0.668.
SENSITIVITY = math.hypot(1, 0.668)
# How the budget is split between rounds. A start from the map needs fewer than a random one.
FROM_MAP: tuple[float, ...] = (0.25, 0.75)
FROM_RANDOM = (0.125, 0.125, 0.125, 0.125, 0.5)


@dataclass(frozen=True, eq=False)
class Crowd:
    basis: Floats  # (N, r)
    totals: Floats  # (N, r) the sum of each place's visitors' profiles, with noise
    trust: Floats  # (N,) the part of a row that is signal

    def without(self, visits: Visits) -> Self:
        return replace(self, totals=self.totals - product(visits, self.basis))


def profiles(visits: Visits, basis: Floats) -> Floats:
    """(U, r): the sum of each person's rows of `basis`, cut to unit length. The bound holds for any basis."""
    basis = np.nan_to_num(basis, posinf=0, neginf=0)
    lengths = np.linalg.norm(basis, axis=1, keepdims=True)
    sums = visits.visited @ (basis / np.maximum(lengths, 1))
    floor = DAMPING * np.sqrt(np.maximum(np.diff(visits.visited.indptr), 1))
    return np.asarray(sums / np.maximum(np.linalg.norm(sums, axis=1), floor)[:, None])


def product(visits: Visits, basis: Floats) -> Floats:
    return np.asarray(visits.visited.T @ profiles(visits, basis))


def iterate(visits: Visits, visitors: Floats, share: float, noise: Noise, seed: int) -> Program[Crowd]:
    """Spend `share` of the budget. `visitors` (N,) are the noised counts."""
    fields, visitors = visits.fields, np.maximum(visitors, 0)
    if len(fields.located) > len(fields) / 2:
        basis, split = _from_map(fields, visitors, seed), FROM_MAP
    else:
        basis, split = unit_rows(random_basis(len(fields), RANK, seed).astype(np.float64)), FROM_RANDOM
    for part in split:
        cost = Cost(SENSITIVITY, share * part)
        totals = (yield Contribution("profiles", product(visits, basis), cost)).values
        crowd = Crowd(basis, totals, visitors**2 / (visitors**2 + RANK * noise.variance(cost)))
        basis = _next_basis(crowd, visitors)
    return crowd


def _from_map(fields: Fields, visitors: Floats, seed: int) -> Floats:
    """How near each place is to each of RANK centres, which lie densest where the visitors are."""
    located = fields.located
    weight = visitors[located] + 1
    sample = np.random.default_rng(seed).choice(fields.points[located], 100 * RANK, p=weight / weight.sum())
    clusters, _ = bisect(sample, RANK)
    centres = [sample[clusters == cluster].mean(axis=0) for cluster in np.unique(clusters)]
    squares = np.stack([((fields.points[located] - centre) ** 2).sum(axis=1) for centre in centres], axis=1)
    basis = np.zeros((len(fields), RANK))
    basis[located, : len(centres)] = unit_rows(1 / (squares + np.median(squares.min(axis=1)) + 1))
    return basis


def _next_basis(crowd: Crowd, visitors: Floats) -> Floats:
    """Orthogonalise by the inverse square root, which has no signs for members to choose differently."""
    weighted = crowd.totals * (crowd.trust / np.sqrt(visitors + SMOOTHING))[:, None]
    squares, rotation = np.linalg.eigh(weighted.T @ weighted)
    whitening = rotation / np.sqrt(np.maximum(squares, 1e-9)) @ rotation.T
    return np.asarray(unit_rows(crowd.totals @ whitening) * crowd.trust[:, None] ** 0.25)
