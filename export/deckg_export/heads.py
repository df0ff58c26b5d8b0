"""The heads' starting weights, which ship as heads.json and go into every pack."""

from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np

from deckg.pack.format import Head

SHIPPED = Path(__file__).with_name("heads.json")
FORMAT = 1

_Weights = dict[str, dict[str, float]]  # by condition, then by signal


class _File(msgspec.Struct):
    format: int
    discovery: _Weights
    habit: _Weights


@dataclass(frozen=True)
class Heads:
    discovery: Head
    habit: Head


def shipped_heads() -> Heads:
    file = msgspec.json.decode(SHIPPED.read_bytes(), type=_File)
    return Heads(_head(file.discovery), _head(file.habit))


def heads_json(heads: Heads) -> bytes:
    file = _File(FORMAT, _weights(heads.discovery), _weights(heads.habit))
    return msgspec.json.format(msgspec.json.encode(file)) + b"\n"


def _head(weights: _Weights) -> Head:
    signals = tuple(weights["always"])
    return Head(
        signals, tuple(weights), np.array([[row[s] for s in signals] for row in weights.values()], np.float32)
    )


def _weights(head: Head) -> _Weights:
    rows = zip(head.conditions, head.weights.astype(float).round(3).tolist(), strict=True)
    return {condition: dict(zip(head.signals, row, strict=True)) for condition, row in rows}
