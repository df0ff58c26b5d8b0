"""Sub-graphs as ONNX: a template made at build time, and the rows that a sync puts into it. No torch."""

import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper

from deckg.arrays import Ints, Keys
from deckg.pack.format import EMBEDDING_SCALE


def make_template() -> bytes:
    graph = helper.make_graph(
        [
            helper.make_node("Identity", ["row_keys"], ["keys"]),
            helper.make_node("DequantizeLinear", ["row_embeddings", "scale"], ["embeddings"]),
            helper.make_node("Cast", ["row_triples"], ["triples"], to=TensorProto.INT32),
        ],
        "subgraph",
        inputs=[],
        outputs=[
            helper.make_tensor_value_info("keys", TensorProto.UINT64, ["n"]),
            helper.make_tensor_value_info("embeddings", TensorProto.FLOAT, ["n", "d"]),
            helper.make_tensor_value_info("triples", TensorProto.INT32, [3, "T"]),
        ],
        initializer=[numpy_helper.from_array(np.array(EMBEDDING_SCALE, np.float32), "scale")],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=8)
    return bytes(model.SerializeToString())


def fill_template(template: bytes, keys: Keys, embeddings: Ints, triples: Ints) -> bytes:
    """(n,) keys, (n, d) int8 embeddings and (3, T) triples that index them, with n below 65,536."""
    model = ModelProto.FromString(template)
    rows = {"row_keys": keys, "row_embeddings": embeddings, "row_triples": triples.astype(np.uint16)}
    model.graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in rows.items())
    return bytes(model.SerializeToString())
