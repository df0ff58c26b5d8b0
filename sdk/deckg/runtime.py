"""The one place where onnxruntime is imported and configured."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from importlib.resources import files
from types import ModuleType
from typing import Literal

from deckg.arrays import Array
from deckg.errors import PackError

# What surrounds the import. The commands use it to hide warnings, which a library may not do to its host.
around_import: Callable[[], AbstractContextManager[object]] = nullcontext


@cache
def _onnxruntime() -> ModuleType:
    with around_import():
        import onnxruntime
    module: ModuleType = onnxruntime
    return module


class Session:
    """An ONNX model, called with named arrays. One thread, so that results repeat exactly."""

    def __init__(self, model: bytes, *, gpu: bool = False) -> None:
        """With `gpu`, it runs on CUDA where onnxruntime's GPU build is installed and finds a card."""
        onnxruntime = _onnxruntime()
        gpu = gpu and "CUDAExecutionProvider" in onnxruntime.get_available_providers()
        providers = ["CUDAExecutionProvider", "CPUExecutionProvider"] if gpu else ["CPUExecutionProvider"]
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        # Higher levels miscompute Transpose(W) @ x for a 1-D x, which gradient graphs contain.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        options.enable_cpu_mem_arena = False  # an arena never returns memory
        options.enable_mem_pattern = False  # it takes one large block for a run, which glibc then keeps
        options.log_severity_level = 4
        try:  # the fallback prints the error to stdout, and tries again on the CPU
            self._session = onnxruntime.InferenceSession(model, options, providers, enable_fallback=int(gpu))
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise PackError(f"an ONNX model cannot be loaded: {error}") from error

    def __call__(self, **inputs: Array) -> list[Array]:
        try:
            outputs: list[Array] = self._session.run(None, inputs)
        except Exception as error:
            raise PackError(f"an ONNX model failed to run: {error}") from error
        return outputs


ModelName = Literal["match", "rank", "embedding_step", "head_step"]


@cache
def shipped(name: ModelName) -> Session:
    """One of the models that `python -m deckg_export` makes. They hold no weights, and suit every city.

    They come with the SDK because they read the history: an operator's model could give it away by its speed.
    """
    return Session(files("deckg").joinpath("models", f"{name}.onnx").read_bytes())
