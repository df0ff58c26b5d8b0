"""A network that was read from a member's model, run by onnxruntime."""

import numpy as np

from deckg.arrays import Array
from deckg.runtime import Session
from deckg_server.federation.network.graph import Batch


class StoredNetwork:
    def __init__(self, onnx: bytes) -> None:
        self._onnx, self._session = onnx, Session(onnx)

    def __call__(self, batch: Batch) -> list[Array]:
        """The ONNX graph takes one person, and each input holds the people one after another."""
        people = len(batch.people)
        inputs = {name: array.reshape(people, -1, *array.shape[1:]) for name, array in batch.inputs().items()}
        runs = [self._session(**{name: one[row] for name, one in inputs.items()}) for row in range(people)]
        return [np.concatenate(outputs) for outputs in zip(*runs, strict=True)]

    def to_onnx(self, example: Batch) -> bytes:
        return self._onnx
