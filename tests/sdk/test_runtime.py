import os
import subprocess
import sys
import tomllib
from pathlib import Path

import numpy as np
import onnxruntime
from onnx import TensorProto, helper
from packaging.requirements import Requirement

from deckg.runtime import Session
from tests.manual import ROOT


def test_a_transposed_matrix_times_a_vector_is_right():
    def tensor(name, *shape):
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, shape)

    nodes = [helper.make_node("Transpose", ["w"], ["t"]), helper.make_node("MatMul", ["t", "x"], ["y"])]
    graph = helper.make_graph(nodes, "g", [tensor("w", 3, 3), tensor("x", 3)], [tensor("y", 3)])
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=8)
    w, x = np.arange(9, dtype=np.float32).reshape(3, 3), np.array([1, 0, 2], np.float32)
    assert Session(model.SerializeToString())(w=w, x=x)[0].tolist() == (w.T @ x).tolist()


def test_no_release_of_onnxruntime_that_reports_telemetry_is_allowed():
    """From 1.29 its Privacy.md describes telemetry on Linux, and the variable that switches it off."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    [allowed] = [r.specifier for r in map(Requirement, project["dependencies"]) if r.name == "onnxruntime"]
    assert onnxruntime.__version__ in allowed and not list(allowed.filter(["1.29.0", "1.32.0", "2.0.0"]))
    notice = Path(onnxruntime.__file__).with_name("Privacy.md").read_text()
    assert "telemetry is only implemented for Windows" in notice


def test_recommending_loads_nothing_heavy_and_leaves_its_host_as_it_was(city, tmp_path):
    program = """
import gc, logging, os, signal, sys

def host():
    handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
    streams = sys.stdout.errors, sys.stderr, os.fstat(2).st_ino
    return dict(os.environ), handlers, streams, gc.isenabled(), logging.root.handlers[:], sys.excepthook

before = host()
from deckg import Device
with Device(sys.argv[1]) as device:
    device.install(sys.argv[2])
    device.check_in("p1")
    device.refine()
    assert len(device.recommend(3)) == 3
assert host() == before
print(*sorted({"torch", "scipy", "aiohttp", "onnx", "onnxruntime"} & set(sys.modules)))
"""
    (user := tmp_path / "user").mkdir()
    environment = {k: v for k, v in os.environ.items() if k not in ("CI", "ORT_DISABLE_TELEMETRY")}
    command = [sys.executable, "-c", program, tmp_path / "home", city.pack_path]
    printed = subprocess.check_output(command, env=environment | {"HOME": str(user)}, text=True)
    assert (printed.split(), list(user.iterdir())) == (["onnxruntime"], [])
