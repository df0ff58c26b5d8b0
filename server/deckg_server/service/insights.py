"""What the tallies tell an operator: how many people go where, give or take the noise."""

import math
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.stats import nbinom

from deckg import wire
from deckg.arrays import Floats, Ints, Keys, best, positions
from deckg.errors import InputError
from deckg.pack.catalogue import Place
from deckg.pack.format import unseal
from deckg.protocol.circle import epsilon_of
from deckg.protocol.disclosures import MIN_CIRCLE, Counts
from deckg.protocol.noise import noise_variance
from deckg_server.service.circles import tallies_of
from deckg_server.service.registry import Registry

Z95 = 1.96


@dataclass(frozen=True)
class Insight:
    place: Place
    visitors: float  # devices, each counted once
    low: int  # from `low` to `high` is a 95% interval
    high: int
    clear: bool  # noise alone would lift no place this far, in 19 of 20 catalogues


@dataclass(frozen=True)
class Insights:
    tallies: int
    too_small: int  # LAN tallies that were left out
    places: list[Insight]


class Visitors:
    """Visitors of each of (P,) places, over the tallies added so far."""

    def __init__(self, keys: Keys) -> None:
        self._keys = keys
        # Two rows: visitors, and the most that tallies which list only high counts may hide.
        self._unlisted = np.zeros((2, 1))  # of a place that no tally lists
        self._extra = np.zeros((2, len(keys)))
        self._variances: defaultdict[float, float] = defaultdict(float)  # by the noise's ε

    @property
    def visitors(self) -> Floats:
        return np.asarray(self._unlisted[0] + self._extra[0])

    def add(self, tally: Counts) -> None:
        """A tally omits low counts. Taking those as zero would let the noise add up, so they get its mean."""
        least = int(tally.counts.min()) if len(tally.counts) else 1
        values, chances = _noise_law({epsilon_of(tally): tally.variance})
        omitted = np.average(values[values < least], weights=chances[values < least])
        rows = positions(self._keys, tally.keys)
        listed = rows[rows >= 0]
        self._unlisted[:, 0] += omitted, least - 1
        self._extra[0, listed] += tally.counts[rows >= 0] - omitted
        self._extra[1, listed] -= least - 1
        self._variances[epsilon_of(tally)] += tally.variance

    def interval(self) -> tuple[Floats, Floats]:
        """Whole numbers, as the truth is."""
        margin = Z95 * math.sqrt(sum(self._variances.values()))
        visitors, cut_off = self._unlisted + self._extra
        low, high = visitors - margin, visitors + margin + cut_off
        return np.maximum(np.rint(low), 0), np.maximum(np.rint(high), 0)

    def noise_ceiling(self) -> int:
        """The highest count that noise alone is likely to give any place. Its tails are wider than normal."""
        values, chances = _noise_law(self._variances)
        at_least = np.cumsum(chances[::-1])[::-1]
        return int(values[at_least * len(self._keys) > 0.05].max())


def read_insights(
    registry: Registry, n: int = 20, *, category: str | None = None, minimum: int = MIN_CIRCLE
) -> Insights:
    """The `n` busiest places. A LAN tally counts if its circle had at least `minimum` members."""
    if n < 1:
        raise InputError(f"n must be at least 1, not {n}")
    catalogue, held = unseal(registry.city.pack_bytes()).open().catalogue, tallies_of(registry)
    shown = ~catalogue.withheld & (catalogue.in_category(category) if category else True)
    held.purge(registry.revocations())
    listings = held.listings()
    counted = [listing for listing in listings if listing.suits(minimum)]
    estimate = Visitors(catalogue.keys)
    for listing in counted:
        estimate.add(wire.decode(held.get(listing.id).counts, Counts))
    visitors, (low, high), ceiling = estimate.visitors, estimate.interval(), estimate.noise_ceiling()
    places = []
    for row in best(np.where(shown & (visitors > 0), visitors, -np.inf), n).tolist():
        middle, least, most = round(float(visitors[row]), 1), int(low[row]), int(high[row])
        places.append(Insight(catalogue.place(row), middle, least, most, clear=middle > ceiling + 0.5))
    return Insights(len(counted), len(listings) - len(counted), places)


def _noise_law(variances: Mapping[float, float]) -> tuple[Ints, Floats]:
    """The values that noise takes, and their chances, given its variance at each ε."""
    chances: Floats = np.ones(1)
    for epsilon, variance in variances.items():
        if variance:
            polya = nbinom(variance / noise_variance(epsilon, 1), -math.expm1(-epsilon))
            chances = np.convolve(chances, polya.pmf(np.arange(polya.isf(1e-14) + 1)))
    return np.arange(1 - len(chances), len(chances)), np.correlate(chances, chances, "full")
