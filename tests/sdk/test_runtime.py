import os
import subprocess
import sys

import numpy as np
from onnx import TensorProto, helper

from deckg.runtime import Session


def test_a_transposed_matrix_times_a_vector_is_right():
    def tensor(name, *shape):
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)

    nodes = [helper.make_node("Transpose", ["w"], ["t"]), helper.make_node("MatMul", ["t", "x"], ["y"])]
    graph = helper.make_graph(nodes, "g", [tensor("w", 3, 3), tensor("x", 3)], [tensor("y", 3)])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=8)
    w, x = np.arange(9, dtype=np.float32).reshape(3, 3), np.array([1, 0, 2], np.float32)
    assert Session(model.SerializeToString())(w=w, x=x)[0].tolist() == (w.T @ x).tolist()


def test_recommending_loads_nothing_heavy_and_leaves_no_telemetry_files(city, tmp_path):
    program = """
import os, sys
from deckg import Device
with Device(sys.argv[1]) as device:
    device.install(sys.argv[2])
    device.check_in("p1")
    device.refine()
    assert len(device.recommend(3)) == 3
print(os.environ["ORT_DISABLE_TELEMETRY"], *sorted({"torch", "scipy", "aiohttp", "onnx"} & set(sys.modules)))
"""
    (user := tmp_path / "user").mkdir()
    environment = {k: v for k, v in os.environ.items() if k not in ("CI", "ORT_DISABLE_TELEMETRY")}
    command = [sys.executable, "-c", program, tmp_path / "home", city.pack_path]
    printed = subprocess.check_output(command, env=environment | {"HOME": str(user)}, text=True)
    assert (printed.split(), list(user.iterdir())) == (["1"], [])
