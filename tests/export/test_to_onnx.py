from dataclasses import replace

import numpy as np
import pytest
import torch

from deckg.errors import PackError
from deckg.runtime import Session, shipped
from deckg_export import models
from deckg_export.shipped import shipped_graph_model
from deckg_export.to_onnx import EXPORTS, GRAPH_EXPORTS, check, export_models


def test_the_check_catches_an_export_that_drifts():
    def drifting(*inputs):
        change, moments = models.head_step(*inputs)
        return change + 2e-5, moments

    with pytest.raises(PackError, match=r"differs from torch at step (?!1$)"):
        check("head_step", shipped("head_step"), replace(EXPORTS["head_step"], function=drifting))


def test_the_head_step_is_adam():
    inputs = EXPORTS["head_step"].example(6)
    signals, offsets, chosen = (torch.from_numpy(inputs[name]) for name in ("signals", "offsets", "chosen"))
    change = torch.zeros(6, requires_grad=True)
    optimiser, session = torch.optim.Adam([change], lr=0.05), shipped("head_step")
    for step in range(1, 41):
        optimiser.zero_grad()
        (change.square().sum() - (chosen * (signals @ change + offsets).log_softmax(1)).sum()).backward()
        optimiser.step()
        inputs["rates"] = np.array([step, 0.05, 2], np.float32)
        inputs["change"], inputs["moments"] = session(**inputs)
    assert inputs["change"] == pytest.approx(change.detach().numpy(), abs=1e-4)


@pytest.mark.parametrize("name", EXPORTS)
def test_the_shipped_models_compute_what_torch_does(name):
    check(name, shipped(name), EXPORTS[name])


@pytest.mark.parametrize("name", GRAPH_EXPORTS)
def test_the_shipped_graph_models_compute_what_torch_does(name):
    check(name, shipped_graph_model(name), GRAPH_EXPORTS[name])


def test_a_new_export_runs_and_holds_no_paths_of_the_builder(tmp_path):
    export_models(EXPORTS, tmp_path)
    written = [file.read_bytes() for file in tmp_path.iterdir()]
    assert len([Session(model) for model in written if b".py" not in model]) == len(EXPORTS)
