"""The part of the knowledge graph that the server cut for one device (DecKG Eq. 5)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from deckg.arrays import Floats, Ints, Keys, expect, expect_below
from deckg.errors import PackError
from deckg.runtime import Session

MAX_SUBGRAPH_BYTES = 1 << 20

# The fields of onnx.proto's messages that a sub-graph may use: the others can hold code, or name files.
_MODEL = {1: "ir_version", 7: "graph", 8: "opset_import"}
_GRAPH = {1: "node", 2: "name", 5: "initializer", 12: "output"}
_NODE = {1: "input", 2: "output", 4: "op_type", 5: "attribute"}
_TENSOR = {1: "dims", 2: "data_type", 8: "name", 9: "raw_data"}
_OPERATORS = [[b"Identity"], [b"DequantizeLinear"], [b"Cast"]]


@dataclass(frozen=True, eq=False)
class SubGraph:
    keys: Keys  # (n,) its entities
    embeddings: Floats  # (n, d) where their training starts
    triples: Ints  # (3, T) head, relation and tail; heads and tails index `keys`

    def __post_init__(self) -> None:
        expect("keys", self.keys, np.uint64, None)
        expect("embeddings", self.embeddings, np.float32, len(self.keys), None)
        expect("triples", self.triples, np.int32, 3, None)
        expect_below("triples", self.triples[::2], len(self.keys))
        if (np.abs(self.embeddings) > 2).any():
            raise ValueError("embeddings are out of range")


def read_subgraph(model: bytes) -> SubGraph:
    """Run a sub-graph's ONNX model, which takes no input and gives the fields of `SubGraph`."""
    if len(model) > MAX_SUBGRAPH_BYTES:
        raise PackError(f"the sub-graph is over the limit of {MAX_SUBGRAPH_BYTES >> 10} KiB")
    try:
        (graph,) = (_fields(data, _GRAPH) for data in _fields(model, _MODEL)["graph"])
        # With other operators, a hundred bytes could fill the memory or run for ever.
        if (
            len(graph["node"]) > 3
            or [_fields(node, _NODE)["op_type"] for node in graph["node"]] != _OPERATORS
        ):
            raise ValueError("it does more than unpack its rows")
        for tensor in graph["initializer"]:
            _fields(tensor, _TENSOR)
        return SubGraph(*Session(model)())
    except (TypeError, ValueError) as error:
        raise PackError(f"the sub-graph is damaged: {error}") from error


def _fields(message: bytes, names: dict[int, str]) -> dict[str, list[Any]]:
    """The values in a protobuf message, by field. onnx itself is too large for a device."""
    from google.protobuf import empty_pb2, unknown_fields
    from google.protobuf.message import DecodeError

    try:
        found = unknown_fields.UnknownFieldSet(empty_pb2.Empty.FromString(message))
    except DecodeError as error:
        raise ValueError("it is not an ONNX model") from error
    fields: dict[str, list[Any]] = {name: [] for name in names.values()}
    for field in found:
        if field.field_number not in names:
            raise ValueError("it holds more than rows")
        fields[names[field.field_number]].append(field.data)
    return fields
