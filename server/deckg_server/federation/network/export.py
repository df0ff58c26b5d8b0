"""A network that has just been trained, as a member's model runs it and stores it."""

from copy import deepcopy

import torch

from deckg.arrays import Array
from deckg_export.to_onnx import exported
from deckg_server.federation.network.graph import Batch
from deckg_server.federation.network.predictor import Network


class TrainedNetwork:
    def __init__(self, network: Network) -> None:
        self.module = network

    @torch.no_grad()
    def __call__(self, batch: Batch) -> list[Array]:
        return [output.cpu().numpy() for output in self.module.predict(batch)]

    def to_onnx(self, example: Batch) -> bytes:
        """Its inputs have the sizes of `example`. With sizes that vary, an export takes ten times as long."""
        inputs = {name: torch.tensor(array) for name, array in example.inputs().items()}
        outputs = ["discovery", "next_visit", "rating"]
        module = deepcopy(self.module).cpu()
        return exported(module, (), kwargs={"inputs": inputs}, input_names=list(inputs), output_names=outputs)
