"""What the tallies tell an operator: how many people go where, give or take the noise."""

from dataclasses import dataclass

from deckg.pack.catalogue import Place
from deckg.protocol.counts import MIN_CIRCLE
from deckg_server.service.registry import Registry

Z95 = 1.96


@dataclass(frozen=True)
class Insight:
    place: Place
    visitors: float  # devices, each counted once
    low: float  # from `low` to `high` is a 95% interval
    high: float
    clear: bool  # whether noise alone would hardly lift any place of the catalogue this far


def read_insights(
    registry: Registry, n: int = 20, *, category: str | None = None, minimum: int = MIN_CIRCLE
) -> list[Insight]:
    raise NotImplementedError
