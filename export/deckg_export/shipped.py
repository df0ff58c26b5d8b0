"""The exports of `graph_model.py`. They come with this package, so building a city needs no torch."""

from functools import cache
from importlib.resources import files
from typing import Literal

from deckg.runtime import Session

GraphModelName = Literal["convolve", "link_distances", "link_gradients"]


@cache
def shipped_graph_model(name: GraphModelName) -> Session:
    return Session(files("deckg_export").joinpath("graph_models", f"{name}.onnx").read_bytes(), gpu=True)
