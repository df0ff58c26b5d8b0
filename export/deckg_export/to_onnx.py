"""Export the torch models, and check each against torch as onnxruntime runs it."""

import logging
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch
from torch.fx.experimental.proxy_tensor import make_fx

from deckg.arrays import Array
from deckg.errors import PackError
from deckg.runtime import ModelName, Session
from deckg_export import graph_model, models
from deckg_export.shipped import GraphModelName

CHECKED_STEPS = 30

Name = TypeVar("Name", bound=str)


@dataclass(frozen=True)
class Export:
    function: Callable[..., tuple[torch.Tensor, ...]]
    example: Callable[[int], dict[str, Array]]  # inputs, whose sizes all differ and grow with the argument
    carried: int = 0  # how many leading outputs are the next step's leading inputs


def _normal(seed: int, *shape: int) -> Array:
    return np.random.default_rng([seed, *shape]).standard_normal(shape, np.float32)


def _match_example(size: int) -> dict[str, Array]:
    return {"embeddings": (_normal(0, size, size + 1) * 20).astype(np.int8), "user": _normal(1, size + 1)}


def _rank_example(size: int) -> dict[str, Array]:
    return {
        "signals": _normal(0, size, size + 1),
        "weights": _normal(1, size + 1),
        "offsets": _normal(2, size),
    }


def _embedding_example(size: int) -> dict[str, Array]:
    rng, rows = np.random.default_rng(size), 5 * size
    return {
        "user": _normal(0, size),
        "embeddings": _normal(1, rows, size),
        "first_user": _normal(2, size),
        "first_embeddings": _normal(3, rows, size),
        "neighbours_gradient": _normal(4, rows, size),
        "links": rng.integers(rows, size=(2, 7 * size)),
        "link_weights": rng.random(7 * size, np.float32) / 2,
        "edges": rng.integers(rows, size=(2, 6 * size)),
        "edge_weights": rng.random(6 * size, np.float32) / 2,
        "visited": rng.integers(rows, size=size + 1),
        "unvisited": rng.integers(rows, size=size + 2),
        "rates": np.array([0.01, 0.02, 0.05, 0.3], np.float32),
    }


def _head_example(size: int) -> dict[str, Array]:
    signals = _normal(0, size + 1, size + 2, size)
    signals[..., 0] = 0  # an absent signal has no gradient, which Adam survives only with its epsilon
    return {
        "change": np.zeros(size, np.float32),
        "moments": np.zeros((2, size), np.float32),
        "signals": signals,
        "offsets": _normal(1, size + 1, size + 2),
        "chosen": (_normal(2, size + 1, size + 2) > 0.5).astype(np.float32),
        "rates": np.array([3, 0.01, 2], np.float32),
    }


def _convolve_example(size: int) -> dict[str, Array]:
    return {"sums": _normal(0, size, size + 1), **_layer_example("weight", "bias", size + 1)}


def _distances_example(size: int) -> dict[str, Array]:
    return {
        "heads": _normal(0, size, size + 1),
        "tails": _normal(1, size + 2, size + 1),
        **_layer_example("projection", "translation", size + 1),
    }


def _gradients_example(size: int) -> dict[str, Array]:
    return {
        "shares": (_normal(3, size, size + 2) > -1).astype(np.float32),
        "heads": _normal(0, size, size + 1),
        "tails": _normal(1, size, size + 1),
        "others": _normal(2, size + 2, size + 1),
        **_layer_example("weight", "bias", size + 1),
        **_layer_example("projection", "translation", size + 1),
    }


def _layer_example(matrix: str, vector: str, size: int) -> dict[str, Array]:
    return {matrix: _normal(len(matrix), size, size) / size**0.5, vector: _normal(len(vector), size) / size}


EXPORTS: dict[ModelName, Export] = {
    "match": Export(models.match, _match_example),
    "rank": Export(models.rank, _rank_example),
    "embedding_step": Export(models.embedding_step, _embedding_example, carried=2),
    "head_step": Export(models.head_step, _head_example, carried=2),
}
GRAPH_EXPORTS: dict[GraphModelName, Export] = {
    "convolve": Export(graph_model.convolve, _convolve_example),
    "link_distances": Export(graph_model.link_distances, _distances_example),
    "link_gradients": Export(graph_model.link_gradients, _gradients_example),
}


def export_models(exports: Mapping[Name, Export], folder: Path) -> None:
    """The same for every city: all sizes are dynamic."""
    for name, export in exports.items():
        check(name, Session(model := to_onnx(export)), export)
        (folder / f"{name}.onnx").write_bytes(model)


class _Traced(torch.nn.Module):
    def __init__(self, graph: torch.nn.Module) -> None:
        super().__init__()
        self.graph = graph

    def forward(self, *inputs: torch.Tensor) -> object:
        return self.graph(*inputs)


def to_onnx(export: Export) -> bytes:
    small, large = export.example(7), export.example(9)
    inputs = tuple(torch.from_numpy(value) for value in small.values())
    dynamic = tuple(
        {axis: torch.export.Dim.DYNAMIC for axis, n in enumerate(value.shape) if n != large[name].shape[axis]}
        for name, value in small.items()
    )
    with warnings.catch_warnings(action="ignore"):
        # make_fx turns torch.func.grad into plain operators.
        traced = _Traced(make_fx(export.function, tracing_mode="symbolic")(*inputs)).eval()
    return exported(traced, inputs, input_names=list(small), dynamic_shapes=(dynamic,))


def exported(module: torch.nn.Module, inputs: tuple[torch.Tensor, ...], **options: Any) -> bytes:
    """`torch.onnx.export`, without its optimiser, which would delete small terms such as Adam's epsilon."""
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(module, inputs, optimize=False, verbose=False, **options)
    assert program is not None
    model = program.model_proto
    graph = model.graph
    del graph.value_info[:]
    parts: list[Any] = [model, graph, *graph.node, *graph.input, *graph.output, *graph.initializer]
    for part in parts:
        del part.metadata_props[:]  # it holds the builder's source paths
    return bytes(model.SerializeToString())


def check(name: str, session: Session, export: Export) -> None:
    """Run both for many steps, each on its own outputs, at sizes that the tracing never saw."""
    for size in (1, 12):
        ours, theirs = export.example(size), export.example(size)
        for step in range(CHECKED_STEPS if export.carried else 1):
            got = session(**ours)
            wanted = [out.numpy() for out in export.function(*map(torch.from_numpy, theirs.values()))]
            if not all(np.allclose(a, b, rtol=1e-3, atol=1e-4) for a, b in zip(got, wanted, strict=True)):
                raise PackError(f"the ONNX export of {name} differs from torch at step {step + 1}")
            ours.update(zip(ours, got[: export.carried], strict=False))
            theirs.update(zip(theirs, wanted[: export.carried], strict=False))
