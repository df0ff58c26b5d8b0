"""What every device starts from: the heads' weights and the kinds' patterns. They ship with the SDK."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.resources import files
from pathlib import Path

import msgspec
import numpy as np

from deckg import wire
from deckg.arrays import Floats
from deckg.ranking.patterns import Patterns

PATTERNS = "patterns.msgpack"


@dataclass(frozen=True)
class Head:
    """A linear head's weights are a sum of rows, each scaled by how far its condition holds."""

    rows: dict[str, dict[str, float]]  # by condition, then by signal
    format: int = 2

    def under(self, conditions: Mapping[str, float], names: tuple[str, ...]) -> Floats:
        """(S,) the weights of some signals."""
        if (table := self._tables.get(names)) is None:
            rows = [[row.get(name, 0) for name in names] for row in self.rows.values()]
            table = self._tables[names] = np.array(rows, np.float32).reshape(-1, len(names))
        return np.array([conditions[condition] for condition in self.rows], np.float32) @ table

    @cached_property
    def _tables(self) -> dict[tuple[str, ...], Floats]:
        return {}

    def json(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self)) + b"\n"


@dataclass(frozen=True, eq=False)
class Weights:
    discovery: Head
    moment: Head  # added to the discovery head's
    habit: Head
    patterns: Patterns


@cache
def read_weights(folder: Path | None = None) -> Weights:
    """The shipped ones, but for those that a fitting command has written to `folder`."""

    def read(name: str) -> bytes:
        if folder and (folder / name).exists():
            return (folder / name).read_bytes()
        return files("deckg").joinpath("models", name).read_bytes()

    def head(name: str) -> Head:
        return msgspec.json.decode(read(f"{name}.json"), type=Head)

    return Weights(head("discovery"), head("moment"), head("habit"), wire.decode(read(PATTERNS), Patterns))
